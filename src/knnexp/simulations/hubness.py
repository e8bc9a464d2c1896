"""How often each of n points is among the K nearest of the others."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from knnexp.samplers.many_queries import Draw, dealt, grow
from knnexp.search.api import without_own_row
from knnexp.simulations.shared_keys import (
    DistributionName,
    Eta,
    ProblemChoice,
    ProblemName,
    Separation,
)
from knnexp.study.batch import Batch, Measured
from knnexp.study.keys import Dimensions, DrawnSizes, MetricName, NeighborCounts, Parameters, Trials
from knnexp.study.quantities import Quantity
from knnexp.study.simulation import About, Cell, Known, Simulation, Variant
from knnexp.uncertainty.error_intervals import of_mistakes
from knnexp.uncertainty.intervals import Estimate, of_mean
from knnexp.uncertainty.moments import Moments

# A single large hub moves a trial's skewness far up.
_SKEW_OF_SKEWNESS = 1.2


class Hubness(Simulation):
    exact_values = "knnexp.simulations.exact:hubness"

    d: Dimensions
    trials: Trials = 8
    n: DrawnSizes
    K: NeighborCounts = (1,)
    problem: ProblemName = "ramp"
    distribution: DistributionName
    parameters: Parameters
    eta: Eta
    separation: Separation
    metric: MetricName = "euclidean"

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        return About(
            "How often each of n points is among the K nearest of the others",
            {
                "skewness": Quantity("Skewness of the counts", least=-np.inf, can_vanish=True),
                "antihubs": Quantity("Share that is no one's neighbour", most=1, can_vanish=True),
            },
            trial_noun="sample",
        )

    @property
    def chosen_problem(self) -> ProblemChoice:
        return ProblemChoice(self)

    def idle(self) -> dict[str, str]:
        return self.chosen_problem.idle()

    def check(self) -> None:
        self.chosen_problem.check()

    def own_code(self) -> list[Any]:
        return self.chosen_problem.own_code()

    def try_out(self) -> list[np.ndarray]:
        return self.chosen_problem.try_out()

    def why_left_out(self, cell: Cell) -> str:
        if cell["K"] < cell["n"] - 1:
            return ""
        return "K ≥ n − 1, where each point is a neighbour of all others"

    def measure(self, batch: Batch) -> Iterator[Measured]:
        for n, ks in batch.place.sizes.items():
            blocks = dealt(self.chosen_problem.sample(), batch, n, 0).blocks
            x, eta = map(np.concatenate, zip(*blocks(n), strict=True))
            (found,) = grow(batch, Draw(x, eta, [n], blocks), x, ks[-1] + 1, self.metric)
            others = without_own_row(found.distances, found.rows, np.arange(n))[1]
            counts = np.array([np.bincount(others[:, :k].ravel(), minlength=n) for k in ks])
            spread = Moments.of(counts)
            values = {
                # Where all the counts are equal, nothing is skewed.
                "skewness": spread.skewness,
                "antihubs": (counts == 0).mean(axis=1),
            }
            moments = {name: Moments.of_one(value) for name, value in values.items()}
            yield Measured({"n": n, "K": ks}, moments, len(found.redone))

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        return {
            "skewness": of_mean(measured["skewness"], least_skew=_SKEW_OF_SKEWNESS),
            "antihubs": of_mistakes(measured["antihubs"], known["n"]),
        }
