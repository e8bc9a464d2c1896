"""The distance to the K-th neighbour among n uniform points of [-1, 1]^d."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from knnexp.grid.batch import Batch, Measured
from knnexp.grid.expectations import Cell, Theory, mean_of
from knnexp.grid.fields import MetricName, one_of
from knnexp.grid.quantities import Quantity
from knnexp.grid.synthetic import Known
from knnexp.problems import centered_cube
from knnexp.sampling.one_query import QueriedStudy, kth_distance
from knnexp.search.metrics import as_metric
from knnexp.theory.law import Law
from knnexp.uncertainty.intervals import Estimate, of_share, of_size
from knnexp.uncertainty.moments import Moments


class NnDistance(QueriedStudy):
    subject = "Distance to the K-th neighbour among n uniform points of [−1, 1]ᵈ"

    query: Annotated[str, one_of("query", ("origin", "random"))] = Field(
        "origin", description="Measure from the `origin`, or from a `random` point of the cube."
    )
    metric: MetricName = "euclidean"
    radius: float = Field(0.5, ge=0, description="`beyond` is the share farther than this.")

    def quantities(self) -> dict[str, Quantity]:
        radius = "the radius" if "radius" in self.varied() else f"{self.radius:g}"
        return {
            "distance": Quantity("Distance to the neighbour", short="Mean"),
            "beyond": Quantity(f"Share beyond {radius}", most=1, can_vanish=True),
        }

    def measure(self, batch: Batch) -> Iterator[Measured]:
        shape = (batch.trials, batch.d)
        queries = (
            np.zeros(shape) if self.query == "origin" else centered_cube(batch.rng("test"), shape)
        )
        for n, ks, kth, redone in self.summaries(batch, queries, kth_distance):
            beyond = Moments.of_share((kth > self.radius).sum(axis=1), batch.trials)
            yield Measured(
                {"n": n, "K": ks}, {"distance": Moments.of(kth), "beyond": beyond}, redone
            )

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        farthest = as_metric(self.metric).diagonal(known["d"]) * (
            1 if self.query == "origin" else 2
        )
        beyond = measured["beyond"]
        return {
            "distance": of_size(measured["distance"], known["distance"]).within(0, farthest),
            "beyond": of_share(beyond.mean, beyond.mean_se, beyond.trials),
        }

    def exact(self, cell: Cell) -> Theory:
        from knnexp.theory import ball, neighbor

        if self.query != "origin" or self.metric not in ball.KNOWN_METRICS:
            return {}
        place = (cell["d"], cell["n"], cell["K"], self.metric)
        return {
            "distance": mean_of(neighbor.neighbor_distance(*place)),
            "beyond": mean_of(Law.share(neighbor.share_beyond(self.radius, *place))),
        }
