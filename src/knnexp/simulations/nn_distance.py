"""The distance to the K-th neighbour among n uniform points of [-1, 1]^d."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from knnexp.problems import CENTERED_CUBE
from knnexp.samplers.auto import Sampling
from knnexp.samplers.one_query import OneQuery, kth_distance
from knnexp.search.metrics import as_metric
from knnexp.simulations.shared_keys import Query, why_no_direction
from knnexp.study.batch import Batch, Measured
from knnexp.study.keys import Dimensions, MetricName, NeighborCounts, Sizes, Trials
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
    sampling: Sampling = "auto"
    query: Query = Field(
        "origin", description="Measure from the `origin`, or from a `random` point of the cube."
    )
    metric: MetricName = "euclidean"
    radius: float = Field(0.5, ge=0, description="`beyond` is the share farther than this.")

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        at, first = variants[0]
        radius = "the radius" if "radius" in at else f"{first.radius:g}"
        return About(
            "Distance to the K-th neighbour among n uniform points of [−1, 1]ᵈ",
            {
                "distance": Quantity("Distance to the neighbour", short="Mean"),
                "beyond": Quantity(f"Share beyond {radius}", most=1, can_vanish=True),
            },
        )

    def why_left_out(self, cell: Cell) -> str:
        return why_no_direction(self.query, self.metric) or super().why_left_out(cell)

    def sampler(self) -> OneQuery:
        return OneQuery(
            sampling=self.sampling,
            metric=self.metric,
            trials=self.trials,
            distribution=CENTERED_CUBE,
        )

    def measure(self, batch: Batch) -> Iterator[Measured]:
        queries = np.zeros((batch.trials, batch.d))
        if self.query == "random":
            queries = CENTERED_CUBE.draw(batch.rng("test"), batch.trials, batch.d)
        for n, ks, kth, redone in self.sampler().summaries(batch, queries, kth_distance):
            beyond = Moments.of_share((kth > self.radius).sum(axis=1), batch.trials)
            moments = {"distance": Moments.of(kth), "beyond": beyond}
            yield Measured({"n": n, "K": ks}, moments, redone)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        edge, beyond = 1 if self.query == "origin" else 2, measured["beyond"]
        farthest = edge * as_metric(self.metric).diagonal(known["d"])
        return {
            "distance": of_size(measured["distance"], known["distance"]).within(0, farthest),
            "beyond": of_share(beyond.mean, beyond.mean_se, beyond.trials),
        }
