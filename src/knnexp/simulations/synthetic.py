"""What the simulations on synthetic data have in common."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from knnexp.simulations.intervals import Estimate, of_mean
from knnexp.simulations.moments import Moments
from knnexp.simulations.spot_check import points_to_redo
from knnexp.studies.fields import Dimensions, NeighborCounts, Sizes, Trials
from knnexp.studies.study import Study

# For each cell: its coordinates by axis, and by quantity the variance of one trial (NaN unless
# theory knows it).
Known = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Batch:
    """Trials that are drawn together: the unit of work that joblib hands to a thread."""

    d: int
    seed: int
    index: int
    trials: int
    threads: int = 1
    # Told how many more rows of training data are done.
    advance: Callable[[int], None] = lambda rows: None

    def points_to_redo(self, n: int) -> int:
        """The first batch of each seed is the one that a plain path checks."""
        return points_to_redo(self.d, n) if self.index == 0 else 0

    def tally(self, count: int, cells: int) -> Moments:
        """A count for this batch in each cell, as a measurement that pools like any other."""
        return Moments.of_share(np.full(cells, float(count)), self.trials)

    def rng(self, purpose: str) -> np.random.Generator:
        """A fresh stream. Its key holds neither n nor K: a larger n reads further along it."""
        key = (self.d, self.index, *purpose.encode())
        return np.random.Generator(
            np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=key))
        )


class SyntheticStudy(Study):
    # Measured values that the table gives as plain means, with no SE.
    tallies: ClassVar[tuple[str, ...]] = ()

    d: Dimensions = Field(description="Dimensions.")
    trials: Trials = Field(1000, description="Independent training sets for each seed.")

    def batch_size(self, d: int) -> int:
        """Trials in a batch. It shapes the random streams, so it must not depend on n or K."""
        raise NotImplementedError

    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        """For each n that has cells, in order: every quantity, with an entry for each K."""
        raise NotImplementedError

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        """The quantities of the table, from the pooled measurements. By default each is a mean."""
        return {
            name: of_mean(moments, known[name])
            for name, moments in measured.items()
            if name not in (*self.tallies, "redone")
        }

    def rows_per_trial(self) -> int:
        """What `measure` reports to `Batch.advance`, for each trial."""
        return 1


class NeighborStudy(SyntheticStudy):
    n: Sizes = Field(description="Sizes of the training set.")
    K: NeighborCounts = Field((1,), description="Numbers of neighbours.")

    def sizes(self, d: int) -> dict[int, np.ndarray]:
        """Each n that has cells at this d, with its values of K."""
        ks = {n: [k for k in self.K if self.admits({"d": d, "n": n, "K": k})] for n in self.n}
        return {n: np.array(values) for n, values in ks.items() if values}

    def largest_k(self) -> int:
        return max(k for k in self.K if k <= self.n[-1])

    def rows_per_trial(self) -> int:
        return self.n[-1]
