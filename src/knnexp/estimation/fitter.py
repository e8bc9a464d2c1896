"""An estimator without neighbours: it is fitted to a whole training set, and then predicts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple, Protocol

import numpy as np


class Predictions(NamedTuple):
    """Where the noise of the labels is integrated out, `values` are the means over that noise."""

    values: np.ndarray
    # The variance that it adds to each, for noise of variance 1: the sum of the squared weights.
    noise_gain: np.ndarray | float = 0.0
    # How many of them a plain path has confirmed.
    redone: int = 0

    def less(self, truth: np.ndarray | float) -> "Predictions":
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

    def fit_cost(self, d: int, n: int) -> tuple[float, float]:
        """The seconds and the values in memory that one fit takes, beside its training set."""
        return 1e-8 * n * d, 0
