"""Searching under cosine and lP, whose distances are slow to compute.

A cheaper metric, the *bound*, ranks the rows first. Only the first rows of that ranking are then
measured exactly. docs/search.md proves that no neighbour is missed.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from knnexp.search.arguments import frozen
from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.direct import merge_pairs
from knnexp.search.fast.distance import CHEBYSHEV, DROPPED_BITS, EUCLIDEAN, Angle, Floors
from knnexp.search.fast.lanes import LANES, lane_sum, load_first, spread
from knnexp.search.fast.shortlist import NO_ROW
from knnexp.search.metrics import SAFE, TINY
from knnexp.search.plain import Best, no_neighbors

MARGIN = 1 + 2.0**-20  # Far more than the rounding of an lP distance.
CANDIDATES = 2**18  # A thread holds at most this many, unless one query needs more.


class Bound(NamedTuple):
    """The rows and the cheaper metric by which they are ranked."""

    rows: np.ndarray
    metric: Any
    # Turns a true distance into the largest value that a row so near can have under this metric.
    # None if this metric is the true one.
    reach: Callable[[np.ndarray], np.ndarray] | None = None
    looseness: float = 0
    place: Callable[[np.ndarray], np.ndarray] = np.asarray  # Converts queries as the rows were.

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
    """Whether the table covers the powers of typical gaps. A wrong guess costs only time."""
    with np.errstate(all="ignore"):
        gaps = np.sort(abs(rows[:: len(rows) // 8 + 1] - queries[0]).max(axis=1))
    return p * (abs(math.frexp(gaps[len(gaps) // 2])[1]) + 8) < 850


@lru_cache(maxsize=4)
def _floors(p: float) -> Floors:
    """The table of the p-th powers of all rounded gaps. A gap's leading bits are its index."""
    steps = 2 ** (52 - DROPPED_BITS)
    with np.errstate(all="ignore"):
        powers = np.outer(2 ** (np.arange(-1023, 1025) * p), (1 + np.arange(steps) / steps) ** p)
    np.minimum(powers, 2.0**900, out=powers)  # No sum overflows,
    powers[powers < 2.0**-900] = 0  # nothing was rounded up from underflow,
    powers[0], powers[-1] = 0, np.inf  # and a gap that is not finite still shows.
    return Floors(frozen(powers.ravel()))


def chord_error(d: int) -> float:
    """Unit vectors are √(2 (1 - cos)) apart. This is the largest rounding error in that."""
    return (d + 8) * 2.0**-46


def unit_vectors(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the points scaled to length 1, and the numbers of the zero rows, which stay zero."""
    units, odd = np.empty(points.shape), np.empty(len(points), np.int64)
    odd = odd[: _divide(points, units, odd)]
    if len(odd):
        with np.errstate(all="ignore"):
            rows = points[odd].astype(np.float64, copy=False)
            rows /= abs(rows).max(axis=1, keepdims=True, initial=TINY)
            units[odd] = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1)
        odd = odd[~rows.any(axis=1)]
    return frozen(units), odd


@lean_kernel
def _divide(points: np.ndarray, units: np.ndarray, odd: np.ndarray) -> int:
    """Divide each row by its length. List and count those whose length is out of range."""
    (n, d), count = points.shape, 0
    for row in range(n):
        squares = spread(0.0)
        for j in range(0, d, LANES):
            x = load_first(points, row * d + j, d - j)
            squares = squares + x * x
        total = lane_sum(squares)
        if not 1 / SAFE < total < SAFE:
            odd[count], count = row, count + 1
        scale = 1 / math.sqrt(total)
        for j in range(d):
            units[at(row), at(j)] = points[at(row), at(j)] * scale
    return count


def search_by_bound(
    search: Callable[[np.ndarray, Best], object], bound: Bound, job: Any, start: int, stop: int
) -> None:
    """Search for the queries from start to stop. `search(queries, best)` ranks by the bound.

    A query gets a longer ranking until the bound rules out all the rows that were not measured.
    """
    part, first_row, queries, metric, (distances, rows) = job
    if bound.reach is None:
        search(queries[start:stop], (distances[start:stop], rows[start:stop]))
        return
    reach, k = np.errstate(all="ignore")(bound.reach), rows.shape[1]
    waiting, done, wanted = np.arange(start, stop), 0, k + 1 + bound.extra_rows(k)
    while len(waiting) and done < len(part):
        wanted = min(wanted, len(part))
        step, unsure = max(1, CANDIDATES // wanted), []
        for asked in (waiting[first : first + step] for first in range(0, len(waiting), step)):
            floors, ranked = found = no_neighbors(len(asked), wanted)
            floors[:] = reach(distances[asked, -1:])  # Rows beyond this are not ranked.
            search(bound.place(frozen(queries.take(asked, axis=0))), found)
            pairs = np.empty((ranked.size, 2), np.int32)
            count = _list_pairs(ranked, done, asked, first_row, pairs)
            merge_pairs(part, first_row, queries, pairs[:count], metric, (distances, rows))
            full = ranked[:, -1] != NO_ROW
            unsure.append(asked[full & (floors[:, -1] <= reach(distances[asked, -1]))])
        # A longer ranking begins with the same rows, which need no second measuring.
        waiting, done, wanted = np.concatenate(unsure), wanted, 8 * wanted


@lean_kernel
def _list_pairs(
    ranked: np.ndarray, done: int, asked: np.ndarray, first_row: int, pairs: np.ndarray
) -> int:
    count = 0
    for i in range(len(ranked)):
        for row in ranked[i, done:]:
            pairs[at(count), 0], pairs[at(count), 1] = row - first_row, asked[i]
            count += row != NO_ROW
    return count
