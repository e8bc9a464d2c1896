"""The scan: compare each query with every row on an int16 grid, and measure only the shortlist."""

from typing import Any

import numpy as np

from knnexp.search.best import merge, new_sorting_space
from knnexp.search.checks import require_finite
from knnexp.search.compiled import at, lean_kernel, step
from knnexp.search.distance import EUCLIDEAN, distance_of, pair_totals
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
from knnexp.search.shortlist import append, drop_above, is_crowded, kth_bound, new_shortlists
from knnexp.search.tile import PANEL, TILE, at_least, compare_tile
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

    m, k = best[0].shape
    # Measuring goes by stretches of rows that stay in the cache while many queries use them.
    stretch = max(2**19 // block[0].nbytes, 1).bit_length() - 1

    def search(first_panel: int, last_panel: int) -> None:
        first, stop, strip = first_panel * PANEL, min(last_panel * PANEL, m), 0
        shortlists = new_shortlists(PANEL, k)
        panel = aligned((coded.codes.shape[1] // 2, PANEL, 2), np.int16)
        scratch = panel, aligned((TILE + 3, PANEL), np.int32), shortlists
        room = shortlists.size + 1 + min(block.size // 16, 2**18)
        pairs, order = np.empty((room, 2), np.int32), np.empty(room, np.int32)
        totals, places = np.empty(room), np.empty((len(block) >> stretch) + 2, np.int64)
        space = np.empty((2, LANES), np.int64), shortlists[0], new_sorting_space(k)
        while first < stop:
            first, strip, count = _shortlist(
                coded,
                len(block),
                strips,
                strip,
                coded_queries,
                first,
                stop,
                grid,
                best[0],
                scratch,
                pairs,
            )
            _measure(block, queries, metric, pairs[:count], stretch, places, order, space, totals)
            _merge_pairs(pairs[:count], totals, first_row, metric, best, space)

    workers.share(search, -(-m // PANEL), m * (block.size / 200 + 30 * k))


@step
def _limit(steps: float, metric: int) -> float:
    """The largest integer total of two codes that lie no more than `steps` apart."""
    return np.floor(min(steps * steps if metric == EUCLIDEAN else steps, NO_LIMIT))


@step
def _lay_out(panel: np.ndarray, coded: Coded, first: int, lanes: int, metric: int) -> None:
    factor = -2 if metric == EUCLIDEAN else 1
    for lane in range(PANEL):
        codes = coded.codes[first + min(lane, lanes - 1)]
        for pair in range(len(panel)):
            panel[pair, lane, 0] = factor * codes[2 * pair]
            panel[pair, lane, 1] = factor * codes[2 * pair + 1]


@step
def _hand_over(shortlist: np.ndarray, count: int, q: int, pairs: np.ndarray, filled: int) -> int:
    for i in range(count):
        pairs[at(filled + i), 0], pairs[at(filled + i), 1] = shortlist[1, at(i)], q
    return filled + count


@lean_kernel
def _shortlist(
    train: Coded,
    n: int,
    strips: np.ndarray,
    strip: int,
    queries: Coded,
    first: int,
    stop: int,
    grid: Grid,
    distances: np.ndarray,
    scratch: Any,
    pairs: np.ndarray,
) -> tuple[int, int, int]:
    """List the pairs (row, query) that need measuring, from the query `first` and `strip` on.

    Stop when `pairs` is nearly full. Return the query and strip to go on from, and the pairs' count.
    """
    codes, sizes, flags = train
    panel, tile, shortlists = scratch
    limits, counts, thin_at = tile[TILE], tile[TILE + 1], tile[TILE + 2]
    k, metric, filled = distances.shape[1], grid.metric, np.int64(0)
    enough = len(pairs) - shortlists.size  # Each list may be handed over twice more.
    while first < stop and filled < enough:
        lanes = min(PANEL, stop - first)
        _lay_out(panel, queries, first, lanes, metric)
        for lane in range(PANEL):
            limits[lane], counts[lane], thin_at[lane] = -(2**31), 0, 2 * k
            if lane < lanes:
                steps = distances[first + lane, k - 1] * grid.scale + grid.slack
                limits[lane] = _limit(steps, metric) - queries.sizes[first + lane]

        last = False
        while not last:
            for row in range(strips[strip], min(strips[strip] + STRIP, n), TILE):
                hits = compare_tile(metric, codes, sizes, row, codes.shape[1], panel, limits, tile)
                while hits:
                    hit = at(lowest_lane(hits))
                    hits &= hits - 1
                    totals = load_integers(tile, hit, PANEL)
                    mask = (totals <= spread(float(limits[hit]))) & first_lanes(n - row)
                    # A flag makes the value NaN, which is never dropped and never sets a limit.
                    own = queries.sizes[at(first) + hit] + queries.flags[at(first) + hit]
                    values = totals + load(flags, row) + spread(own)
                    count = np.int64(counts[hit])
                    counts[hit] = append(shortlists[hit], count, values, counting_from(row), mask)
            strip += 1
            last = strip == len(strips) or filled >= enough

            due = (1 << lanes) - 1 if last else at_least(counts, thin_at)
            while due:
                lane = lowest_lane(due)
                due &= due - 1
                shortlist, count = shortlists[lane], np.int64(counts[lane])
                size = queries.sizes[first + lane]
                steps = distance_of(kth_bound(shortlist, count, k), metric) + 2 * grid.slack
                limit = min(_limit(steps, metric), limits[lane] + size)
                count = drop_above(shortlist, count, limit)
                if last or is_crowded(count, k):
                    count, filled = 0, _hand_over(shortlist, count, first + lane, pairs, filled)
                limits[lane], counts[lane], thin_at[lane] = limit - size, count, count + k + 4
        if strip == len(strips):
            first, strip = first + PANEL, 0
    return first, strip, filled


@lean_kernel
def _measure(
    block: np.ndarray,
    queries: np.ndarray,
    metric: int,
    pairs: np.ndarray,
    stretch: int,
    places: np.ndarray,
    order: np.ndarray,
    space: Any,
    totals: np.ndarray,
) -> None:
    """Fill in the exact totals of the pairs, taking 2**stretch rows at a time."""
    offsets, found, _ = space
    count, d = len(pairs), block.shape[1]
    for i in range(len(places)):
        places[i] = 0
    for i in range(count):
        places[at((pairs[at(i), 0] >> stretch) + 1)] += 1
    for i in range(1, len(places)):
        places[i] += places[i - 1]
    for i in range(count):
        place = at(pairs[at(i), 0] >> stretch)
        order[at(places[place])] = i
        places[place] += 1
    for i in range(0, count, LANES):
        for lane in range(LANES):
            pair = at(order[at(min(i + lane, count - 1))])
            offsets[0, lane], offsets[1, lane] = pairs[pair, 0] * d, pairs[pair, 1] * d
        store(found, 0, pair_totals(block, queries, offsets, metric))
        for lane in range(LANES):
            totals[at(order[at(min(i + lane, count - 1))])] = found[0, lane]


@lean_kernel
def _merge_pairs(
    pairs: np.ndarray, totals: np.ndarray, first_row: int, metric: int, best: Any, space: Any
) -> None:
    _, shortlist, sorting = space
    count = 0
    for i in range(len(pairs)):
        row, q = pairs[at(i), 0], pairs[at(i), 1]
        shortlist[0, at(count)], shortlist[1, at(count)] = totals[at(i)], row
        count += 1
        if i + 1 == len(pairs) or pairs[at(i + 1), 1] != q or count == shortlist.shape[1]:
            merge(shortlist, count, first_row, metric, (best[0][q], best[1][q]), sorting)
            count = 0
