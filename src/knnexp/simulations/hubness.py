"""How often each of n points is among the K nearest of the others."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from knnexp.grid.batch import Batch, Measured
from knnexp.grid.expectations import Cell, Theory, mean_of
from knnexp.grid.fields import DrawnSizes, MetricName, Trials
from knnexp.grid.quantities import Quantity
from knnexp.grid.synthetic import Known, NeighborStudy
from knnexp.sampling.draws import split
from knnexp.sampling.growth import grow, search_cost
from knnexp.sampling.problem_study import ProblemStudy
from knnexp.search.api import without_own_row
from knnexp.theory.law import Law
from knnexp.uncertainty.error_intervals import of_mistakes
from knnexp.uncertainty.intervals import Estimate, of_mean
from knnexp.uncertainty.moments import Moments

# A single large hub moves a trial's skewness far up.
_SKEW_OF_SKEWNESS = 1.2


class Hubness(ProblemStudy, NeighborStudy):
    subject = "How often each of n points is among the K nearest of the others"
    trial_noun = "sample"

    trials: Trials = Field(8, description="Independent training sets for each seed.")
    n: DrawnSizes = Field(description="Sizes of the training set.")
    metric: MetricName = "euclidean"

    def admits(self, cell: dict[str, Any]) -> bool:
        return cell["K"] < cell["n"] - 1

    def exclusion(self) -> str:
        return "K ≥ n − 1, where each point is a neighbour of all others"

    def quantities(self) -> dict[str, Quantity]:
        return {
            "skewness": Quantity("Skewness of the counts", least=-np.inf, can_vanish=True),
            "antihubs": Quantity("Share that is no one's neighbour", most=1, can_vanish=True),
        }

    def measure(self, batch: Batch) -> Iterator[Measured]:
        for n, ks in self.sizes(batch.d).items():
            draw = split(self.sampler(), batch, 0, n)
            x, eta = draw.training_set(n)
            (found,) = grow(batch, replace(draw, queries=x, eta=eta), x, ks[-1] + 1, self.metric)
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

    def exact(self, cell: Cell) -> Theory:
        """On a line, a point is no one's nearest if both its gaps are wider than the next ones."""
        is_line = (
            cell["d"] == 1 and self.problem in ("constant", "ramp") and self.metric != "cosine"
        )
        if not (is_line and cell["K"] == 1 and cell["n"] >= 4):
            return {}
        # Points five apart share no gap.
        return {"antihubs": mean_of(Law.share(1 / 4), max(1, cell["n"] // 5), False)}

    def rows_per_trial(self) -> int:
        return sum(self.n)

    def trial_cost(self, d: int) -> tuple[float, float]:
        k = self.largest_k() + 1
        seconds = sum(
            n * self.drawing_cost(d) + search_cost(d, [n], k, n, self.metric) for n in self.n
        )
        return seconds, self.n[-1] * (5 * d + 8 * k + 4 * len(self.K))
