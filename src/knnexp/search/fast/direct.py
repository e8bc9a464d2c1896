"""Measuring exact distances: to every row, or only for listed pairs of a row and a query.

Measuring every row is the *direct method*. It needs no preparation, so it wins for few queries.
"""

from typing import Any

import numpy as np

from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.distance import distances_of, pair_totals, reach_of
from knnexp.search.fast.lanes import LANES, counting_from, first_lanes, spread, store
from knnexp.search.fast.shortlist import (
    SMALL_K,
    append,
    before_last,
    insert,
    is_crowded,
    merge,
    new_shortlists,
    new_sorting_space,
    room_for,
    thin_totals,
)


def search_directly(
    train: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any
) -> bool:
    """Merge rows into the best of each query. Return False if some total was not finite.

    `train` is (n, 1, d), or (n, m, d) if each of the m queries has rows of its own.
    """
    m, k = best[0].shape
    # Queries go through the rows in groups, small enough for their shortlists to stay in the cache.
    group = min(m, max(8, 2**16 // (queries.shape[1] + (room_for(k) if k > SMALL_K else 0))))
    scratch = (
        np.zeros((2, LANES), np.int64),
        np.empty((2, max(group, 1)), np.int64),
        np.empty(max(group, 1)),
        new_shortlists(group if k > SMALL_K else 0, k),
        new_sorting_space(k),
    )
    return _measure_all(train, first_row, queries, metric, best, scratch)


@lean_kernel
def _measure_all(
    train: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, scratch: Any
) -> bool:
    pairs, integers, reaches, shortlists, space = scratch
    counts, thin_at = integers[0], integers[1]
    distances, rows = best
    (n, sets, d), (m, k) = train.shape, rows.shape
    stretch = -(-n // LANES)  # Each lane reads consecutive rows, so the CPU can read ahead.
    finite = first_lanes(LANES)
    for first in range(0, m, len(reaches)):
        group = min(len(reaches), m - first)
        for t in range(group):
            counts[t], thin_at[t] = 0, 2 * k
            reaches[t] = reach_of(distances[first + t, k - 1], metric)
        for i in range(stretch):
            for lane in range(LANES):
                pairs[0, lane] = min(lane * stretch + i, n - 1) * sets * d
            numbers = counting_from(0) * spread(float(stretch)) + spread(float(i))
            real, last = spread(float(n)) > numbers, i + 1 == stretch
            for member in range(group):
                t, q = at(member), at(first + member)
                own_set = train[0, at(min(first + member, sets - 1))]
                totals = pair_totals(own_set, queries[q], pairs, d, metric)
                finite &= spread(np.inf) > totals
                mask = (totals <= spread(reaches[t])) & real
                if not (mask or last):
                    continue
                own_best, found = (distances[q], rows[q]), numbers + spread(float(first_row))
                mask &= before_last(own_best, distances_of(totals, metric), found)
                if k <= SMALL_K and mask:
                    reaches[t] = insert(own_best, totals, found, mask, metric)
                elif k > SMALL_K and (mask or last):
                    shortlist = shortlists[t]
                    count = append(shortlist, counts[t], totals, numbers, mask)
                    if last or count >= thin_at[t]:
                        count, reach = thin_totals(shortlist, count, k, reaches[t])
                        if last or is_crowded(count, k):
                            merge(shortlist, count, first_row, metric, own_best, space)
                            count, reach = 0, min(reach, reach_of(distances[q, k - 1], metric))
                        reaches[t], thin_at[t] = reach, count + k + 2
                    counts[t] = count
    return finite == first_lanes(LANES)


def merge_pairs(
    block: np.ndarray,
    first_row: int,
    queries: np.ndarray,
    pairs: np.ndarray,
    metric: Any,
    best: Any,
) -> None:
    """Measure the pairs (row, query) exactly, and merge each into the best of its query."""
    k = best[0].shape[1]
    # Take 2**stretch rows at a time, which stay in the cache while many queries use them.
    stretch = max(2**19 // block[0].nbytes, 1).bit_length() - 1
    places = np.zeros((len(block) >> stretch) + 2, np.int64)
    order, totals = np.empty(len(pairs), np.int32), np.empty(len(pairs))
    eight = np.empty((2, LANES), np.int64), np.empty(LANES)
    _measure_listed(block, queries, metric, pairs, stretch, places, order, eight, totals)
    _merge(pairs, totals, first_row, metric, best, (new_shortlists(1, k)[0], new_sorting_space(k)))


@lean_kernel
def _measure_listed(
    block: np.ndarray,
    queries: np.ndarray,
    metric: Any,
    pairs: np.ndarray,
    stretch: int,
    places: np.ndarray,
    order: np.ndarray,
    space: Any,
    totals: np.ndarray,
) -> None:
    """Fill in the exact totals of the pairs, taking 2**stretch rows at a time."""
    offsets, found = space
    count, d = len(pairs), block.shape[1]
    for i in range(count):  # A counting sort by stretch.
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
        store(found, 0, pair_totals(block, queries, offsets, d, metric))
        for lane in range(LANES):
            totals[at(order[at(min(i + lane, count - 1))])] = found[lane]


@lean_kernel
def _merge(
    pairs: np.ndarray, totals: np.ndarray, first_row: int, metric: Any, best: Any, space: Any
) -> None:
    shortlist, sorting = space
    count = 0
    for i in range(len(pairs)):
        row, q = pairs[at(i), 0], pairs[at(i), 1]
        shortlist[0, at(count)], shortlist[1, at(count)] = totals[at(i)], row
        count += 1
        if i + 1 == len(pairs) or pairs[at(i + 1), 1] != q or count == shortlist.shape[1]:
            merge(shortlist, count, first_row, metric, (best[0][q], best[1][q]), sorting)
            count = 0


def measure_pairs(a: np.ndarray, b: np.ndarray, metric: Any) -> np.ndarray:
    """The distance from each row of `a` to the same row of `b`."""
    distances = np.empty(len(a) + LANES)
    _measure_paired(a, b, metric, np.empty((2, LANES), np.int64), distances)
    return distances[: len(a)]


@lean_kernel
def _measure_paired(
    a: np.ndarray, b: np.ndarray, metric: Any, offsets: np.ndarray, distances: np.ndarray
) -> None:
    m, d = a.shape
    for first in range(0, m, LANES):
        for lane in range(LANES):
            offsets[0, lane] = offsets[1, lane] = min(first + lane, m - 1) * d
        store(distances, first, distances_of(pair_totals(a, b, offsets, d, metric), metric))
