"""What "near" means. A new metric is an entry in METRICS, and serves every search and study."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from knnexp.basics.errors import KnnexpError


class Metric(ABC):
    @abstractmethod
    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """From each row of `a` (m, d) to the same row of `b`, or to the one point `b`."""

    @abstractmethod
    def diagonal(self, d: np.ndarray | int) -> np.ndarray | float:
        """No two points of [0, 1]^d are farther apart than this."""


@dataclass(frozen=True)
class Minkowski(Metric):
    """The p-th root of the sum of the gaps' p-th powers; for p = ∞, the largest gap."""

    p: float

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        gaps = abs(np.subtract(a, b, dtype=np.float64))
        if self.p == math.inf:
            return gaps.max(axis=1)
        # A running total adds the columns in order, as the tuned search does, so both tie alike.
        return np.cumsum(gaps**self.p, axis=1)[:, -1] ** (1 / self.p)

    def diagonal(self, d: np.ndarray | int) -> np.ndarray | float:
        return d ** (1 / self.p)


METRICS: dict[str, Metric] = {
    "euclidean": Minkowski(2),
    "manhattan": Minkowski(1),
    "chebyshev": Minkowski(math.inf),
}


def as_metric(metric: str | Metric) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str) or metric not in METRICS:
        raise KnnexpError(f"Unknown metric {metric!r}. Use one of: {', '.join(METRICS)}.")
    return METRICS[metric]
