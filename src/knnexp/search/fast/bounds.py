"""For cosine and lP, a cheaper metric that no distance goes below. docs/search.md has the proofs."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from knnexp.search.arguments import frozen, require_finite
from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.distance import CHEBYSHEV, DROPPED_BITS, EUCLIDEAN, Floors
from knnexp.search.fast.lanes import LANES, lane_sum, load_first, spread
from knnexp.search.fast.workers import Workers
from knnexp.search.metrics import SAFE, TINY, Metric, Minkowski

MARGIN = 1 + 2.0**-20  # Far more than the rounding of an lP distance.


class Bound(NamedTuple):
    """A search to run in place of the true one."""

    rows: np.ndarray
    queries: np.ndarray
    metric: Any
    # From a true distance, one under this metric that no row as near as that exceeds.
    reach: Callable[[np.ndarray], np.ndarray]
    looseness: float  # Roughly, the share of rows that it takes in beyond the true neighbours.


def bound_for(
    metric: Metric, block: np.ndarray, first_row: int, queries: np.ndarray, workers: Workers
) -> Bound:
    d = block.shape[1]
    if not isinstance(metric, Minkowski):
        # Between unit vectors, 1 - cos is half the squared Euclidean distance.
        units = _unit_vectors(block, first_row, workers), _unit_vectors(queries, 0, workers)
        return Bound(*units, EUCLIDEAN, lambda far: np.sqrt(2 * far) + (d + 8) * 2.0**-46, 0)
    p = float(metric.p)
    if not _fits_table(p, block, queries):
        return Bound(block, queries, CHEBYSHEV, lambda far: far * MARGIN + 4 * TINY, 2 * d / p)
    return Bound(
        block, queries, _floors(p), lambda far: (far * MARGIN + 4 * TINY) ** p, d**0.5 / 40
    )


def _fits_table(p: float, block: np.ndarray, queries: np.ndarray) -> bool:
    """Whether gaps near the usual size have powers in range. A wrong guess costs only time."""
    with np.errstate(all="ignore"):
        gaps = np.sort(abs(block[:: len(block) // 8 + 1] - queries[0]).max(axis=1))
    usual = gaps[len(gaps) // 2]
    return p * (abs(math.frexp(usual)[1]) + 8) < 850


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


def _unit_vectors(points: np.ndarray, first_row: int, workers: Workers) -> np.ndarray:
    """A zero vector stays zero, and so seems nearer than it is."""
    units, squares = np.empty(points.shape), np.empty(len(points))
    workers.share(lambda *rows: _divide(points, units, squares, *rows), len(points), points.size)
    odd = np.flatnonzero(~((squares > 1 / SAFE) & (squares < SAFE)))
    if len(odd):
        rows = points[odd].astype(np.float64, copy=False)
        require_finite(rows, "training set", first_row + odd)
        rows /= abs(rows).max(axis=1, keepdims=True, initial=TINY)
        units[odd] = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1)
    return frozen(units)


@lean_kernel
def _divide(
    points: np.ndarray, units: np.ndarray, squares: np.ndarray, start: int, stop: int
) -> None:
    """Divide the rows from start to stop by their lengths."""
    d = points.shape[1]
    for row in range(start, stop):
        total = spread(0.0)
        for j in range(0, d, LANES):
            x = load_first(points, row * d + j, d - j)
            total = total + x * x
        squares[at(row)] = lane_sum(total)
        scale = 1 / math.sqrt(squares[at(row)])
        for j in range(d):
            units[at(row), at(j)] = points[at(row), at(j)] * scale
