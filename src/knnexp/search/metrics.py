"""What "near" means. A new metric is an entry in METRICS, and serves every search and study."""

import math
import re
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.search.power import power

SMALLEST_P = 0.001  # Below this, even the diagonal of the unit square overflows.
SMALLEST_TOTAL = 2.0**-900  # A smaller sum of powers may have lost digits to underflow.
TINY, HUGE = math.ulp(0), sys.float_info.max
# Under cosine, a point is rescaled in exact steps until its squared length is within SAFE^±1.
SAFE, RESCALING, RESCALINGS = 2.0**200, 2.0**140, 7
NEARLY_PARALLEL = 0.99  # Above this cosine, 1 - cos would lose over two digits.
NOISE = 2.0**-102  # A squared sine up to d + 1 times this is rounding, and counts as 0.


class Metric(ABC):
    @abstractmethod
    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """From each row of `a` (m, d) to the same row of `b`, or to the one point `b`."""

    @abstractmethod
    def diagonal(self, d: np.ndarray | int) -> np.ndarray | float:
        """No two points of [0, 1]^d are farther apart than this."""

    def require_in_range(self, d: int, distances: np.ndarray | float = 0.0) -> None:
        """Refuse d columns, or the distances found in them, if overflow would decide the order."""
        return


def _sum(terms: np.ndarray) -> np.ndarray:
    """Add the columns in order, as the tuned search does, so that both tie alike.

    NumPy's sum keeps to that order on any axis but the one that is contiguous in memory.
    """
    return np.asfortranarray(terms).sum(axis=1) if len(terms) > 8 else terms.cumsum(axis=1)[:, -1]


@dataclass(frozen=True)
class Minkowski(Metric):
    """The p-th root of the sum of the gaps' p-th powers; for p = ∞, the largest gap."""

    p: float

    def __post_init__(self) -> None:
        if not self.p >= SMALLEST_P:
            raise KnnexpError(
                f"The metric lP needs a P of at least {SMALLEST_P}, not {self.p:g}. "
                "Use one such as l0.5 or l3."
            )

    @property
    def is_classic(self) -> bool:
        """Manhattan, Euclidean and Chebyshev overflow and underflow just as they do in SciPy."""
        return self.p in (1, 2, math.inf)

    @np.errstate(all="ignore")
    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        gaps = abs(np.subtract(a, b, dtype=np.float64, order="F"))
        if self.p == math.inf:
            return gaps.max(axis=1)
        totals, units = _sum(power(gaps, self.p)), np.ones(len(gaps))
        if not self.is_classic and (lost := (totals < SMALLEST_TOTAL) | (totals > HUGE)).any():
            # In units of the largest gap, the total lies between 1 and d.
            units[lost] = gaps[lost].max(axis=1).clip(TINY, HUGE)
            totals[lost] = _sum(power(gaps[lost] / units[lost, None], self.p))
        return units * power(totals, 1 / self.p)

    def diagonal(self, d: np.ndarray | int) -> np.ndarray | float:
        self.require_in_range(int(np.max(d, initial=1)))
        return d ** (1 / self.p)

    def require_in_range(self, d: int, distances: np.ndarray | float = 0.0) -> None:
        if (least := math.log2(d) / 1023) > self.p:
            raise KnnexpError(
                f"In {d:,} columns, l{self.p:g} distances pass 1e308, the largest float64. "
                f"Use a P of at least {math.ceil(least * 1e4) / 1e4:g}."
            )
        if not self.is_classic and np.isinf(distances).any():
            raise KnnexpError(
                f"An l{self.p:g} distance passes 1e308, the largest float64. "
                "Scale the points down, or raise P."
            )


@dataclass(frozen=True)
class Cosine(Metric):
    """1 - cos of the angle between two points, from 0 to 2.

    A zero vector is at distance 1 from every point, itself included, as in scikit-learn.
    """

    @np.errstate(all="ignore")
    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        a, aa, b, bb = *_rescaled(a), *_rescaled(np.atleast_2d(b))
        ab = _sum(a * b)
        # On small integers each ratio is rounded just once, so equal angles tie.
        cos = np.copysign(np.sqrt(ab * ab / np.maximum(aa * bb, TINY)).clip(max=1), ab)
        if not (near := abs(cos) > NEARLY_PARALLEL).any():
            return 1 - cos
        across = a * bb[:, None] - b * ab[:, None]  # The part of a at right angles to b, times bb.
        sin_squared = _sum(across * across) / (aa * bb * bb)
        small = np.where(sin_squared > (a.shape[1] + 1) * NOISE, sin_squared / (1 + abs(cos)), 0)
        return np.where(near, np.where(cos > 0, small, 2 - small), 1 - cos)

    def diagonal(self, d: np.ndarray | int) -> np.ndarray | float:
        return 1.0 + 0 * d


def _rescaled(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points in the same directions whose products are in range, and their squared lengths."""
    points, scales = np.asarray(points, np.float64), np.ones(len(points))
    squares = _sum(points * points)
    for _ in range(RESCALINGS):
        short, long = squares < 1 / SAFE, squares > SAFE
        if not (odd := short | long).any():
            break
        scales[short] *= RESCALING
        scales[long] /= RESCALING
        squares[odd] = _sum(np.square(points[odd] * scales[odd, None]))
    return points * scales[:, None], squares


METRICS: dict[str, Metric] = {
    "euclidean": Minkowski(2),
    "manhattan": Minkowski(1),
    "chebyshev": Minkowski(math.inf),
    "cosine": Cosine(),
}
_LP = re.compile(r"l(inf|-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)", re.ASCII)


def as_metric(metric: str | Metric) -> Metric:
    """The metric with a name in METRICS, or with the name lP for a number P, such as l0.5."""
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str):
        if metric in METRICS:
            return METRICS[metric]
        if match := _LP.fullmatch(metric):
            return Minkowski(float(match[1]))
    raise KnnexpError(
        f"Unknown metric {metric!r}. Use one of: {', '.join(METRICS)}; "
        "or a small l and a positive number, such as l0.5 or l3."
    )
