"""The distance to the K-th neighbour among n points, by default uniform in [-1, 1]^d."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from knnexp.samplers.auto import Sampling
from knnexp.samplers.one_query import OneQuery, kth_distance
from knnexp.search.metrics import as_metric
from knnexp.simulations.shared_keys import (
    DistributionName,
    Query,
    distribution_of,
    points_in,
    try_own_distribution,
    why_no_direction,
)
from knnexp.study.batch import Batch, Measured
from knnexp.study.keys import Dimensions, MetricName, NeighborCounts, Parameters, Sizes, Trials
from knnexp.study.quantities import Quantity
from knnexp.study.simulation import About, Cell, Known, Simulation, Variant
from knnexp.uncertainty.intervals import Estimate, of_share, of_size
from knnexp.uncertainty.moments import Moments


class NnDistance(Simulation):
    exact_values = "knnexp.simulations.exact:nn_distance"

    d: Dimensions
    trials: Trials = 1000
    n: Sizes
    K: NeighborCounts = (1,)
    distribution: DistributionName
    parameters: Parameters
    sampling: Sampling = "auto"
    query: Query = Field(
        "origin", description="Measure from the `origin`, or from a `random` point."
    )
    metric: MetricName = "euclidean"
    radius: float = Field(0.5, ge=0, description="`beyond` is the share farther than this.")

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        at, first = variants[0]
        radius = "the radius" if "radius" in at else f"{first.radius:g}"
        return About(
            f"Distance to the K-th neighbour among n {points_in([own for _, own in variants])}",
            {
                "distance": Quantity("Distance to the neighbour", short="Mean"),
                "beyond": Quantity(f"Share beyond {radius}", most=1, can_vanish=True),
            },
        )

    def why_left_out(self, cell: Cell) -> str:
        return why_no_direction(self.query, self.metric) or super().why_left_out(cell)

    def own_code(self) -> list[Any]:
        return [self.distribution]

    def try_out(self) -> list[np.ndarray]:
        return try_own_distribution(self)

    def sampler(self) -> OneQuery:
        return OneQuery(
            sampling=self.sampling,
            metric=self.metric,
            trials=self.trials,
            distribution=distribution_of(self),
        )

    def measure(self, batch: Batch) -> Iterator[Measured]:
        queries = np.zeros((batch.trials, batch.d))
        if self.query == "random":
            queries = distribution_of(self).draw(batch.rng("test"), batch.trials, batch.d)
        for n, ks, kth, redone in self.sampler().summaries(batch, queries, kth_distance):
            beyond = Moments.of_share((kth > self.radius).sum(axis=1), batch.trials)
            moments = {"distance": Moments.of(kth), "beyond": beyond}
            yield Measured({"n": n, "K": ks}, moments, redone)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        points, beyond = distribution_of(self), measured["beyond"]
        edge = points.high - (0 if self.query == "origin" else points.low)
        farthest = edge * as_metric(self.metric).diagonal(known["d"])
        return {
            "distance": of_size(measured["distance"], known["distance"]).within(0, farthest),
            "beyond": of_share(beyond.mean, beyond.mean_se, beyond.trials),
        }
