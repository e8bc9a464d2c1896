"""The scan: compare each query with every row on an int16 grid, and measure only the shortlist."""

import math
from typing import Any

import numpy as np

from knnexp.search.arguments import require_finite
from knnexp.search.compiled import at, inlined_step, lean_kernel, step
from knnexp.search.fast.codes import Grid, encode, fit_grid, new_codes
from knnexp.search.fast.cosine import Angle
from knnexp.search.fast.distance import EUCLIDEAN, distance_of
from knnexp.search.fast.lanes import (
    aligned,
    counting_from,
    first_lanes,
    load,
    load_integers,
    lowest_lane,
    spread,
)
from knnexp.search.fast.pairs import merge_pairs
from knnexp.search.fast.shortlist import append, drop_above, is_crowded, kth_bound, new_shortlists
from knnexp.search.fast.tile import PANEL, TILE, WIDTH, at_least, compare_tile
from knnexp.search.fast.workers import Workers

STRIP = 16 * TILE
NO_LIMIT = 2.0**30 + 2.0**28  # Above every total of two codes.


def scan(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> None:
    """Merge the block's rows into the best of each query."""
    (n, d), (m, k) = block.shape, best[0].shape
    grid = fit_grid(block, queries, metric)
    coded = new_codes(block)
    workers.share(lambda *rows: encode(block, grid, coded, *rows), n, n * (4 + 0.3 * d))
    suspects = np.flatnonzero(np.isnan(coded.flags))
    for start in range(0, len(suspects), 4096):
        rows = suspects[start : start + 4096]
        require_finite(block[rows], "training set", first_row + rows)

    # Sorted rows could each beat all before them. Golden-ratio jumps between strips prevent that.
    strips = STRIP * np.argsort(np.arange(-(-n // STRIP)) * 0.6180339887498949 % 1)
    # Codes that overflow the cache are fetched once for several panels.
    batch = PANEL * (4 if coded.codes.nbytes > 2**19 and k <= 1024 else 1)

    def search(first_panel: int, last_panel: int) -> None:
        share = slice(first_panel * PANEL, last_panel * PANEL)
        asked, own_best = queries[share], (best[0][share], best[1][share])
        panels = _panels(asked, grid)
        shortlists = new_shortlists(min(batch, len(asked)), k)
        scratch = aligned((TILE, PANEL), np.int32), aligned((3, batch), np.int32), shortlists
        pairs = np.empty((shortlists.size + min(16 * len(asked) * (k + 8), 2**18), 2), np.int32)
        first = strip = 0
        while first < len(asked):
            first, strip, count = _shortlist(
                (*coded, n, strips), panels, first, strip, grid, own_best[0], scratch, pairs
            )
            merge_pairs(block, first_row, asked, pairs[:count], metric, own_best)

    workers.share(search, -(-m // PANEL), m * scan_time(n, d, k))


def can_scan(d: int, k: int, metric: Any) -> bool:
    """The slack is proven for these metrics and columns. A larger k would need too much memory."""
    return isinstance(metric, int | Angle) and d <= 2**20 and k <= 2**16


def scan_time(n: int, d: int, k: int) -> float:
    """Roughly, the nanoseconds for one query once the rows have their codes."""
    return n * (d + 2) / (15 * WIDTH) + 14 * (k + 2) * math.log1p(n / k) + d + k * (10 + d / 4)


def _panels(queries: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The queries' codes as `compare_tile` reads them, with their sizes and flags."""
    codes, sizes, flags = coded = new_codes(queries, PANEL)
    encode(queries, grid, coded, 0, len(queries))
    if grid.metric == EUCLIDEAN:
        codes *= -2
    pairs = codes.view(np.int32).reshape(len(codes) // PANEL, PANEL, -1).transpose(0, 2, 1)
    panels = aligned(pairs.shape, np.int32)
    panels[:] = pairs
    return panels, sizes, flags


@step
def _limit(steps: float, metric: int) -> float:
    """The largest integer total of two codes that lie no more than `steps` apart."""
    return np.floor(min(steps * steps if metric == EUCLIDEAN else steps, NO_LIMIT))


@inlined_step
def _scan_strip(
    train: Any, start: int, queries: Any, first: int, metric: int, tile: np.ndarray, lists: Any
) -> None:
    """Shortlist a strip's rows for the panel of queries that begins at `first`."""
    codes, sizes, flags, n, _ = train
    panels, query_sizes, query_flags = queries
    shortlists, limits, counts = lists
    panel = panels[first // PANEL]
    for row in range(start, min(start + STRIP, n), TILE):
        hits = compare_tile(metric, codes, sizes, row, codes.shape[1], panel, limits, tile)
        while hits:
            lane = lowest_lane(hits)
            hits &= hits - 1
            i, q = at(lane), at(first + lane)
            totals = load_integers(tile, lane, PANEL)
            mask = (totals <= spread(float(limits[i]))) & first_lanes(n - row)
            # A flag makes the value NaN, which is never dropped and sets no limit.
            values = totals + load(flags, row) + spread(query_sizes[q] + query_flags[q])
            counts[i] = append(shortlists[i], np.int64(counts[i]), values, counting_from(row), mask)


@inlined_step
def _thin(shortlist: np.ndarray, count: int, k: int, grid: Grid, limit: float) -> tuple[int, float]:
    """Drop the rows that k others are sure to beat. Return the new count and the new limit."""
    steps = distance_of(kth_bound(shortlist, count, k), grid.metric) + 2 * grid.slack
    limit = min(limit, _limit(steps, grid.metric))
    return drop_above(shortlist, count, limit), limit


@lean_kernel
def _shortlist(
    train: Any,
    queries: Any,
    first: int,
    strip: int,
    grid: Grid,
    distances: np.ndarray,
    scratch: Any,
    pairs: np.ndarray,
) -> tuple[int, int, int]:
    """List the pairs (row, query) that need measuring, from the query `first` and `strip` on.

    Stop when `pairs` is nearly full. Return where to go on from, and the number of pairs.
    """
    strips, query_sizes = train[4], queries[1]
    tile, state, shortlists = scratch
    limits, counts, thin_at = state[0], state[1], state[2]
    (m, k), metric, filled = distances.shape, grid.metric, 0
    enough = len(pairs) - shortlists.size  # Each list may yet be handed over twice.
    while first < m and filled < enough:
        batch = min(len(limits), m - first)
        for i in range(len(limits)):
            limits[i], counts[i], thin_at[i] = -(2**31), 0, 2 * k
            if i < batch:
                far = distances[first + i, k - 1]
                steps = (
                    math.sqrt(2 * far) if grid.of_directions else far
                ) * grid.scale + grid.slack
                limits[i] = _limit(steps, metric) - query_sizes[first + i]
        last = False
        while not last:
            start, strip = strips[strip], strip + 1
            last = strip == len(strips) or filled >= enough
            for base in range(0, batch, PANEL):
                lists = shortlists[base:], limits[base:], counts[base:]
                _scan_strip(train, start, queries, first + base, metric, tile, lists)
                due = at_least(counts, thin_at, base)
                if last:
                    due = (1 << min(PANEL, batch - base)) - 1
                while due:
                    i = base + lowest_lane(due)
                    due &= due - 1
                    shortlist, size = shortlists[i], query_sizes[first + i]
                    count, limit = _thin(
                        shortlist, np.int64(counts[i]), k, grid, float(limits[i] + size)
                    )
                    if last or is_crowded(count, k):
                        for j in range(count):
                            pairs[at(filled + j), 0] = shortlist[1, at(j)]
                            pairs[at(filled + j), 1] = first + i
                        count, filled = 0, filled + count
                    limits[i], counts[i], thin_at[i] = limit - size, count, count + k + 4
        if strip == len(strips):
            first, strip = first + batch, 0
    return first, strip, filled
