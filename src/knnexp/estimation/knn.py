"""K-NN's rule, from the neighbours' labels on. Every study and both estimators predict by it.

Arrays of neighbours are (queries, K), nearest first. Results are (len(ks), queries), for ascending
`ks`. `redo` lists the queries to redo by a plain path.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from knnexp.estimation.estimator import Estimator, TrainingSets, Values
from knnexp.estimation.plain_vote import plain_vote, plain_vote_chance
from knnexp.search.spot_check import FEWEST_POINTS, require_same

Numbers = Sequence[int] | np.ndarray


def _with_closest(redo: Numbers, leads: np.ndarray) -> np.ndarray:
    """Most votes may be unanimous, and would hide a miscount. So redo the closest ones too."""
    return np.append(redo, np.argsort(leads)[:FEWEST_POINTS]).astype(np.intp)


class Knn(Estimator):
    has_neighbors = True
    exclusion = "K > n"

    def admits(self, d: int, n: int, k: int) -> bool:
        return k <= n

    def winners(self, labels: np.ndarray, ks: Numbers, redo: Numbers = ()) -> np.ndarray:
        """The class that wins each vote."""
        from knnexp.estimation.voting import vote  # Reading a config must not wait for numba.

        winners = vote(labels, ks).T
        if len(redo):
            for query in _with_closest(redo, (labels == labels[:, :1]).sum(axis=1)):
                plain = [plain_vote(labels[query, :k].tolist()) for k in ks]
                require_same("the winner of a vote", winners[:, query], plain)
        return winners

    def positive_chance(self, coins: np.ndarray, ks: np.ndarray, redo: Numbers = ()) -> np.ndarray:
        """The chance that each vote goes to +1, from each label's chance of being +1."""
        from knnexp.estimation.majority import positive_vote_chance

        chance = positive_vote_chance(coins, ks)
        if len(redo):
            redo = _with_closest(redo, abs(coins.mean(axis=1) - 0.5))
            plain = plain_vote_chance(coins[redo], ks)
            require_same("the chance of a vote", chance[:, redo], plain, 1e-8)
        return chance

    def averages(self, values: np.ndarray, ks: Numbers, redo: Numbers = ()) -> np.ndarray:
        """The mean of the neighbours' values."""
        ks = np.asarray(ks)
        means = np.cumsum(values.T, axis=0)[ks - 1] / ks[:, None]
        if len(redo):
            redone = values[list(redo)]
            plain = [redone[:, :k].mean(axis=1) for k in ks]
            require_same("a prediction", means[:, list(redo)], plain, 1e-9 * abs(redone).max())
        return means

    def at_origin(self, sets: TrainingSets) -> Iterator[Values]:
        for n, ks, y, redone in sets.neighbors():
            yield Values(n, ks, self.averages(y.T, ks, range(redone)), redone)


KNN = Knn()
