"""The edge of the smallest cube at a corner of [0, 1]^d that holds K of n uniform points."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from knnexp.grid.batch import Batch, Measured
from knnexp.grid.expectations import Cell, Theory, mean_of
from knnexp.grid.quantities import Quantity
from knnexp.sampling.one_query import OneQueryStudy, kth_distance
from knnexp.uncertainty.moments import Moments


class CubeEdge(OneQueryStudy):
    subject = "Edge of the smallest corner cube of [0, 1]ᵈ that holds K of n uniform points"
    least = 0
    # A point is in the cube when its largest coordinate is.
    metric: ClassVar[str] = "chebyshev"  # type: ignore[misc]

    def quantities(self) -> dict[str, Quantity]:
        return {"edge": Quantity("Edge of the cube", most=1, short="Edge")}

    def measure(self, batch: Batch) -> Iterator[Measured]:
        corner = np.zeros((batch.trials, batch.d))
        for n, ks, edges, redone in self.summaries(batch, corner, kth_distance):
            yield Measured({"n": n, "K": ks}, {"edge": Moments.of(edges)}, redone)

    def exact(self, cell: Cell) -> Theory:
        from knnexp.theory.neighbor import cube_edge, edge_for_fraction

        return {
            "edge": mean_of(cube_edge(cell["d"], cell["n"], cell["K"])),
            "rule_of_thumb": edge_for_fraction(cell["K"] / cell["n"], cell["d"]),
        }
