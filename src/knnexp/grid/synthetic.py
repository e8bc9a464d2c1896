"""The base of every simulation on synthetic data."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from knnexp.grid.batch import Batch, Measured
from knnexp.grid.cost import PROCESS_MB, VALUE_MB, Work, in_turn
from knnexp.grid.expectations import Cell, Theory
from knnexp.grid.fields import Dimensions, NeighborCounts, Sizes, Trials
from knnexp.grid.study import Study
from knnexp.search.metrics import as_metric
from knnexp.uncertainty.intervals import Estimate, of_mean, of_size
from knnexp.uncertainty.moments import Moments

if TYPE_CHECKING:
    import pandas as pd

# For each cell: its coordinates by axis, and by quantity the SD of one trial (NaN unless
# theory knows it).
Known = Mapping[str, np.ndarray]


class SyntheticStudy(Study):
    """A simulation needs a `subject`, `quantities` and `measure`. The rest has defaults.

    `estimates` and `exact` are called on a variant. `measure` and what serves it are called on a
    run, in which only the `shared_options` vary.
    """

    steps: ClassVar[tuple[str, ...]] = ("simulate_cells", "tabulate_study", "check_theory")

    d: Dimensions = Field(description="Dimensions.")
    trials: Trials = Field(1000, description="Independent training sets for each seed.")

    @model_validator(mode="after")
    def _check_metric(self) -> Self:
        for metric in self.values("metric") if "metric" in self.options() else ():
            as_metric(metric).require_in_range(self.d[-1])
        return self

    def batch_size(self, d: int) -> int:
        """Trials in a batch. It shapes the random streams, so it must not depend on n or K."""
        return 1

    def batch_starts(self, d: int) -> range:
        """The last batch takes all the trials that are left."""
        return range(0, self.trials, self.batch_size(d))

    def measure(self, batch: Batch) -> Iterator[Measured]:
        """Each of the batch's cells once, in any order."""
        raise NotImplementedError

    def rows_per_trial(self) -> int:
        """What `measure` reports to `Batch.advance`, for each trial."""
        return 1

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        """The quantities, from the pooled measurements. By default each is the mean of its own."""
        return {
            name: of_size(measured[name], known[name], quantity.least)
            if math.isfinite(quantity.least)
            else of_mean(measured[name], known[name])
            for name, quantity in self.quantities().items()
        }

    def unmet(self, measured: dict[str, Moments]) -> np.ndarray | float:
        """What an event that no trial met may add to the main quantity, and so to a difference."""
        return 0.0

    def exact(self, cell: Cell) -> Theory:
        """What theory knows of a cell. Import it here: an edit of it then reruns no simulation."""
        return {}

    def notes(self, cell: dict[str, Any]) -> dict[str, str]:
        """Words on how a cell was measured, by column."""
        return {}

    def trial_cost(self, d: int) -> tuple[float, float]:
        """The seconds of one trial, and the values that one batch holds in memory."""
        return 1e-3, 1e7

    def work(self, step: str = "simulate_cells") -> Work:
        if step != "simulate_cells":
            return super().work(step)
        return in_turn([part.work_of_run() for _, part in self.runs()])

    def work_of_run(self) -> Work:
        cells, batches = self.weight(), [len(self.batch_starts(d)) for d in self.d]
        seconds, values = zip(*map(self.trial_cost, self.d), strict=True)
        apart = [
            getattr(self, name) for name, axis in self.own_axes().items() if not axis.is_shared
        ]
        repeats = len(self.seed) * math.prod(map(len, apart)) // len(self.d)
        tasks = repeats * sum(batches)
        total = sum(seconds) * repeats * self.trials + 1e-5 * cells
        total += 4e-4 * tasks * len(self.grid().get("n", [1]))
        waiting_mb = batches[-1] * (2e-3 + 4e-4 * cells / repeats / len(self.d))
        task_mb = VALUE_MB * max(values) + PROCESS_MB * self.needs_processes()
        return Work(total, tasks, task_mb, 2e-3 * cells + waiting_mb)

    def weight(self) -> int:
        """A histogram has ten times the usual numbers."""
        return super().weight() * (10 if self.bins else 1)

    def table(self, threads: int | None = None) -> "pd.DataFrame":
        from knnexp.grid.pooling import tabulate
        from knnexp.grid.runner import simulate

        return tabulate(self, simulate(self, threads))[1]


class NeighborStudy(SyntheticStudy):
    n: Sizes = Field(description="Sizes of the training set.")
    K: NeighborCounts = Field((1,), description="Numbers of neighbours.")

    def admits(self, cell: dict[str, Any]) -> bool:
        return cell["K"] <= cell["n"]

    def exclusion(self) -> str:
        return "K > n"

    def sizes(self, d: int) -> dict[int, np.ndarray]:
        """Each n that has cells at this d, with its values of K."""
        ks = {n: [k for k in self.K if self.admits({"d": d, "n": n, "K": k})] for n in self.n}
        return {n: np.array(values) for n, values in ks.items() if values}

    def largest_k(self) -> int:
        return max((k for k in self.K if k <= self.n[-1]), default=1)

    def rows_per_trial(self) -> int:
        return self.n[-1]
