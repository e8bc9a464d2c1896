"""Rounding points to *codes* on an int16 grid, for the scan.

docs/search.md proves how little that can change a distance. Small integers even fit in bytes, and
the Euclidean scan then reads twice as many columns at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from knnexp.search.arguments import frozen, require_finite
from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.bounds import chord_error, unit_vectors
from knnexp.search.fast.distance import CHEBYSHEV, EUCLIDEAN, MANHATTAN, Angle
from knnexp.search.fast.lanes import (
    LANES,
    aligned,
    lane_sum,
    larger,
    largest,
    load_first,
    rounded,
    smaller,
    spread,
    store_codes,
)
from knnexp.search.fast.thread_pool import Workers
from knnexp.search.fast.tile import TILE
from knnexp.search.fast.time_model import coding_time

FEWEST_QUERIES = 64  # With fewer, packing into bytes takes more time than it saves.
LARGEST = 64  # The largest code in a byte: -2 times it must fit an int8.
RADIUS = 128.0  # The longest point in bytes: -2 times a dot product must fit an int16.


class Grid(NamedTuple):
    """A point x gets the code round((x - centre) * scale), once it is pulled inside the radius."""

    centre: np.ndarray
    scale: float
    radius: float
    slack: float  # Rounding changes a distance by at most this many steps of the grid.
    metric: int
    of_directions: bool  # For cosine, x is first divided by its length.
    is_exact: bool  # No point was rounded or pulled in, so the codes give exact distances.
    in_bytes: bool  # The scan reads two codes from each int16.


class Coded(NamedTuple):
    """Points on a grid. Zeros fill up the last tile or panel, and the last pair of columns."""

    codes: np.ndarray
    sizes: np.ndarray  # A point's own term in its totals: the sum of its codes or of their squares.
    flags: np.ndarray  # 0, or NaN for a point that may seem nearer than it is.


class CodedRows(NamedTuple):
    block: np.ndarray
    grid: Grid
    coded: Coded

    def only(self, rows: slice) -> CodedRows:
        coded = Coded(*(part[rows.start : rows.stop + TILE] for part in self.coded))
        return CodedRows(self.block[rows], self.grid, coded)


def code_rows(block: np.ndarray, first_row: int, grid: Grid, workers: Workers) -> CodedRows:
    """Put the block on the grid. `first_row` numbers the rows in an error message."""
    coded, exact = _new_codes(block, TILE), []

    def code(start: int, stop: int) -> None:
        exact.append(_encode_rows(block, grid, coded, start, stop))

    workers.share(code, len(block), coding_time(*block.shape))
    suspects = np.flatnonzero(np.isnan(coded.flags))
    for start in range(0, len(suspects), 4096):
        rows = suspects[start : start + 4096]
        require_finite(block[rows], "training set", first_row + rows)
    return CodedRows(block, grid._replace(is_exact=all(exact)), coded)


def code_queries(queries: np.ndarray, grid: Grid, spare: int) -> tuple[Grid, Coded]:
    """Code the queries, and add `spare` zero rows. The grid stays exact if they lie on it too."""
    coded = _new_codes(queries, spare)
    return grid._replace(is_exact=_encode_rows(queries, grid, coded, 0, len(queries))), coded


def share_outside(queries: np.ndarray, grid: Grid) -> float:
    """Roughly, the share of the queries that the grid does not reach."""
    sample = frozen(queries[:: len(queries) // 64 | 1])
    return np.count_nonzero(code_queries(sample, grid, 0)[1].flags) / len(sample)


def fit_grid(block: np.ndarray, queries: np.ndarray, metric: Any) -> Grid:
    """Choose a grid that covers most of the points. A poor one costs time, but not accuracy."""
    d = block.shape[1]
    sample = np.vstack(
        [points[:: len(points) // 64 | 1] for points in (block, queries)], dtype=float
    )
    if of_directions := isinstance(metric, Angle):
        sample, metric = unit_vectors(frozen(sample))[0].copy(), EUCLIDEAN
    few = np.sort(sample[:: len(sample) // 24 | 1], axis=0)
    centre = few[len(few) // 2]
    with np.errstate(all="ignore"):
        sample -= centre
        if metric == EUCLIDEAN:
            extents = np.sort(np.sqrt(np.einsum("ij,ij->i", sample, sample)))
        else:
            extents = np.sort(np.abs(sample).max(axis=1))
        # Leave room for points outside the sample, but do not stretch the grid for outliers.
        extent = min((1.2 + 2 / d) * extents[-1], 4 * extents[len(extents) * 9 // 10] or np.inf)
    # Within these bounds no square overflows, and one that underflows is far below a step.
    extent = min(max(extent, 1e-140), 1e140) if extent > 0 else 1.0
    radius = float(min(16000, 2**29 // d) if metric == MANHATTAN else 16000)
    scale, diagonal = float(radius / extent), (math.sqrt(d), d, 1)[metric]
    # If the scale is a power of two, data such as small integers need no rounding at all.
    binary = 2.0 ** math.floor(math.log2(scale) - 1)
    with np.errstate(all="ignore"):
        is_exact = not of_directions and bool((np.rint(few * binary) / binary == few).all())
    scale = binary if is_exact else scale
    slack = diagonal + 1.0 + (scale * chord_error(d) if of_directions else 0)
    return Grid(centre, scale, radius, slack, metric, of_directions, is_exact, False)


def _new_codes(points: np.ndarray, spare: int) -> Coded:
    n, d = points.shape
    rows = n + spare
    coded = Coded(aligned((rows, d + d % 2), np.int16), np.empty(rows, np.int32), np.empty(rows))
    for part in coded:
        part[n:] = 0
    return coded


def _encode_rows(points: np.ndarray, grid: Grid, coded: Coded, start: int, stop: int) -> bool:
    """Fill in the codes of the rows from start to stop. Say if the grid is exact for them."""
    if not grid.of_directions:
        return _encode(points, grid, coded, start, stop)
    step = 1 + 2**17 // points.shape[1]  # This many unit vectors fit in the CPU's cache.
    for first in range(start, stop, step):
        units, zeros = unit_vectors(points[first : min(first + step, stop)])
        _encode(units, grid, Coded(*(part[first:] for part in coded)), 0, len(units))
        coded.flags[first + zeros] = np.nan
    return False


@lean_kernel
def _encode(points: np.ndarray, grid: Grid, coded: Coded, start: int, stop: int) -> bool:
    centre, scale, radius, metric = grid.centre, grid.scale, grid.radius, grid.metric
    d, columns = len(centre), coded.codes.shape[1]
    is_exact, step, misses = grid.is_exact, spread(1 / scale), spread(0.0)
    for row in range(start, stop):
        shrink, flag = 1.0, 0.0
        while True:  # A second time only if the point must be pulled in.
            extents = sizes = spread(0.0)
            for j in range(0, d, LANES):
                x, middle = load_first(points, row * d + j, d - j), load_first(centre, j, d - j)
                gap = x - middle
                # NaN lands on the edge too, where it is flagged.
                place = larger(spread(-radius), smaller(spread(radius), gap * spread(scale)))
                code = rounded(place * spread(shrink))
                store_codes(coded.codes, row * columns + j, code, columns - j)
                if is_exact:
                    misses = larger(misses, abs(code * step + middle - x))
                if metric == EUCLIDEAN:
                    extents, sizes = extents + place * place, sizes + code * code
                else:
                    extents, sizes = larger(extents, abs(place)), sizes + code
            squared = lane_sum(extents) if metric == EUCLIDEAN else largest(extents) ** 2
            if squared < radius * radius or math.isnan(flag):
                break
            flag, shrink, is_exact = np.nan, radius / math.sqrt(squared), False
        coded.sizes[at(row)] = 0 if metric == CHEBYSHEV else lane_sum(sizes)
        coded.flags[at(row)] = flag
    return is_exact and largest(misses) == 0


def code_bytes(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, workers: Workers
) -> CodedRows | None:
    """The rows as bytes, or None unless they and these queries all fit them exactly."""
    (n, d), m = block.shape, len(queries)
    if metric != EUCLIDEAN or m < FEWEST_QUERIES:
        return None
    sample = frozen(block[:: n // 16 | 1])
    lowest = np.rint(float(sample.min()))
    grid = Grid(np.full(d, lowest), 1.0, RADIUS, 0.0, EUCLIDEAN, False, True, True)
    if not all(_fits(*code_queries(points, grid, 0)) for points in (sample, queries)):
        return None
    _, grid, coded = code_rows(block, first_row, grid, workers)
    if not _fits(grid, coded):
        return None
    return CodedRows(block, grid, coded._replace(codes=packed(coded.codes)))


def _fits(grid: Grid, coded: Coded) -> bool:
    return grid.is_exact and int(coded.codes.view(np.uint16).max()) <= LARGEST


def packed(codes: np.ndarray) -> np.ndarray:
    """Pack two codes into each int16. Zeros pad each row to a multiple of four codes."""
    n, d = codes.shape
    halves = np.zeros((n, d + -d % 4), np.int8)
    halves[:, :d] = codes
    return halves.view(np.int16)
