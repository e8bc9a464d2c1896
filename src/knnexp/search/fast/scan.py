"""The scan: compare each query with every row on an int16 grid, then measure a shortlist."""

import math
from typing import Any

import numpy as np

from knnexp.search.compiled import at, inlined_step, lean_kernel, step, zero
from knnexp.search.fast.codes import Coded, CodedRows, Grid, code_queries, packed
from knnexp.search.fast.direct import merge_pairs
from knnexp.search.fast.distance import EUCLIDEAN, Angle, distance_of
from knnexp.search.fast.lanes import (
    aligned,
    counting_from,
    first_lanes,
    load,
    load_integers,
    lowest_lane,
    spread,
)
from knnexp.search.fast.shortlist import (
    append,
    drop_above,
    is_crowded,
    kth_bound,
    merge,
    new_shortlists,
    new_sorting_space,
)
from knnexp.search.fast.thread_pool import Workers
from knnexp.search.fast.tile import BYTES, PANEL, TILE, at_least, compare_tile
from knnexp.search.fast.time_model import scan_time

STRIP = 16 * TILE  # The shortlists are thinned after each strip of this many rows.
NO_LIMIT = 2.0**30 + 2.0**28  # Above every total of two codes.
# The rows of `state`, which has a column for each query. A candidate's total must be within LIMIT.
# A row after LAST_ROW, the k-th neighbour, would lose a tie, so it must be within LATE_LIMIT too.
LIMIT, LATE_LIMIT, LAST_ROW, STRIP_LIMIT, COUNT, THIN_AT = range(6)


