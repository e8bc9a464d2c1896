"""What a simulation is handed, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knnexp.prediction.foreign import Fit
from knnexp.search.spot_check import points_to_redo
from knnexp.study.estimator_choice import Contender
from knnexp.uncertainty.moments import Moments


@dataclass(frozen=True)
class Place:
    """The cells that one set of trials serves: every n, K and estimator, at one d."""

    # Its value on each axis that is not shared, such as d.
    at: Mapping[str, Any]
    is_local: bool = False
    # Each n with its values of K. With a choice of estimators, those of the ones with neighbours.
    sizes: Mapping[int, np.ndarray] = field(default_factory=dict)
    # The estimators that share one search; and each of the others at each K, with its values of n.
    voters: Sequence[Contender] = ()
    fits: Sequence[tuple[Contender, Sequence[int]]] = ()

    @property
    def d(self) -> int:
        return self.at["d"]

    @property
    def all_sizes(self) -> list[int]:
        return sorted({*self.sizes, *(*sizes for _, sizes in self.fits)})

    @property
    def largest_k(self) -> int:
        return max((int(ks[-1]) for ks in self.sizes.values()), default=1)

    @property
    def rows(self) -> int:
        """What one trial reports to `Batch.advance`: n for each size, or 1 if it is local."""
        fitted = sum(sum(sizes) for _, sizes in self.fits)
        return len(self.sizes) if self.is_local else sum(self.sizes) + fitted


@dataclass(frozen=True)
class Batch:
    """Trials that are drawn together: the unit of work that joblib hands to a thread."""

    place: Place
    # The seed, and the value or label on each axis that all its cells share.
    at: Mapping[str, Any]
    index: int
    trials: int
    threads: int = 1
    # It is told how many more rows of training data are done, and raises if the job is stopped.
    advance: Callable[[float], None] = lambda rows: None

    @property
    def d(self) -> int:
        return self.at["d"]

    def points_to_redo(self, n: int) -> int:
        """How many test points a plain path confirms. It does so in each seed's first batch."""
        return points_to_redo(self.d, n) if self.index == 0 else 0

    def rng(self, purpose: str) -> np.random.Generator:
        """A fresh random stream. It is the same for every n and K; a larger n reads further."""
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
    # The estimator's label, if it has one.
    variant: Mapping[str, Any] = {}
    # The main quantity in each trial, (cells, trials), for paired differences.
    paired: np.ndarray | None = None
    # How each fit of another package's estimator went.
    fits: Sequence[Fit] | None = None
