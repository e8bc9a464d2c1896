"""The distance between two uniform points of [0, 1]^d."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from knnexp.grid.batch import Batch, Measured
from knnexp.grid.expectations import Cell, Expectation, Theory, mean_of
from knnexp.grid.fields import MetricName, Trials
from knnexp.grid.quantities import Quantity
from knnexp.grid.synthetic import Known, SyntheticStudy
from knnexp.problems import unit_cube
from knnexp.search import paired_distances
from knnexp.search.metrics import as_metric
from knnexp.search.spot_check import require_same
from knnexp.uncertainty.intervals import Estimate, of_size, of_variance
from knnexp.uncertainty.moments import Moments

BINS = 40


class PairDistance(SyntheticStudy):
    subject = "Distance between two uniform points of [0, 1]ᵈ"
    trial_noun = "pair"
    bins = tuple(f"bin_{i}" for i in range(BINS))

    trials: Trials = Field(10_000, description="Pairs of points for each seed.")
    metric: MetricName = "euclidean"

    def quantities(self) -> dict[str, Quantity]:
        return {
            "distance": Quantity("Mean distance", short="Mean"),
            "spread": Quantity("SD of the distance", shown_in=()),
        }

    def batch_size(self, d: int) -> int:
        return min(2**16, 2**22 // d)

    def trial_cost(self, d: int) -> tuple[float, float]:
        return 6e-9 * (d + 12), 1e6

    def histogram_range(self, d: int) -> tuple[float, float]:
        """About five SDs each way, fixed in advance so that the seeds' histograms add up."""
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
        for start in range(0, batch.trials, step):
            first, second = unit_cube(rng, (2, min(step, batch.trials - start), batch.d))
            distances[start : start + step] = paired_distances(first, second, self.metric)
            if start == 0:
                plain = as_metric(self.metric).between(first[:redone], second[:redone])
                require_same("a distance", distances[:redone], plain)
        batch.advance(batch.trials)

        low, high = self.histogram_range(batch.d)
        bins = ((distances - low) * (BINS / (high - low))).astype(np.intp).clip(0, BINS - 1)
        shares = np.array(Moments.of_share(np.bincount(bins, minlength=BINS), batch.trials))
        histogram = {name: Moments(*shares[:, i : i + 1]) for i, name in enumerate(self.bins)}
        yield Measured({}, {"distance": Moments.of(distances[None]), **histogram}, redone)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        distance, longest = measured["distance"], as_metric(self.metric).diagonal(known["d"])
        variance = of_variance(distance)
        sd, low, high = np.sqrt(
            [distance.variance, np.minimum(variance.low, distance.variance), variance.high]
        )
        return {
            "distance": of_size(distance, known["distance"]).within(0, longest),
            "spread": Estimate(sd, variance.se / (2 * sd), low, high).within(0, longest / 2),
        }

    def exact(self, cell: Cell) -> Theory:
        from knnexp.theory.two_points import LARGEST_KURTOSIS, PAIR_LAWS

        low, high = self.histogram_range(cell["d"])
        bins: Theory = {"bins_from": low, "bin_width": (high - low) / BINS}
        if self.metric not in PAIR_LAWS:
            return bins
        law = PAIR_LAWS[self.metric](cell["d"])
        square = law.squared_about(law.mean, 0, LARGEST_KURTOSIS * law.variance**2)

        def gap(row: Cell) -> float:
            return row["spread"] ** 2 + (row["distance"] - law.mean) ** 2 - square.mean

        spread = Expectation(math.sqrt(law.variance), square, gap=gap)
        return {"distance": mean_of(law), "spread": spread, **bins}