def scan(
    rows: CodedRows, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> None:
    """Merge the rows, numbered from first_row, into the best of each query."""
    block, coded = rows.block, rows.coded
    (n, d), (m, k) = block.shape, best[0].shape
    # In sorted data every row could be a new candidate, so the strips are visited in a mixed order.
    strips = STRIP * np.argsort(np.arange(-(-n // STRIP)) * 0.6180339887498949 % 1)
    # If the codes do not fit in the CPU's cache, read them once for four panels.
    batch = PANEL * (4 if coded.codes.nbytes > 2**19 and k <= 1024 else 1)

    def search(first_panel: int, last_panel: int) -> None:
        share = slice(first_panel * PANEL, last_panel * PANEL)
        asked, own_best = queries[share], (best[0][share], best[1][share])
        grid, coded_queries = code_queries(asked, rows.grid, -len(asked) % PANEL)
        train, panels = (*coded, n, strips, first_row), _panels(coded_queries, grid)
        shortlists = new_shortlists(min(batch, len(asked)), k)
        state = aligned((6, batch), np.int32)
        scratch = aligned((TILE, PANEL), np.int32), state, shortlists, new_sorting_space(k)
        pairs = np.empty((shortlists.size + min(16 * len(asked) * (k + 8), 2**18), 3), np.int32)
        first = strip = 0
        while first < len(asked):
            first, strip, count = _shortlist(
                train, panels, first, strip, grid, own_best, scratch, pairs
            )
            merge_pairs(block, first_row, asked, pairs[:count], metric, own_best)

    workers.share(search, -(-m // PANEL), m * scan_time(n, d, k))


def can_scan(d: int, k: int, metric: Any) -> bool:
    """The slack is proven for these metrics and columns. A larger k would need too much memory."""
    return isinstance(metric, int | Angle) and d <= 2**20 and k <= 2**16


def _panels(queries: Coded, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The queries' codes as `compare_tile` reads them, with their sizes and flags."""
    codes, sizes, flags = queries
    if grid.metric == EUCLIDEAN:
        codes *= -2
    if grid.in_bytes:
        codes = packed(codes)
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
    train: Any, start: int, queries: Any, first: int, case: int, tile: np.ndarray, lists: Any
) -> None:
    """Shortlist a strip's rows for the panel of queries that begins at `first`."""
    codes, sizes, flags, n = train[:4]
    panels, query_sizes, query_flags = queries
    shortlists, limits, counts = lists
    panel = panels[first // PANEL]
    for row in range(start, min(start + STRIP, n), TILE):
        hits = compare_tile(case, codes, sizes, row, codes.shape[1], panel, limits, tile)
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
    bound = kth_bound(shortlist, count, k)
    if not grid.is_exact:
        bound = _limit(distance_of(bound, grid.metric) + 2 * grid.slack, grid.metric)
    limit = min(limit, np.floor(bound))
    return drop_above(shortlist, count, limit), limit


@step
def _limits_of(far: float, grid: Grid) -> tuple[float, float]:
    """The largest total of a row within the distance `far`, and of one that is strictly nearer."""
    steps = (math.sqrt(2 * far) if grid.of_directions else far) * grid.scale
    if not grid.is_exact:
        limit = _limit(steps + grid.slack, grid.metric)
        return limit, limit
    limit = np.rint(min(steps * steps if grid.metric == EUCLIDEAN else steps, NO_LIMIT))
    return limit, limit - (distance_of(limit, grid.metric) >= steps)


@inlined_step
def _follow_best(best: Any, size: int, grid: Grid, train: Any, state: np.ndarray, i: int) -> None:
    """Lower a query's limits to the distance of its k-th neighbour so far."""
    n, first_row = train[3], train[5]
    within, nearer = _limits_of(best[0][-1], grid)
    state[LIMIT, i], state[LATE_LIMIT, i] = min(state[LIMIT, i], within - size), nearer - size
    state[LAST_ROW, i] = min(max(best[1][-1] - first_row, -1), n)


@inlined_step
def _hand_over(
    shortlist: np.ndarray, count: int, most: int, below: float, query: int, pairs: np.ndarray
) -> int:
    """Move the list to `pairs`. Up to `most` totals under `below` stay; return their number."""
    kept = zero()
    for j in range(count):
        total, row = shortlist[0, at(j)], shortlist[1, at(j)]
        if total < below and kept < most:
            shortlist[0, at(kept)], shortlist[1, at(kept)] = total, row
            kept += 1
        else:
            pair = at(j - kept)
            pairs[pair, 0], pairs[pair, 1] = row, query
            pairs[pair, 2] = 0 if math.isnan(total) else total
    return kept


@inlined_step
def _drop_beaten(pairs: np.ndarray, first: int, limits: np.ndarray, sizes: np.ndarray) -> int:
    """Drop the pairs that nearer rows, found later, have ruled out. Return how many are left."""
    kept = zero()
    for j in range(len(pairs)):
        row, query, total = pairs[at(j), 0], pairs[at(j), 1], pairs[at(j), 2]
        pairs[at(kept), 0], pairs[at(kept), 1] = row, query
        kept += total <= limits[at(query - first)] + sizes[at(query)]
    return kept


@lean_kernel
def _shortlist(
    train: Any,
    queries: Any,
    first: int,
    strip: int,
    grid: Grid,
    best: Any,
    scratch: Any,
    pairs: np.ndarray,
) -> tuple[int, int, int]:
    """List the pairs (row, query, total) to measure, from the query `first` and `strip` on.

    Stop when `pairs` is nearly full. Return where to go on from, and the number of pairs.
    On an exact grid nothing needs measuring, and the rows go straight into the best.
    """
    strips, first_row, query_sizes = train[4], train[5], queries[1]
    tile, state, shortlists, space = scratch
    limits, counts, thin_at = state[LIMIT], state[COUNT], state[THIN_AT]
    strip_limits = state[STRIP_LIMIT if grid.is_exact else LIMIT]
    distances, rows = best
    (m, k), metric, filled = distances.shape, grid.metric, 0
    unit = 1 / (grid.scale * grid.scale if metric == EUCLIDEAN else grid.scale)
    case = BYTES if grid.in_bytes else metric
    enough = len(pairs) - shortlists.size  # Leave room to move each full list to `pairs` twice.
    while first < m and filled < enough:
        batch, earlier_pairs = min(len(limits), m - first), filled
        for i in range(len(limits)):
            limits[i], counts[i], thin_at[i] = 2**31 - 1 if i < batch else -(2**31), 0, 2 * k
            if i < batch:
                q = first + i
                _follow_best((distances[q], rows[q]), query_sizes[q], grid, train, state, i)
        last = False
        while not last:
            start, strip = strips[strip], strip + 1
            last = strip == len(strips) or filled >= enough
            for i in range(len(limits) if grid.is_exact else 0):
                is_late = start > state[LAST_ROW, i]
                strip_limits[i] = min(limits[i], state[LATE_LIMIT, i]) if is_late else limits[i]
            for base in range(0, batch, PANEL):
                lists = shortlists[base:], strip_limits[base:], counts[base:]
                _scan_strip(train, start, queries, first + base, case, tile, lists)
                due = at_least(counts, thin_at, base)
                if last:
                    due = (1 << min(PANEL, batch - base)) - 1
                while due:
                    i = base + lowest_lane(due)
                    due &= due - 1
                    q = first + i
                    shortlist, size = shortlists[i], query_sizes[q]
                    count, limit = _thin(
                        shortlist, np.int64(counts[i]), k, grid, float(limits[i] + size)
                    )
                    limits[i] = limit - size
                    is_full = last or is_crowded(count, k)
                    if is_full and grid.is_exact:
                        for j in range(count):
                            shortlist[0, at(j)] *= unit
                        own_best = distances[q], rows[q]
                        merge(shortlist, count, first_row, metric, own_best, space)
                        _follow_best(own_best, size, grid, train, state, i)
                        count = zero()
                    elif is_full:  # Keep the rows that are nearer than the tie: k of them end it.
                        tie = _limit(max(distance_of(limit, metric) - 3 * grid.slack, 0), metric)
                        kept = _hand_over(
                            shortlist, count, 0 if last else k, tie, q, pairs[filled:]
                        )
                        count, filled = kept, filled + count - kept
                    counts[i], thin_at[i] = count, count + k + 4
        new_pairs = pairs[earlier_pairs:filled]
        filled = earlier_pairs + _drop_beaten(new_pairs, first, limits, query_sizes)
        if strip < len(strips):
            break
        first, strip = first + batch, 0
    return first, strip, filled
