"""The one definition of distance, which every method uses.

A *total* is the float64 sum, over the columns in order, of the squared gaps (Euclidean) or of the
gaps (Manhattan), or else the largest gap (Chebyshev). Only a Euclidean total needs a square root.
Kernels know these metrics by numbers. Any other is a named tuple, and its total is its distance.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from knnexp.search.compiled import step, step_by_metric
from knnexp.search.fast.instructions import INT64, Writer, instruction
from knnexp.search.fast.lanes import BITS, DOUBLES, LANES, Lanes, read_first, spread, square_roots

EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)

# Totals that differ by less than this factor may share a square root, and then they tie.
TIE = 1 + 2.0**-48
DROPPED_BITS = 44  # Of a gap's 64. That leaves its exponent, and its next eight bits.


class Floors(NamedTuple):
    """A cheap total that lP's never goes below: each gap is rounded down, and looked up."""

    powers: np.ndarray


@instruction(Lanes)
def _looked_up(w: Writer, powers: Any, gaps: Any) -> Any:
    places = w.lshr(w.bitcast(gaps, BITS), BITS([DROPPED_BITS] * LANES))
    found = DOUBLES(None)
    for lane in map(INT64, range(LANES)):
        power = w.read(powers, w.extract_element(places, lane), DOUBLES.element)
        found = w.insert_element(found, power, lane)
    return found


@instruction(Lanes)
def _larger_or_nan(w: Writer, a: Any, b: Any) -> Any:
    """Read as integers, floats without a sign keep their order, and NaN comes last."""
    return w.select(w.icmp_signed(">", w.bitcast(a, BITS), w.bitcast(b, BITS)), a, b)


def _add_gap(total: Any, gap: Any, metric: int) -> Any:
    if metric == EUCLIDEAN:
        return total + gap * gap
    if metric == MANHATTAN:
        return total + abs(gap)
    return _larger_or_nan(total, abs(gap))


def _add_floor(total: Any, gap: Any, metric: Floors) -> Any:
    return total + _looked_up(metric.powers, abs(gap))


# Add one column's gaps to eight totals.
add_gap = step_by_metric({int: _add_gap, Floors: _add_floor})


@instruction(types.boolean)
def _is_squared(w: Writer, metric: Any) -> Any:
    is_number = metric.type == INT64
    return w.icmp_signed("==", metric, INT64(EUCLIDEAN)) if is_number else cgutils.false_bit


@step
def distance_of(total: float, metric: Any) -> float:
    return math.sqrt(total) if _is_squared(metric) else total


@step
def distances_of(totals: Any, metric: Any) -> Any:
    return square_roots(totals) if _is_squared(metric) else totals


@step
def reach_of(distance: float, metric: Any) -> float:
    """A total that no point at this distance, or nearer, exceeds."""
    return distance * TIE * distance if _is_squared(metric) else distance


def _eight_points(w: Writer, array: Any, pairs: Any, side: Any, column: Any, count: Any) -> Any:
    places = [w.add(w.mul(side, INT64(LANES)), INT64(lane)) for lane in range(LANES)]
    return [read_first(w, array, w.add(w.read(pairs, i, INT64), column), count) for i in places]


def _transposed(w: Writer, vectors: list[Any]) -> Any:
    for size in (1, 2, 4):  # Swap the off-diagonal blocks of each size.
        upper = [lane - size + LANES if lane & size else lane for lane in range(LANES)]
        lower = [lane + size for lane in upper]
        vectors = [
            w.pick(vectors[i & ~size], vectors[i | size], lower if i & size else upper)
            for i in range(LANES)
        ]
    return cgutils.pack_array(w.builder, vectors)


@instruction(types.UniTuple(Lanes, LANES))
def columns_of(w: Writer, array: Any, pairs: Any, side: Any, column: Any, count: Any) -> Any:
    """Eight columns of eight pairs' rows (side 0) or queries (side 1), a column in each vector."""
    return _transposed(w, _eight_points(w, array, pairs, side, column, count))


@instruction(types.UniTuple(Lanes, LANES))
def gaps_of(w: Writer, train: Any, queries: Any, pairs: Any, column: Any, count: Any) -> Any:
    """Subtract eight pairs of points in eight columns. Return a column's gaps in each vector."""
    rows = _eight_points(w, train, pairs, INT64(0), column, count)
    asked = _eight_points(w, queries, pairs, INT64(1), column, count)
    return _transposed(w, list(map(w.fsub, rows, asked)))


def gap_totals(
    train: np.ndarray, queries: np.ndarray, pairs: np.ndarray, d: int, metric: Any
) -> Any:
    total = spread(0.0)
    if d <= 2:  # The compiler then leaves out most of the transposing.
        gaps = gaps_of(train, queries, pairs, 0, d)
        return add_gap(add_gap(total, gaps[0], metric), gaps[1], metric)
    for column in range(0, d, LANES):
        for gap in gaps_of(train, queries, pairs, column, d - column):
            total = add_gap(total, gap, metric)
    return total
