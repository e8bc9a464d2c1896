"""The distance between two random points, by default uniform in [0, 1]^d."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from knnexp.distributions import UNIT_CUBE
from knnexp.search import paired_distances
from knnexp.search.metrics import as_metric
from knnexp.search.spot_check import require_same
from knnexp.simulations.shared_keys import (
    DistributionName,
    distribution_of,
    points_in,
    try_own_distribution,
)
from knnexp.study.batch import Batch, Measured
from knnexp.study.keys import Dimensions, MetricName, Parameters, Trials
from knnexp.study.quantities import Quantity
from knnexp.study.simulation import About, Known, Simulation, Variant
from knnexp.uncertainty.intervals import Estimate, of_size, of_variance
from knnexp.uncertainty.moments import Moments

BINS = 40
SHARES = tuple(f"bin_{i}" for i in range(BINS))
_SCALE = ("bins_from", "bin_width")


class PairDistance(Simulation):
    exact_values = "knnexp.simulations.exact:pair_distance"

    d: Dimensions
    trials: Trials = Field(10_000, description="Pairs of points for each seed.")
    distribution: DistributionName
    parameters: Parameters
    metric: MetricName = "euclidean"

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        quantities = {
            "distance": Quantity("Mean distance", short="Mean"),
            "spread": Quantity("SD of the distance", shown_in=()),
        }
        points = points_in([simulation for _, simulation in variants], UNIT_CUBE)
        return About(f"Distance between two {points}", quantities, "pair", (*SHARES, *_SCALE))

    def own_code(self) -> list[Any]:
        return [self.distribution]

    def try_out(self) -> list[np.ndarray]:
        return try_own_distribution(self)

    def batch_size(self, d: int, is_local: bool) -> int:
        return min(2**16, 2**22 // d)

    def histogram_range(self, d: int) -> tuple[float, float]:
        """About five SDs each way, fixed in advance so that the seeds' histograms add up."""
        if (points := distribution_of(self, UNIT_CUBE)) is not UNIT_CUBE:
            first, second = points.in_rows(np.random.default_rng(0), min(1000, 2**22 // d), d)(2)
            pilot = paired_distances(first, second, self.metric)
            reach = 5 * pilot.std() or 1.0
            return max(pilot.mean() - reach, 0.0), pilot.mean() + reach
        center, reach = {
            "euclidean": (math.sqrt(d / 6), 1.25),
            "manhattan": (d / 3, 1.25 * math.sqrt(d)),
            "chebyshev": (1, 4 / math.sqrt(d)),
        }.get(self.metric, (0, math.inf))
        return max(center - reach, 0.0), min(
            center + reach, float(as_metric(self.metric).diagonal(d))
        )

    def measure(self, batch: Batch) -> Iterator[Measured]:
        rng, step = batch.rng("pairs"), max(1, 2**16 // batch.d)
        distances, redone = np.empty(batch.trials), min(batch.points_to_redo(1), step, batch.trials)
        points = distribution_of(self, UNIT_CUBE)
        for start in range(0, batch.trials, step):
            first, second = points.in_rows(rng, min(step, batch.trials - start), batch.d)(2)
            distances[start : start + step] = paired_distances(first, second, self.metric)
            if start == 0:
                plain = as_metric(self.metric).between(first[:redone], second[:redone])
                require_same("a distance", distances[:redone], plain)
        batch.advance(batch.trials)

        low, high = self.histogram_range(batch.d)
        bins = ((distances - low) * (BINS / (high - low))).astype(np.intp).clip(0, BINS - 1)
        shares = np.array(Moments.of_share(np.bincount(bins, minlength=BINS), batch.trials))
        histogram = {name: Moments(*shares[:, i : i + 1]) for i, name in enumerate(SHARES)}
        for name, value in zip(_SCALE, (low, (high - low) / BINS), strict=True):
            histogram[name] = Moments.of_one(np.array([value]))
        yield Measured({}, {"distance": Moments.of(distances[None]), **histogram}, redone)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        distance, points = measured["distance"], distribution_of(self, UNIT_CUBE)
        longest = as_metric(self.metric).diagonal(known["d"])
        longest = longest * (points.high - points.low)
        variance = of_variance(distance)
        sd, low, high = np.sqrt(
            [distance.variance, np.minimum(variance.low, distance.variance), variance.high]
        )
        return {
            "distance": of_size(distance, known["distance"]).within(0, longest),
            "spread": Estimate(sd, variance.se / (2 * sd), low, high).within(0, longest / 2),
        }
