"""What a simulation is handed, and what it hands back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knnexp.search.spot_check import points_to_redo
from knnexp.uncertainty.moments import Moments


@dataclass(frozen=True)
class Batch:
    """Trials that are drawn together: the unit of work that joblib hands to a thread."""

    # The seed, and a value on each axis and varied option that is not shared.
    at: Mapping[str, Any]
    index: int
    trials: int
    threads: int = 1
    # Told how many more rows of training data are done.
    advance: Callable[[int], None] = lambda rows: None

    @property
    def d(self) -> int:
        return self.at["d"]

    def points_to_redo(self, n: int) -> int:
        """The first batch of each seed is the one that a plain path checks."""
        return points_to_redo(self.d, n) if self.index == 0 else 0

    def rng(self, purpose: str) -> np.random.Generator:
        """A fresh stream. Its key holds neither n nor K: a larger n reads further along it."""
        key = (self.d, self.index, *purpose.encode())
        return np.random.Generator(
            np.random.SFC64(np.random.SeedSequence(self.at["seed"], spawn_key=key))
        )

    def seeds(self) -> np.ndarray:
        """For an estimator's own randomness, in each trial."""
        return self.rng("estimator").integers(2**30, size=self.trials)


class Measured(NamedTuple):
    """What a batch has found in some cells."""

    # For each shared axis, the cells' value or values.
    cells: Mapping[str, ArrayLike]
    # By name, with an entry for each of the cells.
    moments: dict[str, Moments]
    # How many test points of each a plain path has confirmed.
    redone: int = 0
    # The label of each of the study's `shared_options`.
    variant: Mapping[str, Any] = {}
    # The main quantity in each trial, (cells, trials), for paired differences.
    paired: np.ndarray | None = None
