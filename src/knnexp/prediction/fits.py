"""Estimators without neighbours. Each is fitted to a whole training set, and then predicts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from knnexp.search.spot_check import require_same


class Predictions(NamedTuple):
    """Where the noise of the labels is integrated out, `values` are the means over that noise."""

    values: np.ndarray
    # The variance that it adds to each, for noise of variance 1: the sum of the squared weights.
    noise_gain: np.ndarray | float = 0.0
    # How many of them a plain path has confirmed.
    redone: int = 0

    def less(self, truth: np.ndarray | float) -> Predictions:
        return self._replace(values=self.values - truth)


class TrainingSets(Protocol):
    """The training sets of one size in a batch of trials. Each row is x, and then y."""

    is_checked: bool
    seeds: np.ndarray

    def blocks(self) -> Iterator[np.ndarray]:
        """Side by side, a few rows at a time: (trials, rows, d + 1)."""

    def each(self) -> Iterator[np.ndarray]:
        """One whole set after another: (n, d + 1)."""


class Fitter(ABC):
    # Its predictions are linear in y. It is then given no noise, and says what noise would add.
    is_linear: ClassVar[bool] = False

    @abstractmethod
    def classify(
        self, x: np.ndarray, labels: np.ndarray, queries: np.ndarray, seed: int
    ) -> np.ndarray:
        """The class codes at the queries."""

    @abstractmethod
    def regress(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray, seed: int) -> Predictions:
        """The values at the queries."""

    def at_origin(self, sets: TrainingSets) -> Predictions:
        """A prediction from each training set."""
        found = [
            self.regress(rows[:, :-1], rows[:, -1], np.zeros_like(rows[:1, :-1]), int(seed))
            for rows, seed in zip(sets.each(), sets.seeds, strict=True)
        ]
        return Predictions(np.hstack([p.values for p in found]), np.hstack([p[1] for p in found]))

    def has_finite_epe(self, d: int, n: int) -> bool:
        return True


def _fit(x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> Predictions:
    """For y of shape (n, columns). Of several equally good fits, it takes the flattest."""
    centre, level = x.mean(axis=0, dtype=np.float64), y.mean(axis=0)
    scores, sizes, directions = np.linalg.svd(x - centre, full_matrices=False)
    kept = sizes > sizes[0] * max(x.shape) * np.finfo(x.dtype if x.dtype.kind == "f" else float).eps
    whitened = (queries - centre) @ (directions[kept].T / sizes[kept])
    values = level + whitened @ (scores[:, kept].T @ (y - level))
    return Predictions(values, 1 / len(x) + np.square(whitened).sum(axis=1))


@dataclass(frozen=True)
class LeastSquares(Fitter):
    """With an intercept. It classifies by regressing on an indicator of each class."""

    is_linear = True

    def classify(
        self, x: np.ndarray, labels: np.ndarray, queries: np.ndarray, seed: int
    ) -> np.ndarray:
        # In the order of their first rows, so that a tie does not go by what they are called.
        classes = labels[np.sort(np.unique(labels, return_index=True)[1])]
        fitted = _fit(x, (labels[:, None] == classes).astype(float), queries).values
        return classes[fitted.round(12).argmax(axis=1)]

    def regress(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray, seed: int) -> Predictions:
        values, gain, _ = _fit(x, y[:, None], queries)
        return Predictions(values[:, 0], gain)

    def at_origin(self, sets: TrainingSets) -> Predictions:
        """From the normal equations of all the sets at once, which never holds one whole."""
        products, first_set = np.zeros(()), []
        for block in sets.blocks():
            rows = np.concatenate([np.ones_like(block[..., :1]), block], axis=2)
            products = products + rows.mT @ rows
            if sets.is_checked:
                first_set.append(block[0].copy())
        # At the origin the prediction is the intercept, and its gain a corner of the inverse.
        sides = np.stack(
            np.broadcast_arrays(products[:, :-1, -1], np.eye(1, len(products.T) - 1)), -1
        )
        values, gains = np.linalg.solve(products[:, :-1, :-1], sides)[:, 0].T
        if sets.is_checked:
            x, y = np.hsplit(np.concatenate(first_set), [-1])
            plain = self.regress(x, y[:, 0], np.zeros_like(x[:1]), 0)
            require_same("a prediction", values[:1], plain.values, 1e-5 * abs(y).max())
            require_same("a prediction's variance", gains[:1], plain.noise_gain, 1e-5 * gains[0])
        return Predictions(values, gains, int(sets.is_checked))

    def has_finite_epe(self, d: int, n: int) -> bool:
        return n >= d + 3
