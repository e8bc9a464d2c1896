"""The distance to the K-th neighbour among n uniform points of [-1, 1]^d."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from knnexp.problems import centered_cube, diagonal
from knnexp.simulations.intervals import Estimate, of_share, of_size
from knnexp.simulations.moments import Moments
from knnexp.simulations.one_query import OneQueryStudy
from knnexp.simulations.synthetic import Batch, Known
from knnexp.studies.fields import Metric, one_of


class NnDistance(OneQueryStudy):
    query: Annotated[str, one_of("query", ("origin", "random"))] = Field(
        "origin", description="Measure from the `origin`, or from a `random` point of the cube."
    )
    metric: Metric = Field("euclidean", description="`euclidean`, `manhattan` or `chebyshev`.")
    radius: float = Field(0.5, ge=0, description="`beyond` is the share farther than this.")

    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        shape = (batch.trials, batch.d)
        queries = (
            np.zeros(shape) if self.query == "origin" else centered_cube(batch.rng("test"), shape)
        )
        for ks, distances, redone in self.neighbors(batch, centered_cube, queries, self.metric):
            kth = distances.T[ks - 1]
            yield {
                "distance": Moments.of(kth),
                "beyond": Moments.of_share((kth > self.radius).sum(axis=1), batch.trials),
                "redone": batch.tally(redone, len(ks)),
            }

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        farthest = diagonal(known["d"], self.metric) * (1 if self.query == "origin" else 2)
        beyond = measured["beyond"]
        return {
            "distance": of_size(measured["distance"], known["distance"]).within(0, farthest),
            "beyond": of_share(beyond.mean, beyond.mean_se, beyond.trials),
        }
