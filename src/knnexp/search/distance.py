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

from knnexp.search.compiled import step
from knnexp.search.instructions import INT32, INT64, Writer, instruction
from knnexp.search.lanes import DOUBLES, LANES, Lanes, first_mask, spread

METRICS = ("euclidean", "manhattan", "chebyshev")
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
def reach_of(distance: float, metric: int) -> float:
    """A total that no point at this distance, or nearer, exceeds."""
    return distance * TIE * distance if metric == EUCLIDEAN else distance


def _load_columns(w: Writer, array: Any, offset: Any, flags: Any) -> Any:
    """Up to eight float64, float32 or uint8 numbers as float64. Zeros fill the other lanes."""
    kind = ir.VectorType(array.type.pointee, LANES)
    name = f"llvm.masked.load.v8{kind.element.intrinsic_name}.p0"
    numbers = w.llvm(name, kind, w.address(array, offset, kind), INT32(1), flags, kind(None))
    widen = w.uitofp if isinstance(kind.element, ir.IntType) else w.fpext
    return numbers if kind == DOUBLES else widen(numbers, DOUBLES)


@instruction(types.UniTuple(Lanes, LANES))
def _gaps(w: Writer, train: Any, queries: Any, pairs: Any, column: Any, count: Any) -> Any:
    """Subtract eight pairs of points in eight columns. Return a column's gaps in each vector."""
    flags = w.flags(first_mask(w, count), LANES)

    def point(array: Any, place: int) -> Any:
        return _load_columns(w, array, w.add(w.read(pairs, INT64(place), INT64), column), flags)

    gaps = [w.fsub(point(train, lane), point(queries, LANES + lane)) for lane in range(LANES)]
    for size in (1, 2, 4):  # Transpose, by swapping the off-diagonal blocks of each size.
        upper = [lane - size + LANES if lane & size else lane for lane in range(LANES)]
        lower = [lane + size for lane in upper]
        gaps = [
            w.pick(gaps[i & ~size], gaps[i | size], lower if i & size else upper)
            for i in range(LANES)
        ]
    return cgutils.pack_array(w.builder, gaps)


@step
def pair_totals(train: np.ndarray, queries: np.ndarray, pairs: np.ndarray, metric: int) -> Any:
    """The totals of eight pairs. `pairs` (2, 8) has the offsets of their rows and their queries."""
    total, d = spread(0.0), queries.shape[1]
    for column in range(0, d, LANES):
        for gap in _gaps(train, queries, pairs, column, d - column):
            total = add_gap(total, gap, metric)
    return total
