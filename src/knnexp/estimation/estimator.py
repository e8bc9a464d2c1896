"""What a regression study asks of an estimator, and what it offers in return."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np


class Values(NamedTuple):
    """For the training sets of size n, and their values of K."""

    n: int
    ks: np.ndarray
    # With the trials along the last axis.
    values: np.ndarray
    # How many of the first trials a plain path has confirmed.
    redone: int


class TrainingSets(Protocol):
    """The training sets of a batch of trials, in whichever form an estimator can use."""

    def neighbors(self) -> Iterator[Values]:
        """For each n, y at the origin's neighbours, nearest first: (K, trials)."""

    def samples(self) -> Iterator[tuple[int, Iterator[np.ndarray], bool]]:
        """For each n: n, blocks (trials, rows, d + 1) of x and y, and whether to redo a trial."""


class Estimator(ABC):
    # Without neighbours, K and the metric have no effect.
    has_neighbors: bool
    # Why `admits` may say no.
    exclusion: str

    @abstractmethod
    def admits(self, d: int, n: int, k: int) -> bool: ...

    @abstractmethod
    def at_origin(self, sets: TrainingSets) -> Iterator[Values]:
        """For each n, the predictions at the origin: (len(ks), trials)."""

    def fit_cost(self, d: int, n: int) -> tuple[float, float]:
        """The seconds and the values in memory that one fit takes, beside any search."""
        return 0, 0
