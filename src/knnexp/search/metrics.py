"""The distances between points. To add a metric to every search and study, add it to METRICS."""

import math
import re
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnexp.basics.errors import KnnexpError

SMALLEST_P = 0.001  # Below this, even the diagonal of the unit square overflows.
SMALLEST_TOTAL = 2.0**-900  # A smaller sum of powers may have lost digits to underflow.
TINY, HUGE = math.ulp(0), sys.float_info.max
# Cosine rescales a point by powers of two until its squared length is between 1/SAFE and SAFE.
SAFE, RESCALING, RESCALINGS = 2.0**200, 2.0**140, 7
NEARLY_PARALLEL = 0.99  # Above this cosine, 1 - cos would lose over two digits.
NOISE = 2.0**-102  # A squared sine up to d + 1 times this is rounding, and counts as 0.
LN2 = 0.6931471805599453
LONGEST_PRODUCT = 1024  # Higher powers are computed from the two series below.
# ln((1 + s) / (1 - s)) / s as a series in s², and exp(t) as a series in t.
LOG_SERIES = tuple(2 / i for i in range(1, 20, 2))
EXP_SERIES = tuple(1 / math.factorial(i) for i in range(14))


class Metric(ABC):
    @abstractmethod
    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """From each row of `a` (m, d) to the same row of `b`, or to the one point `b`."""

    @abstractmethod
    def diagonal(self, d: np.ndarray | int) -> np.ndarray | float:
        """No two points of [0, 1]^d are farther apart than this."""

    def require_in_range(self, d: int, distances: np.ndarray | float = 0.0) -> None:
        """Raise an error if distances in d columns could overflow, or if these ones have."""
        return


def _sum(terms: np.ndarray) -> np.ndarray:
    """Add the columns in order, as the tuned search does, so that both find the same ties.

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
    """Scale the points to a safe length. Also return squared lengths."""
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


def is_product(p: float) -> bool:
    """Whether x^p is a product of copies of x and √x. That is quick, and exact on integers."""
    return p <= LONGEST_PRODUCT and p % 0.5 == 0


def power(x: np.ndarray, p: float) -> np.ndarray:
    """x to the power p, for x >= 0 and p > 0, with the same bits on every CPU.

    The `pow` of NumPy rounds differently on different CPUs, which would change the ties.
    """
    if is_product(p):
        product = np.sqrt(x) if p % 1 else None
        for bit in range(int(p).bit_length()):
            x = x * x if bit else x
            if int(p) >> bit & 1:
                product = x if product is None else product * x
        return np.asarray(product)
    fraction, exponent = np.frexp(x)
    low = fraction < math.sqrt(0.5)  # The series is shortest for a fraction near 1.
    fraction, exponent = fraction + low * fraction, exponent - low
    s = (fraction - 1) / (fraction + 1)
    log2 = np.clip((exponent + s * _series(LOG_SERIES, s * s) * (1 / LN2)) * p, -1100, 1100)
    whole = np.rint(log2)
    result = np.ldexp(_series(EXP_SERIES, (log2 - whole) * LN2), whole.astype(np.int32))
    return np.where((x > 0) & (x < np.inf), result, x)


def _series(terms: Any, x: np.ndarray) -> np.ndarray:
    """Estrin's scheme: join the terms in pairs, which leaves half as many of a series in x²."""
    while len(terms) > 2:
        pairs = [terms[i : i + 2] for i in range(0, len(terms), 2)]
        terms, x = [pair[0] + pair[1] * x if pair[1:] else pair[0] for pair in pairs], x * x
    return terms[0] + terms[1] * x
