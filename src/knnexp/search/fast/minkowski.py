"""lP distances of eight pairs, with the bits of `Minkowski.between`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from knnexp.search.compiled import inlined_step, step
from knnexp.search.fast.distance import gaps_of
from knnexp.search.fast.instructions import Writer, instruction
from knnexp.search.fast.lanes import (
    BITS,
    DOUBLES,
    LANES,
    Lanes,
    larger,
    rounded,
    smaller,
    spread,
    square_roots,
    where,
)
from knnexp.search.metrics import HUGE, SMALLEST_TOTAL, TINY
from knnexp.search.power import EXP_SERIES, LN2, LOG_SERIES, is_product

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_WHOLE = 1.5 * 2.0**52  # Added to a whole number, this puts it in the lowest bits.


class Exponents(NamedTuple):
    """P and 1/P, each with its count of halves if the power is a product, and otherwise 0."""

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
    lift = where(x > spread(1e-300), zero, spread(64.0))  # Out of the subnormal numbers.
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
    while True:  # Again only if a total is out of range.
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
