"""Points rounded to an int16 grid. docs/search.md proves how little that can change a distance."""

import math
from typing import Any, NamedTuple

import numpy as np

from knnexp.search.arguments import frozen
from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.cosine import Angle
from knnexp.search.fast.directions import chord_error, unit_vectors
from knnexp.search.fast.distance import CHEBYSHEV, EUCLIDEAN, MANHATTAN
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
from knnexp.search.fast.tile import TILE


class Grid(NamedTuple):
    """A point x gets the code round((x - centre) * scale), once it is pulled inside the radius."""

    centre: np.ndarray
    scale: float
    radius: float
    slack: float  # The most, in steps of the grid, that rounding two points changes their distance.
    metric: int
    of_directions: bool  # For cosine, x is first divided by its length.


class Coded(NamedTuple):
    """Points on a grid. Zeros fill up the last tile or panel, and the last pair of columns."""

    codes: np.ndarray
    sizes: np.ndarray  # A point's own term in its totals: the sum of its codes or of their squares.
    flags: np.ndarray  # 0, or NaN for a point that may seem nearer than it is.


def fit_grid(block: np.ndarray, queries: np.ndarray, metric: Any) -> Grid:
    """Lay a grid over the bulk of the points. A poor fit costs time and never accuracy."""
    d = block.shape[1]
    sample = np.concatenate([points[:: len(points) // 64 | 1] for points in (block, queries)])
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
        # Room for the points that the sample missed, but none for its outliers.
        extent = min((1.2 + 2 / d) * extents[-1], 4 * extents[len(extents) * 9 // 10] or np.inf)
    # Within these bounds no square overflows, and one that underflows is far below a step.
    extent = min(max(extent, 1e-140), 1e140) if extent > 0 else 1.0
    radius = float(min(16000, 2**29 // d) if metric == MANHATTAN else 16000)
    scale, diagonal = float(radius / extent), (math.sqrt(d), d, 1)[metric]
    slack = diagonal + 1.0 + (scale * chord_error(d) if of_directions else 0)
    return Grid(centre, scale, radius, slack, metric, of_directions)


def new_codes(points: np.ndarray, multiple: int = TILE) -> Coded:
    n, d = points.shape
    rows = n + -n % multiple
    coded = Coded(aligned((rows, d + d % 2), np.int16), np.empty(rows, np.int32), np.empty(rows))
    for part in coded:
        part[n:] = 0
    return coded


def encode(points: np.ndarray, grid: Grid, coded: Coded, start: int, stop: int) -> None:
    """Fill in the codes of the rows from start to stop."""
    if not grid.of_directions:
        _encode(points, grid, coded, start, stop)
        return
    step = 1 + 2**17 // points.shape[1]  # So few unit vectors stay in the cache.
    for first in range(start, stop, step):
        units, zeros = unit_vectors(points[first : min(first + step, stop)])
        _encode(units, grid, Coded(*(part[first:] for part in coded)), 0, len(units))
        coded.flags[first + zeros] = np.nan


@lean_kernel
def _encode(points: np.ndarray, grid: Grid, coded: Coded, start: int, stop: int) -> None:
    centre, scale, radius, metric = grid.centre, grid.scale, grid.radius, grid.metric
    d, columns = len(centre), coded.codes.shape[1]
    for row in range(start, stop):
        shrink, flag = 1.0, 0.0
        while True:  # A second time only if the point must be pulled in.
            extents = sizes = spread(0.0)
            for j in range(0, d, LANES):
                gap = load_first(points, row * d + j, d - j) - load_first(centre, j, d - j)
                # NaN lands on the edge too, where it is flagged.
                place = larger(spread(-radius), smaller(spread(radius), gap * spread(scale)))
                code = rounded(place * spread(shrink))
                store_codes(coded.codes, row * columns + j, code, columns - j)
                if metric == EUCLIDEAN:
                    extents, sizes = extents + place * place, sizes + code * code
                else:
                    extents, sizes = larger(extents, abs(place)), sizes + code
            squared = lane_sum(extents) if metric == EUCLIDEAN else largest(extents) ** 2
            if squared < radius * radius or math.isnan(flag):
                break
            flag, shrink = np.nan, radius / math.sqrt(squared)
        coded.sizes[at(row)] = 0 if metric == CHEBYSHEV else lane_sum(sizes)
        coded.flags[at(row)] = flag
