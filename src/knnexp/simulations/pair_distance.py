"""The distance between two uniform points of [0, 1]^d."""

import math
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import Field

from knnexp.problems import diagonal, unit_cube
from knnexp.simulations.intervals import Estimate, of_size, of_variance
from knnexp.simulations.moments import Moments
from knnexp.simulations.spot_check import require_same
from knnexp.simulations.synthetic import Batch, Known, SyntheticStudy
from knnexp.studies.fields import Metric, Trials

BINS = 40


class PairDistance(SyntheticStudy):
    axes: ClassVar[tuple[str, ...]] = ("d", "seed")
    tallies: ClassVar[tuple[str, ...]] = tuple(f"bin_{i}" for i in range(BINS))

    trials: Trials = Field(10_000, description="Pairs of points for each seed.")
    metric: Metric = Field("euclidean", description="`euclidean`, `manhattan` or `chebyshev`.")

    def batch_size(self, d: int) -> int:
        return min(2**16, 2**22 // d)

    def histogram_range(self, d: int) -> tuple[float, float]:
        """About five SDs each way, fixed in advance so that the seeds' histograms add up."""
        center, reach, longest = {
            "euclidean": (math.sqrt(d / 6), 1.25, math.sqrt(d)),
            "manhattan": (d / 3, 1.25 * math.sqrt(d), d),
            "chebyshev": (1, 4 / math.sqrt(d), 1),
        }[self.metric]
        return max(center - reach, 0.0), float(min(center + reach, longest))

    def measure(self, batch: Batch) -> Iterator[dict[str, Moments]]:
        # Only a job that simulates pays for numba.
        from knnexp.search import paired_distances
        from knnexp.search.plain import plain_distances

        rng, step = batch.rng("pairs"), max(1, 2**16 // batch.d)
        distances, redone = np.empty(batch.trials), min(batch.points_to_redo(1), step, batch.trials)
        for start in range(0, batch.trials, step):
            first, second = unit_cube(rng, (2, min(step, batch.trials - start), batch.d))
            distances[start : start + step] = paired_distances(first, second, self.metric)
            if start == 0:
                plain = plain_distances(first[:redone], second[:redone], self.metric)
                require_same("a distance", distances[:redone], plain)
        batch.advance(batch.trials)

        low, high = self.histogram_range(batch.d)
        bins = ((distances - low) * (BINS / (high - low))).astype(np.intp).clip(0, BINS - 1)
        shares = np.array(Moments.of_share(np.bincount(bins, minlength=BINS), batch.trials))
        histogram = {name: Moments(*shares[:, i : i + 1]) for i, name in enumerate(self.tallies)}
        yield {
            "distance": Moments.of(distances[None]),
            "redone": batch.tally(redone, 1),
            **histogram,
        }

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        distance, longest = measured["distance"], diagonal(known["d"], self.metric)
        variance = of_variance(distance)
        spread, low, high = np.sqrt([variance.value, variance.low, variance.high])
        return {
            "distance": of_size(distance, known["distance"]).within(0, longest),
            "spread": Estimate(spread, variance.se / (2 * spread), low, high).within(
                0, longest / 2
            ),
        }
