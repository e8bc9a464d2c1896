"""K-NN's rule, from the neighbours on. Every study and both scikit-learn classes predict by it.

Arrays of neighbours are (queries, K), nearest first. Results are (len(ks), queries), for ascending
`ks`. The functions named `plain_` vote as the lecture does. Every run repeats the queries in `redo`
with them, and stops if the fast kernels disagree.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
lazy from scipy.special import betainc

from knnexp.basics.errors import KnnexpError
from knnexp.prediction.classes import Classes
from knnexp.prediction.fits import Predictions
from knnexp.search.spot_check import FEWEST_POINTS, require_same
lazy from knnexp.prediction.votes import positive_vote_chance, vote


def plain_vote(labels: Iterable[int], weights: Iterable[float] = repeat(1)) -> int:
    """The winner among labels that stand nearest first. A tie drops the farthest."""
    voters = list(zip(labels, weights, strict=False))
    while True:
        tally = Counter[int]()
        for label, weight in voters:
            tally[label] += weight  # type: ignore[assignment]
        (winner, most), *second = tally.most_common(2)
        if not second or second[0][1] < most:
            return winner
        voters.pop()


def _convolve(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The law of the sum of two counts, whose laws lie along the last axis."""
    size = a.shape[-1] + b.shape[-1] - 1
    padded = 1 << size.bit_length()
    return np.fft.irfft(np.fft.rfft(a, padded) * np.fft.rfft(b, padded), padded)[..., :size]


def _law_of_ayes(coins: np.ndarray) -> np.ndarray:
    """P(0, 1, 2, ... of a row's coins show +1). Coins are merged in pairs, then fours, ..."""
    blanks = (1 << (coins.shape[1] - 1).bit_length()) - coins.shape[1]
    ayes = np.pad(coins, [(0, 0), (0, blanks)])
    laws = np.stack([1 - ayes, ayes], axis=-1)
    while laws.shape[1] > 1:
        laws = _convolve(laws[:, ::2], laws[:, 1::2])
    return laws[:, 0, : coins.shape[1] + 1]


def plain_vote_chance(coins: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """P(the K nearest vote +1), of shape (len(ks), points), from the law of the number of ayes."""
    chances, law, voters = [], np.ones((len(coins), 1)), 0
    for k in ks:
        odd = int(k if k % 2 else k - 1)  # The last of an even K can only force a tie, and is out.
        if odd > voters:
            law, voters = _convolve(law, _law_of_ayes(coins[:, voters:odd])), odd
        chances.append(law[:, odd // 2 + 1 :].sum(axis=1))
    return np.array(chances)


Numbers = Sequence[int] | np.ndarray
# A fresh stream of random numbers for a purpose.
Streams = Callable[[str], np.random.Generator]

# How often the neighbours of each query get labels of their own, where no formula gives the odds.
ROUNDS = 4
_LONGEST_SUM = 128


def _with_closest(redo: Numbers, leads: np.ndarray) -> np.ndarray:
    """Most votes may be unanimous, and would hide a miscount. So redo the closest ones too."""
    return np.union1d(redo, np.argsort(leads)[:FEWEST_POINTS]).astype(np.intp)


def minority_wins(p: np.ndarray, k: int) -> np.ndarray:
    """The chance that a label wins an even vote of K, if each voter has it with chance p ≤ ½."""
    half = (k + 1) // 2
    if half > _LONGEST_SUM:
        return betainc(half, half, p)
    # The same function as a short sum, which is faster. Term j is what two more voters take away.
    spread = p * (1 - p)
    term, total = spread.copy(), np.zeros_like(spread)
    for j in range(1, half):
        total += term
        term *= spread * (2 * (2 * j + 1) / (j + 1))
    return np.maximum(p - (1 - 2 * p) * total, 0)


def _positive_chance(coins: np.ndarray, ks: np.ndarray, redo: Numbers) -> np.ndarray:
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
        # Of two neighbours the heavier wins, or else the nearer.
        ranks = 0 if self.weights is None else self.weights[:, :2].argmax(axis=1)
        heavier = coins[np.arange(len(coins)), ranks]
        return np.array([heavier if k <= 2 else odds[i] for i, k in enumerate(ks)])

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


def checked_weights(weights: np.ndarray, source: object) -> np.ndarray:
    if not (((weights >= 0) & (weights < np.inf)).all() and weights.any(axis=1).all()):
        raise KnnexpError(
            f"{source} must return finite weights of 0 or more, not all 0 for a query."
        )
    return weights


@dataclass(frozen=True)
class VoteForEachK:
    """A `Vote` whose weights depend on K. `of` gives the vote of the K nearest."""

    of: Callable[[int], Vote]

    def winners(self, labels: np.ndarray, ks: Numbers, redo: Numbers = ()) -> np.ndarray:
        return np.concatenate([self.of(k).winners(labels[:, :k], [k], redo) for k in ks])

    def odds(
        self, classes: Classes, coins: np.ndarray, ks: np.ndarray, rng: Streams, redo: Numbers = ()
    ) -> np.ndarray:
        each = (self.of(k).odds(classes, coins[:, :k], np.array([k]), rng, redo) for k in ks)
        return np.concatenate([*each])

    def averages(self, values: np.ndarray, ks: Numbers, redo: Numbers = ()) -> Predictions:
        each = [self.of(k).averages(values[:, :k], [k], redo) for k in ks]
        means, gains = (np.concatenate([one[field] for one in each]) for field in (0, 1))
        return Predictions(means, gains, len(redo))


@dataclass(frozen=True)
class Knn:
    # Or a function, from the sorted distances (queries, K) and the dimension d to their weights.
    weights: str | Callable[[np.ndarray, int], np.ndarray] = "uniform"

    def __post_init__(self) -> None:
        is_named = isinstance(self.weights, str) and self.weights in ("uniform", "distance")
        if not (is_named or callable(self.weights)):
            raise KnnexpError(
                f"weights must be 'uniform', 'distance' or a function, not {self.weights!r}."
            )

    def among(self, distances: np.ndarray, d: int) -> Vote | VoteForEachK:
        """The vote for any K up to the number of these neighbours."""
        if callable(self.weights):
            return VoteForEachK(lambda k: self.among_all(distances[:, :k], d))
        return self.among_all(distances, d)

    def among_all(self, distances: np.ndarray, d: int) -> Vote:
        """A distance weight is 1 / distance. Neighbours at the query itself outweigh all others."""
        if callable(self.weights):
            return Vote(self.weights(distances, d))
        if self.weights == "uniform":
            return EVEN
        nearest = distances[:, :1]
        return Vote(
            np.divide(nearest, distances, np.ones_like(distances), where=distances > nearest)
        )
