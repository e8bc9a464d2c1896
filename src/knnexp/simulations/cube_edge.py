"""The edge of the smallest cube at a corner of [0, 1]^d that holds K of n uniform points."""

from collections.abc import Iterator, Sequence

import numpy as np

from knnexp.distributions import UNIT_CUBE
from knnexp.samplers.auto import Sampling
from knnexp.samplers.one_query import OneQuery, kth_distance
from knnexp.study.batch import Batch, Measured
from knnexp.study.keys import Dimensions, NeighborCounts, Sizes, Trials
from knnexp.study.quantities import Quantity
from knnexp.study.simulation import About, Simulation, Variant
from knnexp.uncertainty.moments import Moments


class CubeEdge(Simulation):
    exact_values = "knnexp.simulations.exact:cube_edge"

    d: Dimensions
    trials: Trials = 1000
    n: Sizes
    K: NeighborCounts = (1,)
    sampling: Sampling = "auto"

    @classmethod
    def about(cls, variants: Sequence[Variant]) -> About:
        subject = "Edge of the smallest corner cube of [0, 1]ᵈ that holds K of n uniform points"
        return About(subject, {"edge": Quantity("Edge of the cube", most=1, short="Edge")})

    def sampler(self) -> OneQuery:
        # A point is in the cube when its largest coordinate is, which is Chebyshev's distance.
        return OneQuery(
            sampling=self.sampling, metric="chebyshev", trials=self.trials, distribution=UNIT_CUBE
        )

    def measure(self, batch: Batch) -> Iterator[Measured]:
        corner = np.zeros((batch.trials, batch.d))
        for n, ks, edges, redone in self.sampler().summaries(batch, corner, kth_distance):
            yield Measured({"n": n, "K": ks}, {"edge": Moments.of(edges)}, redone)
