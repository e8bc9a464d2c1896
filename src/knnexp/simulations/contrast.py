"""How much farther the farthest of n points is than the nearest, seen from one more point."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.search import paired_distances
from knnexp.search.metrics import as_metric
from knnexp.search.spot_check import require_same
from knnexp.simulations.shared_keys import (
    DistributionName,
    Eta,
    ProblemChoice,
    ProblemName,
    Separation,
)
from knnexp.study.batch import Batch, Measured
from knnexp.study.keys import Dimensions, DrawnSizes, MetricName, Parameters, Trials
from knnexp.study.quantities import Quantity
from knnexp.study.simulation import About, Cell, Known, Simulation, Variant
from knnexp.uncertainty.intervals import Estimate, of_size
from knnexp.uncertainty.moments import Moments

# Where the skewness is infinite, that of a sample grows with the root of its size. These calibrated
# factors are for moments that are finite below an order under 2, under 3, and of exactly 3.
_SKEWS = [2, 1, 0.3]


class Contrast(Simulation):
    d: Dimensions
    trials: Trials = 1000
    problem: ProblemName = "ramp"
    distribution: DistributionName
    parameters: Parameters
    eta: Eta
    separation: Separation
    n: DrawnSizes
    metric: MetricName = "euclidean"

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        return About(
            "Relative contrast, (farthest − nearest) / nearest, from a random point to n others",
            {"contrast": Quantity("Relative contrast", short="Contrast")},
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

    def _moments(self, d: Any) -> Any:
        """The contrast's moments are finite below this order.

        The nearest point is within r with a chance like r to this power.
        """
        distribution = self.chosen_problem.distribution
        if distribution and distribution.own_dimension:
            d = np.full_like(d, distribution.own_dimension)
        return (d - 1) / 2 if self.metric == "cosine" else d

    def why_left_out(self, cell: Cell) -> str:
        if self._moments(cell["d"]) > 1:
            return ""
        return "an infinite mean contrast (1 dimension, or up to 3 under cosine)"

    def batch_size(self, d: int, is_local: bool) -> int:
        return min(64, -(-self.trials // 8))

    def measure(self, batch: Batch) -> Iterator[Measured]:
        problem = self.chosen_problem.sample()
        for n in self.n:
            points, picks = batch.rng("train"), batch.rng("test").integers(n + 1, size=batch.trials)
            contrasts, redone = np.empty(batch.trials), min(batch.points_to_redo(n), batch.trials)
            for trial, pick in enumerate(picks):
                x = problem(points, n + 1, batch.d)[0]
                distances = paired_distances(x, np.broadcast_to(x[pick], x.shape), self.metric)
                if trial < redone:
                    require_same(
                        "a distance", distances, as_metric(self.metric).between(x, x[pick])
                    )
                others = np.delete(distances, pick)
                if not (nearest := others.min()):
                    raise KnnexpError("two points are at distance 0, so the contrast is infinite.")
                contrasts[trial] = (others.max() - nearest) / nearest
                batch.advance(n)
            yield Measured({"n": n}, {"contrast": Moments.of(contrasts[None])}, redone)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        contrast, order = measured["contrast"], self._moments(known["d"])
        skew = np.sqrt(contrast.trials) * np.select([order < 2, order < 3, order == 3], _SKEWS)
        return {"contrast": of_size(contrast, least_skew=skew)}
