"""The one definition of distance, which every method uses.

A *total* is the float64 sum, over the columns in order, of the squared gaps (Euclidean) or of the
gaps (Manhattan), or else the largest gap (Chebyshev). Only a Euclidean total needs a square root.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from knnexp.search.compiled import inlined_step, step
from knnexp.search.fast.instructions import INT64, Writer, instruction
from knnexp.search.fast.lanes import LANES, Lanes, read_first, spread, square_roots

EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)

# Totals that differ by less than this factor may share a square root, and then they tie.
TIE = 1 + 2.0**-48


@instruction(Lanes)
def _larger_or_nan(w: Writer, a: Any, b: Any) -> Any:
    """Read as integers, floats without a sign keep their order, and NaN comes last."""
    integers = ir.VectorType(INT64, LANES)
    return w.select(w.icmp_signed(">", w.bitcast(a, integers), w.bitcast(b, integers)), a, b)


@step
def add_gap(total: Any, gap: Any, metric: int) -> Any:
    """Add one column's gaps to eight totals."""
    if metric == EUCLIDEAN:
        return total + gap * gap
    if metric == MANHATTAN:
        return total + abs(gap)
    return _larger_or_nan(total, abs(gap))


@step
def distance_of(total: float, metric: int) -> float:
    return math.sqrt(total) if metric == EUCLIDEAN else total


@step
def distances_of(totals: Any, metric: int) -> Any:
    return square_roots(totals) if metric == EUCLIDEAN else totals


@step
def reach_of(distance: float, metric: int) -> float:
    """A total that no point at this distance, or nearer, exceeds."""
    return distance * TIE * distance if metric == EUCLIDEAN else distance


@instruction(types.UniTuple(Lanes, LANES))
def _gaps(w: Writer, train: Any, queries: Any, pairs: Any, column: Any, count: Any) -> Any:
    """Subtract eight pairs of points in eight columns. Return a column's gaps in each vector."""

    def point(array: Any, place: int) -> Any:
        return read_first(w, array, w.add(w.read(pairs, INT64(place), INT64), column), count)

    gaps = [w.fsub(point(train, lane), point(queries, LANES + lane)) for lane in range(LANES)]
    for size in (1, 2, 4):  # Transpose, by swapping the off-diagonal blocks of each size.
        upper = [lane - size + LANES if lane & size else lane for lane in range(LANES)]
        lower = [lane + size for lane in upper]
        gaps = [
            w.pick(gaps[i & ~size], gaps[i | size], lower if i & size else upper)
            for i in range(LANES)
        ]
    return cgutils.pack_array(w.builder, gaps)


@inlined_step
def pair_totals(
    train: np.ndarray, queries: np.ndarray, pairs: np.ndarray, d: int, metric: int
) -> Any:
    """The totals of eight pairs. `pairs` (2, 8) has the offsets of their rows and their queries."""
    total = spread(0.0)
    if d <= 2:  # The compiler then leaves out most of the transposing.
        gaps = _gaps(train, queries, pairs, 0, d)
        return add_gap(add_gap(total, gaps[0], metric), gaps[1], metric)
    for column in range(0, d, LANES):
        for gap in _gaps(train, queries, pairs, column, d - column):
            total = add_gap(total, gap, metric)
    return total
