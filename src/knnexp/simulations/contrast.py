"""How much farther the farthest of n points is than the nearest, seen from one more point."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from knnexp.basics.errors import KnnexpError
from knnexp.grid.batch import Batch, Measured
from knnexp.grid.fields import DrawnSizes, MetricName
from knnexp.grid.quantities import Quantity
from knnexp.grid.synthetic import Known
from knnexp.sampling.problem_study import ProblemStudy
from knnexp.search import paired_distances
from knnexp.search.metrics import as_metric
from knnexp.search.spot_check import require_same
from knnexp.uncertainty.intervals import Estimate, of_size
from knnexp.uncertainty.moments import Moments


class Contrast(ProblemStudy):
    subject = "Relative contrast, (farthest − nearest) / nearest, from a random point to n others"
    trial_noun = "sample"

    n: DrawnSizes = Field(description="Sizes of the training set.")
    metric: MetricName = "euclidean"

    def _moments(self, d: Any) -> Any:
        """The contrast's moments are finite below this order.

        The nearest point is within r with a chance like r to this power.
        """
        d = np.full_like(d, 2) if self.problem == "manifold" else d
        return (d - 1) / 2 if self.metric == "cosine" else d

    def admits(self, cell: dict[str, Any]) -> bool:
        return bool(self._moments(cell["d"]) > 1)

    def exclusion(self) -> str:
        return "an infinite mean contrast (1 dimension, or up to 3 under cosine)"

    def quantities(self) -> dict[str, Quantity]:
        return {"contrast": Quantity("Relative contrast", short="Contrast")}

    def batch_size(self, d: int) -> int:
        return min(64, -(-self.trials // 8))

    def measure(self, batch: Batch) -> Iterator[Measured]:
        problem = self.sampler()
        for n in self.n:
            points, picks = batch.rng("train"), batch.rng("test").integers(n + 1, size=batch.trials)
            contrasts, redone = np.empty(batch.trials), min(batch.points_to_redo(n), batch.trials)
            for trial, pick in enumerate(picks):
                x = problem(points, n + 1, batch.d)[0]
                distances = paired_distances(x, np.broadcast_to(x[pick], x.shape), self.metric)
                if trial < redone:
                    require_same(
                        "a distance", distances, as_metric(self.metric).between(x, x[pick])
                    )
                others = np.delete(distances, pick)
                if not (nearest := others.min()):
                    raise KnnexpError("two points are at distance 0, so the contrast is infinite.")
                contrasts[trial] = (others.max() - nearest) / nearest
                batch.advance(n)
            yield Measured({"n": n}, {"contrast": Moments.of(contrasts[None])}, redone)

    def estimates(self, measured: dict[str, Moments], known: Known) -> dict[str, Estimate]:
        contrast, order = measured["contrast"], self._moments(known["d"])
        # Where the skew is infinite, that of a sample grows with its size.
        skew = np.sqrt(contrast.trials) * np.select([order < 2, order < 3, order == 3], [2, 1, 0.3])
        return {"contrast": of_size(contrast, least_skew=skew)}

    def rows_per_trial(self) -> int:
        return sum(self.n)

    def trial_cost(self, d: int) -> tuple[float, float]:
        each = self.drawing_cost(d) + 2e-9 * d * as_metric(self.metric).effort
        return 6e-5 * len(self.n) + each * sum(self.n), self.n[-1] * (5 * d + 3)
