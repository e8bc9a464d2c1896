"""K-NN's rule, from the neighbours on. Every study and both scikit-learn classes predict by it.

Arrays of neighbours are (queries, K), nearest first. Results are (len(ks), queries), for ascending
`ks`. `redo` lists the queries to redo by a plain path.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.estimation.fitter import Predictions
from knnexp.estimation.odds import Classes
from knnexp.estimation.plain_vote import plain_vote, plain_vote_chance
from knnexp.search.spot_check import FEWEST_POINTS, require_same

Numbers = Sequence[int] | np.ndarray
# A fresh stream of random numbers for a purpose.
Streams = Callable[[str], np.random.Generator]

# How often the neighbours of each query get labels of their own, where no formula gives the odds.
ROUNDS = 4


def _with_closest(redo: Numbers, leads: np.ndarray) -> np.ndarray:
    """Most votes may be unanimous, and would hide a miscount. So redo the closest ones too."""
    return np.union1d(redo, np.argsort(leads)[:FEWEST_POINTS]).astype(np.intp)


def _positive_chance(coins: np.ndarray, ks: np.ndarray, redo: Numbers) -> np.ndarray:
    from knnexp.estimation.majority import positive_vote_chance

    chance = positive_vote_chance(coins, ks)
    if len(redo):
        redo = _with_closest(redo, abs(coins.mean(axis=1) - 0.5))
        plain = plain_vote_chance(coins[redo], ks)
        require_same("the chance of a vote", chance[:, redo], plain, 1e-8)
    return chance


@dataclass(frozen=True)
class Vote:
    """Among some queries' neighbours. With no `weights`, all count alike."""

    weights: np.ndarray | None = None

    def winners(self, labels: np.ndarray, ks: Numbers, redo: Numbers = ()) -> np.ndarray:
        """The class that wins each vote."""
        from knnexp.estimation.voting import vote  # Reading a config must not wait for numba.

        winners = vote(labels, ks, self.weights).T
        if len(redo):
            weights = np.broadcast_to(1 if self.weights is None else self.weights, labels.shape)
            for q in _with_closest(redo, (labels == labels[:, :1]).sum(axis=1)):
                plain = [plain_vote(labels[q, :k].tolist(), weights[q, :k].tolist()) for k in ks]
                require_same("the winner of a vote", winners[:, q], plain)
        return winners

    def odds(
        self, classes: Classes, coins: np.ndarray, ks: np.ndarray, rng: Streams, redo: Numbers = ()
    ) -> np.ndarray:
        """The odds of each vote's winner, from those of the neighbours' labels.

        They are exact for an even vote on two classes, and for K ≤ 2. Otherwise they are unbiased.
        """
        is_binary = classes.count == 2
        odds = _positive_chance(coins, ks, redo) if is_binary else np.zeros(())
        if is_binary and self.weights is None:
            return odds
        if ks[-1] > 2:
            for turn in range(ROUNDS):
                # Rank by rank, so that a larger K reads further along the same stream.
                dice = rng(f"votes {turn}").random(coins.shape[1::-1]).T
                labels = classes.draw(coins, dice)
                drawn = classes.certain(self.winners(labels, ks, () if turn else redo))
                if is_binary:  # Only what the weights change is left to chance.
                    drawn -= classes.certain(EVEN.winners(labels, ks))
                odds = odds + drawn / ROUNDS
        # The nearest of two never loses.
        return np.array([coins[:, 0] if k <= 2 else odds[i] for i, k in enumerate(ks)])

    def averages(self, values: np.ndarray, ks: Numbers, redo: Numbers = ()) -> Predictions:
        """The mean of the neighbours' values."""
        last = np.asarray(ks) - 1
        weights = np.ones((1, values.shape[1])) if self.weights is None else self.weights
        terms = values if self.weights is None else values * weights
        sums, totals, squares = (np.cumsum(x.T, axis=0)[last] for x in (terms, weights, weights**2))
        means = sums / totals
        if len(redo):
            own, shares = values[list(redo)], np.broadcast_to(weights, values.shape)[list(redo)]
            plain = [np.average(own[:, :k], 1, shares[:, :k]) for k in ks]
            require_same("a prediction", means[:, list(redo)], plain, 1e-9 * abs(own).max())
        return Predictions(means, squares / totals**2, len(redo))


EVEN = Vote()


@dataclass(frozen=True)
class Knn:
    weights: str = "uniform"

    def __post_init__(self) -> None:
        if not isinstance(self.weights, str) or self.weights not in ("uniform", "distance"):
            raise KnnexpError(f"weights must be 'uniform' or 'distance', not {self.weights!r}.")

    def among(self, distances: np.ndarray) -> Vote:
        """A distance weight is 1 / distance. Neighbours at the query itself outweigh all others."""
        if self.weights == "uniform":
            return EVEN
        nearest = distances[:, :1]
        return Vote(
            np.divide(nearest, distances, np.ones_like(distances), where=distances > nearest)
        )
