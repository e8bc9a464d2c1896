"""The scan's inner loop, which compares a *tile* of 8 rows with a *panel* of 16 or 32 queries.

A 32-bit lane holds two int16 columns of one query. One instruction multiplies both by a row's
two columns and adds the products, in every lane at once: twice the work of a float32 instruction.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from knnexp.search.compiled import CPU_FEATURES
from knnexp.search.fast.distance import CHEBYSHEV, EUCLIDEAN, MANHATTAN
from knnexp.search.fast.lanes import INT16, INT32, INT64, Writer, instruction

WIDTH = 16 if "+avx512bw" in CPU_FEATURES else 8  # The queries in one register.
PANEL = 2 * WIDTH
TILE = 8
ROWS_AT_ONCE = WIDTH // 2  # As many as the registers hold.
BYTES = 3  # Used like a fourth metric: Euclidean on bytes, with four columns in a lane.
SUMS, PAIRS = ir.VectorType(INT32, WIDTH), ir.VectorType(INT16, 2 * WIDTH)


def _halves(w: Writer, pairs: Any, wider: ir.VectorType = SUMS) -> list[Any]:
    places = (list(range(i, 2 * wider.count, 2)) for i in (0, 1))
    return [w.sext(w.pick(pairs, pairs, half), wider) for half in places]


def _pair_products(w: Writer, a: Any, b: Any) -> Any:
    if "+avx512bw" in CPU_FEATURES:
        return w.llvm("llvm.x86.avx512.pmaddw.d.512", SUMS, a, b)
    if "+avx2" in CPU_FEATURES:
        return w.llvm("llvm.x86.avx2.pmadd.wd", SUMS, a, b)
    return w.add(*map(w.mul, _halves(w, a), _halves(w, b), strict=True))


def _byte_products(w: Writer, row: Any, queries: Any) -> Any:
    """Each int16 gets the sum of its two bytes' products. The row's bytes are under 128."""
    kind = ir.VectorType(ir.IntType(8), 4 * WIDTH)
    a, b = w.bitcast(row, kind), w.bitcast(queries, kind)
    if "+avx512bw" in CPU_FEATURES:
        return w.llvm("llvm.x86.avx512.pmaddubs.w.512", PAIRS, a, b)
    if "+avx2" in CPU_FEATURES:
        return w.llvm("llvm.x86.avx2.pmadd.ub.sw", PAIRS, a, b)
    return w.add(*map(w.mul, _halves(w, a, PAIRS), _halves(w, b, PAIRS), strict=True))


def _choose(w: Writer, better: str, a: Any, b: Any) -> Any:
    return w.select(w.icmp_signed(better, a, b), a, b)


def _add_pair(w: Writer, metric: int, total: Any, row: Any, queries: Any) -> Any:
    if metric == EUCLIDEAN:  # (x - q)² = x² + q² + x (-2q), and the panel holds -2q.
        return w.add(total, _pair_products(w, row, queries))
    if metric == BYTES:
        return w.bitcast(w.add(w.bitcast(total, PAIRS), _byte_products(w, row, queries)), SUMS)
    if metric == MANHATTAN:  # |x - q| = x + q - 2 min(x, q).
        minus_two = PAIRS([-2] * PAIRS.count)
        return w.add(total, _pair_products(w, _choose(w, "<", row, queries), minus_two))
    gap = w.sub(row, queries)
    gap = _choose(w, ">", gap, w.sub(PAIRS(None), gap))
    return w.bitcast(_choose(w, ">", gap, w.bitcast(total, PAIRS)), SUMS)


def _totals(
    w: Writer, metric: int, codes: Any, sizes: Any, first: Any, columns: Any, panel: Any
) -> list[Any]:
    """Two registers of totals for each row from `first` on."""
    rows = [w.add(first, INT64(row)) for row in range(ROWS_AT_ONCE)]
    starts = [w.gep(codes, [w.mul(row, columns)]) for row in rows]
    totals = [
        cgutils.alloca_once_value(w.builder, w.spread(w.read(sizes, row, INT32), WIDTH))
        for row in rows
        for _ in range(2)
    ]
    with cgutils.for_range_slice(w.builder, INT64(0), columns, INT64(2)) as (column, _):
        offset = w.mul(column, INT64(WIDTH))
        queries = [w.read(panel, w.add(offset, INT64(i * WIDTH)), PAIRS) for i in range(2)]
        for i, total in enumerate(totals):
            row = w.bitcast(w.spread(w.read(starts[i // 2], column, INT32), WIDTH), PAIRS)
            w.store(_add_pair(w, metric, w.load(total), row, queries[i % 2]), total)
    if metric == BYTES:  # Each lane holds two int16 sums. The row's size began in the lower one.
        return [w.add(*_halves(w, w.bitcast(w.load(t), PAIRS))) for t in totals]
    if metric == CHEBYSHEV:
        return [_choose(w, ">", *_halves(w, w.bitcast(w.load(t), PAIRS))) for t in totals]
    return [w.load(total) for total in totals]


@instruction(types.int64)
def compare_tile(
    w: Writer,
    metric: Any,
    codes: Any,
    sizes: Any,
    first: Any,
    columns: Any,
    panel: Any,
    limits: Any,
    tile: Any,
) -> Any:
    """Return the mask of the queries that have one of TILE rows within their limit.

    If there are any, `tile` (TILE, PANEL) gets the totals. Totals and limits both leave out the
    query's own size (see `Coded`).
    `codes` is (rows, columns) and `panel` (columns / 2, PANEL) holds int32 pairs.
    """
    hits = cgutils.alloca_once_value(w.builder, INT64(0))
    for case in (EUCLIDEAN, MANHATTAN, CHEBYSHEV, BYTES):
        with w.if_then(w.icmp_signed("==", metric, INT64(case))):
            totals: list[Any] = []
            for row in range(0, TILE, ROWS_AT_ONCE):
                totals += _totals(w, case, codes, sizes, w.add(first, INT64(row)), columns, panel)
            for half in range(2):
                least = reduce(lambda a, b: _choose(w, "<", a, b), totals[half::2])
                within = w.icmp_signed("<=", least, w.read(limits, INT64(half * WIDTH), SUMS))
                w.store(w.or_(w.load(hits), w.shl(w.bits(within), INT64(half * WIDTH))), hits)
            with w.if_then(w.icmp_signed("!=", w.load(hits), INT64(0))):
                for i, total in enumerate(totals):
                    w.write(tile, INT64(i * WIDTH), total)
    return w.load(hits)


@instruction(types.int64)
def at_least(w: Writer, a: Any, b: Any, offset: Any) -> Any:
    """The mask of a panel's queries for which a >= b, given two int32 arrays."""
    kind = ir.VectorType(INT32, PANEL)
    return w.bits(w.icmp_signed(">=", w.read(a, offset, kind), w.read(b, offset, kind)))
