"""The scan: compare each query with every row on an int16 grid, and measure only the shortlist."""

from typing import Any

import numpy as np

from knnexp.search.checks import require_finite
from knnexp.search.compiled import lean_kernel, step
from knnexp.search.distance import EUCLIDEAN, distance_of, row_totals
from knnexp.search.grid import Coded, Grid, encode, fit_grid, new_codes
from knnexp.search.lanes import (
    LANES,
    aligned,
    counting_from,
    first_lanes,
    load,
    load_integers,
    lowest_lane,
    spread,
    store,
)
from knnexp.search.shortlist import (
    append,
    drop_above,
    is_crowded,
    kth_bound,
    merge,
    new_shortlists,
    new_sorting_space,
)
from knnexp.search.tile import PANEL, TILE, compare_tile
from knnexp.search.workers import Workers

STRIP = 16 * TILE
NO_LIMIT = 2.0**30 + 2.0**28  # Above every total of two codes.


def scan(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: int, best: Any, workers: Workers
) -> None:
    """Merge the block's rows into the best of each query."""
    grid = fit_grid(block, queries, metric)
    coded, coded_queries = new_codes(block), new_codes(queries)
    workers.share(lambda *rows: encode(block, grid, coded, *rows), len(block), block.size)
    encode(queries, grid, coded_queries, 0, len(queries))
    suspects = np.flatnonzero(np.isnan(coded.flags))
    require_finite(block[suspects], "training set", first_row + suspects)

    # Sorted rows could each beat all before them. Golden-ratio jumps between strips prevent that.
    strips = np.arange(0, len(block), STRIP)
    strips = strips[np.argsort(np.arange(len(strips)) * 0.6180339887498949 % 1)]

    def search(start: int, stop: int) -> None:
        shortlists = new_shortlists(PANEL, best[0].shape[1], TILE)
        registers = (
            aligned((coded.codes.shape[1] // 2, PANEL, 2), np.int16),
            aligned((TILE + 3, PANEL), np.int32),
        )
        space = (np.empty(LANES, np.int64), new_sorting_space(shortlists))
        _scan_panels(
            (block, first_row, coded, strips),
            (queries, coded_queries, start * PANEL, min(stop * PANEL, len(queries))),
            grid,
            best,
            (*registers, shortlists, space),
        )

    m, k = best[0].shape
    workers.share(search, -(-m // PANEL), m * (block.size / 64 + 50 * k))


@step
def _limit(steps: float, metric: int) -> float:
    """The largest integer total of two codes that lie no more than `steps` apart."""
    return np.floor(min(steps * steps if metric == EUCLIDEAN else steps, NO_LIMIT))


@step
def _measure(
    shortlist: np.ndarray, count: int, block: np.ndarray, query: Any, metric: int, starts: Any
) -> None:
    """Replace the candidates' integer totals by their exact ones."""
    for i in range(0, count, LANES):
        for lane in range(LANES):
            starts[lane] = int(shortlist[1, min(i + lane, count - 1)]) * len(query)
        store(shortlist, i, row_totals(block, starts, query, metric))


@step
def _lay_out(panel: np.ndarray, coded: Coded, first: int, lanes: int, metric: int) -> None:
    factor = -2 if metric == EUCLIDEAN else 1
    for lane in range(PANEL):
        codes = coded.codes[first + min(lane, lanes - 1)]
        for pair in range(len(panel)):
            panel[pair, lane, 0] = factor * codes[2 * pair]
            panel[pair, lane, 1] = factor * codes[2 * pair + 1]


@lean_kernel
def _scan_panels(train: Any, asked: Any, grid: Grid, best: Any, scratch: Any) -> None:
    block, first_row, (codes, sizes, flags), strips = train
    queries, coded, start, stop = asked
    panel, tile, shortlists, (starts, space) = scratch
    limits, counts, thin_at = tile[TILE], tile[TILE + 1], tile[TILE + 2]
    distances, rows = best
    n, k, metric = len(block), rows.shape[1], grid.metric

    def settle(q: int, lane: int, last: bool) -> None:
        """Thin out a query's shortlist, measure it if need be, and lower the query's limit."""
        shortlist, count = shortlists[lane], np.int64(counts[lane])
        kth = distance_of(kth_bound(shortlist, count, k), metric)
        limit = min(_limit(kth + 2 * grid.slack, metric), limits[lane] + coded.sizes[q])
        count = drop_above(shortlist, count, limit)
        if last or is_crowded(count, k):
            _measure(shortlist, count, block, queries[q], metric, starts)
            merge(shortlist, count, first_row, metric, (distances[q], rows[q]), space)
            limit = min(limit, _limit(distances[q, k - 1] * grid.scale + grid.slack, metric))
            count = 0
        limits[lane], counts[lane], thin_at[lane] = limit - coded.sizes[q], count, count + k + 4

    for first in range(start, stop, PANEL):
        lanes = min(PANEL, stop - first)
        _lay_out(panel, coded, first, lanes, metric)
        for lane in range(PANEL):
            limits[lane], counts[lane], thin_at[lane] = -(2**31), 0, 2 * k
            if lane < lanes:
                steps = distances[first + lane, k - 1] * grid.scale + grid.slack
                limits[lane] = _limit(steps, metric) - coded.sizes[first + lane]

        for strip in strips:
            for row in range(strip, min(strip + STRIP, n), TILE):
                hits = compare_tile(metric, codes, sizes, row, codes.shape[1], panel, limits, tile)
                while hits:
                    lane = np.uint64(lowest_lane(hits))
                    hits &= hits - 1
                    q = np.uint64(first) + lane
                    totals = load_integers(tile, lane, PANEL)
                    mask = (totals <= spread(float(limits[lane]))) & first_lanes(n - row)
                    # A flag makes the value NaN, which is never dropped and never sets a limit.
                    values = totals + load(flags, row) + spread(coded.sizes[q] + coded.flags[q])
                    counts[lane] = append(
                        shortlists[lane], np.int64(counts[lane]), values, counting_from(row), mask
                    )
                    if counts[lane] >= thin_at[lane]:
                        settle(np.int64(q), np.int64(lane), False)
        for lane in range(lanes):
            settle(first + lane, lane, True)
