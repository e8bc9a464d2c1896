"""The edge of the smallest cube at a corner of [0, 1]^d that holds K of n uniform points."""

from collections.abc import Iterator

import numpy as np

from knnexp.problems import unit_cube
from knnexp.simulations.intervals import Estimate, of_size
from knnexp.simulations.moments import Moments
from knnexp.simulations.one_query import OneQueryStudy
from knnexp.simulations.synthetic import Batch, Known


class CubeEdge(OneQueryStudy):
    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        # A point is in the cube when its largest coordinate is: a Chebyshev distance.
        corner = np.zeros((batch.trials, batch.d))
        for ks, edges, redone in self.neighbors(batch, unit_cube, corner, "chebyshev"):
            yield {"edge": Moments.of(edges.T[ks - 1]), "redone": batch.tally(redone, len(ks))}

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        return {"edge": of_size(measured["edge"], known["edge"]).within(0, 1)}
