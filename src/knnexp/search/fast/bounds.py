"""For cosine and lP, a cheaper metric that ranks the rows first. docs/search.md has the proofs."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from knnexp.search.arguments import frozen
from knnexp.search.fast.cosine import Angle
from knnexp.search.fast.directions import chord_error, unit_vectors
from knnexp.search.fast.distance import CHEBYSHEV, DROPPED_BITS, EUCLIDEAN, Floors
from knnexp.search.metrics import TINY

MARGIN = 1 + 2.0**-20  # Far more than the rounding of an lP distance.


class Bound(NamedTuple):
    """A search to run in place of the true one."""

    rows: np.ndarray
    metric: Any
    # For a true distance, the most that a row so near can have under this metric.
    # None if this search is the true one.
    reach: Callable[[np.ndarray], np.ndarray] | None = None
    looseness: float = 0
    place: Callable[[np.ndarray], np.ndarray] = np.asarray  # Puts queries among these rows.

    def extra_rows(self, k: int) -> int:
        """Roughly, how many rows besides the k nearest are within their reach."""
        return int(self.looseness * (k + 8) * math.log(2 + len(self.rows) / k))


def bound_for(rows: np.ndarray, queries: np.ndarray, metric: Any) -> Bound:
    d = rows.shape[1]
    if isinstance(metric, int):
        return Bound(rows, metric)
    if isinstance(metric, Angle):
        return Bound(
            _units(rows), EUCLIDEAN, lambda far: np.sqrt(2 * far) + chord_error(d), place=_units
        )
    p = metric.power[0]
    if _fits_table(p, rows, queries):
        return Bound(rows, _floors(p), lambda far: _widened(far) ** p, d**0.5 / 250)
    return Bound(rows, CHEBYSHEV, _widened, d / p / 4)


def _units(points: np.ndarray) -> np.ndarray:
    return unit_vectors(points)[0]


def _widened(distances: np.ndarray) -> np.ndarray:
    return distances * MARGIN + 4 * TINY


def _fits_table(p: float, rows: np.ndarray, queries: np.ndarray) -> bool:
    """Whether gaps near the usual size have powers in range. A wrong guess costs only time."""
    with np.errstate(all="ignore"):
        gaps = np.sort(abs(rows[:: len(rows) // 8 + 1] - queries[0]).max(axis=1))
    return p * (abs(math.frexp(gaps[len(gaps) // 2])[1]) + 8) < 850


@lru_cache(maxsize=4)
def _floors(p: float) -> Floors:
    """The power of every float64 whose dropped bits are 0, in the order of their other bits."""
    steps = 2 ** (52 - DROPPED_BITS)
    with np.errstate(all="ignore"):
        powers = np.outer(2 ** (np.arange(-1023, 1025) * p), (1 + np.arange(steps) / steps) ** p)
    np.minimum(powers, 2.0**900, out=powers)  # No sum overflows,
    powers[powers < 2.0**-900] = 0  # nothing was rounded up from underflow,
    powers[0], powers[-1] = 0, np.inf  # and a gap that is not finite still shows.
    return Floors(frozen(powers.ravel()))
