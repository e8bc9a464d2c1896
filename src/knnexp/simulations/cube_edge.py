"""The edge of the smallest cube at a corner of [0, 1]^d that holds K of n uniform points."""

from collections.abc import Iterator

import numpy as np

from knnexp.problems import unit_cube
from knnexp.simulations.moments import Moments
from knnexp.simulations.one_query import OneQueryStudy
from knnexp.simulations.synthetic import Batch


class CubeEdge(OneQueryStudy):
    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        # A point is in the cube when its largest coordinate is: a Chebyshev distance.
        corner = np.zeros((batch.trials, batch.d))
        for ks, edges in self.neighbors(batch, unit_cube, corner, "chebyshev"):
            yield {"edge": Moments.of(edges.T[ks - 1])}
