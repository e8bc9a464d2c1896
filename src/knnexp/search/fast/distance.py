"""The distances of eight pairs of points at once, with the same bits as `Metric.between`.

A *total* is the float64 sum, over the columns in order, of the squared gaps (Euclidean) or of the
gaps (Manhattan), or else the largest gap (Chebyshev). Only a Euclidean total needs a square root.
A kernel gets these three metrics as numbers. It gets any other as a named tuple, and that metric's
total is its distance.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from knnexp.search.compiled import inlined_step, step, step_by_metric
from knnexp.search.fast.lanes import (
    BITS,
    DOUBLES,
    INT64,
    LANES,
    Lanes,
    Writer,
    instruction,
    larger,
    read_first,
    rounded,
    smaller,
    spread,
    square_roots,
    where,
)
from knnexp.search.metrics import (
    EXP_SERIES,
    HUGE,
    LN2,
    LOG_SERIES,
    NEARLY_PARALLEL,
    NOISE,
    RESCALING,
    RESCALINGS,
    SAFE,
    SMALLEST_TOTAL,
    TINY,
    is_product,
)

EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)

# Totals that differ by less than this factor may share a square root, and then they tie.
TIE = 1 + 2.0**-48
DROPPED_BITS = 44  # `Floors` rounds a gap down to its exponent and the next eight bits.
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_WHOLE = 1.5 * 2.0**52  # Added to a whole number, this puts it in the lowest bits.


class Floors(NamedTuple):
    """A quick lower bound for lP: each gap is rounded down, and its power is read from a table."""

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
    """Compare the bits as integers. Floats of 0 or more keep their order, and NaN is largest."""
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
    """The *reach* of a distance: the largest total that a point so near can have."""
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
    return _transposed(w, list(map(w.fsub, rows, asked, strict=True)))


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


class Exponents(NamedTuple):
    """The lP metric: q = P and q = 1/P, each with 2q if `is_product(q)`, and otherwise with 0."""

    power: tuple[float, int]
    root: tuple[float, int]


def exponents(p: float) -> Exponents:
    return Exponents(*((float(q), int(2 * q) if is_product(q) else 0) for q in (p, 1 / p)))


@instruction(types.UniTuple(Lanes, 2))
def _split(w: Writer, x: Any) -> Any:
    """The fraction, from √½ to √2, and the exponent of numbers that are not subnormal."""
    bits, bias = w.bitcast(x, BITS), BITS([1023 << 52] * LANES)
    top = w.and_(w.sub(bits, BITS([_ROOT_HALF] * LANES)), BITS([-1 << 52] * LANES))
    whole = DOUBLES([_WHOLE] * LANES)
    biased = w.or_(w.lshr(w.add(top, bias), BITS([52] * LANES)), w.bitcast(whole, BITS))
    exponent = w.fsub(w.bitcast(biased, DOUBLES), DOUBLES([_WHOLE + 1023] * LANES))
    return cgutils.pack_array(w.builder, [w.bitcast(w.sub(bits, top), DOUBLES), exponent])


@instruction(Lanes)
def _two_to(w: Writer, whole: Any) -> Any:
    """For whole numbers from -1022 to 1023."""
    biased = w.bitcast(w.fadd(whole, DOUBLES([_WHOLE + 1023] * LANES)), BITS)
    return w.bitcast(w.shl(biased, BITS([52] * LANES)), DOUBLES)


@instruction(Lanes)
def _series(w: Writer, coefficients: Any, x: Any) -> Any:
    """Estrin's scheme, whose steps do not wait for each other as Horner's do."""
    terms = [w.spread(term, LANES) for term in cgutils.unpack_tuple(w.builder, coefficients)]
    while len(terms) > 1:
        joined = [w.fadd(terms[i - 1], w.fmul(terms[i], x)) for i in range(1, len(terms), 2)]
        terms, x = joined + terms[2 * len(joined) :], w.fmul(x, x)
    return terms[0]


@inlined_step
def _power(x: Any, exponent: tuple[float, int]) -> Any:
    p, halves = exponent
    zero, one = spread(0.0), spread(1.0)
    if halves:
        product = square_roots(x) if halves & 1 else one
        while halves > 1:
            halves >>= 1
            product, x = (product * x if halves & 1 else product), x * x
        return product
    lift = where(x > spread(1e-300), zero, spread(64.0))  # `_split` needs normal numbers.
    fraction, whole = _split(x * _two_to(lift))
    s = (fraction - one) / (fraction + one)
    log2 = (whole - lift + s * _series(LOG_SERIES, s * s) * spread(1 / LN2)) * spread(p)
    log2 = larger(smaller(log2, spread(1100.0)), spread(-1100.0))
    whole = rounded(log2)
    half = rounded(whole * spread(0.5))  # 2^whole itself may be out of range.
    result = _series(EXP_SERIES, (log2 - whole) * spread(LN2)) * _two_to(half)
    return where((x > zero) & (spread(np.inf) > x), result * _two_to(whole - half), x)


@step
def _root(totals: Any, metric: Exponents) -> Any:
    return _power(totals, metric.root)


def lp_distances(
    train: np.ndarray, queries: np.ndarray, pairs: np.ndarray, d: int, metric: Exponents
) -> Any:
    units, again = spread(1.0), False
    while True:  # If a total is out of range, repeat in units of the largest gap.
        totals, largest = spread(0.0), spread(TINY)
        for column in range(0, d, LANES):
            gaps = gaps_of(train, queries, pairs, column, d - column)
            for j in range(min(LANES, d - column)):
                gap = abs(gaps[j])
                largest = larger(largest, gap)
                totals = totals + _power(gap / units if again else gap, metric.power)
        lost = (spread(SMALLEST_TOTAL) > totals) | (totals > spread(HUGE))
        if again or not lost:
            return units * _root(totals, metric)
        units, again = where(lost, smaller(largest, spread(HUGE)), units), True


class Angle(NamedTuple):
    """The cosine metric, in the form that a kernel gets."""

    nearly_parallel: float = NEARLY_PARALLEL


def cosine_distances(
    train: np.ndarray, queries: np.ndarray, pairs: np.ndarray, d: int, metric: Angle
) -> Any:
    zero, one, safe, least = spread(0.0), spread(1.0), spread(SAFE), spread(1 / SAFE)
    up, down = spread(RESCALING), spread(1 / RESCALING)
    a_scale = b_scale = one
    for rescalings in range(RESCALINGS + 1):
        aa = ab = bb = zero
        for column in range(0, d, LANES):
            rows = columns_of(train, pairs, 0, column, d - column)
            asked = columns_of(queries, pairs, 1, column, d - column)
            for j in range(LANES):
                a, b = rows[j] * a_scale, asked[j] * b_scale
                aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
        odd = (least > smaller(aa, bb)) | (larger(aa, bb) > safe)
        if not odd or rescalings == RESCALINGS:
            break
        a_scale = a_scale * where(least > aa, up, where(aa > safe, down, one))
        b_scale = b_scale * where(least > bb, up, where(bb > safe, down, one))
    cos = smaller(square_roots(ab * ab / larger(aa * bb, spread(TINY))), one)
    cos = where(zero > ab, zero - cos, cos)
    near = abs(cos) > spread(metric.nearly_parallel)
    if not near:
        return one - cos
    total = zero
    for column in range(0, d, LANES):
        rows = columns_of(train, pairs, 0, column, d - column)
        asked = columns_of(queries, pairs, 1, column, d - column)
        for j in range(LANES):
            across = rows[j] * a_scale * bb - asked[j] * b_scale * ab
            total = total + across * across
    sin_squared = total / (aa * bb * bb)
    small = where(sin_squared > spread((d + 1) * NOISE), sin_squared / (one + abs(cos)), zero)
    return where(near, where(cos > zero, small, spread(2.0) - small), one - cos)


# pair_totals(train, queries, pairs, d, metric) gives the totals of eight pairs under any metric.
# `pairs` (2, 8) has the offsets of their rows in `train`, and of their queries in `queries`.
pair_totals = step_by_metric(
    {int: gap_totals, Floors: gap_totals, Exponents: lp_distances, Angle: cosine_distances},
    inlined=True,
)
