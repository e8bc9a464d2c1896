"""Collecting a query's candidates, and merging them into its best neighbours.

A *shortlist* is a float64 array (2, room) with the candidates' values and their rows. It is thinned
out as it grows, and sorted only at the end. A query's *best* are the distances and rows of its k
nearest so far, nearest first.
"""

from typing import Any

import numpy as np

from knnexp.search.compiled import at, inlined_step, step, zero
from knnexp.search.fast.distance import TIE, distance_of, distances_of, reach_of
from knnexp.search.fast.lanes import (
    LANES,
    aligned,
    count_lanes,
    first_lanes,
    in_lane,
    larger,
    largest,
    load,
    smaller,
    smallest,
    smallest_lane,
    spread,
    store,
    store_chosen,
)

NO_ROW = np.iinfo(np.int64).max
SMALL_K = 3  # Up to here, `insert` is quicker than keeping a shortlist.


def room_for(k: int) -> int:
    """The length of a shortlist. One that is not crowded can take 2k + 140 more candidates."""
    # An odd number of cache lines keeps the lists from competing for the same place in the cache.
    return ((4 * k + 256) // LANES | 1) * LANES


def new_shortlists(lists: int, k: int) -> np.ndarray:
    return aligned((lists, 2, room_for(k)))


@step
def is_crowded(count: int, k: int) -> bool:
    """Whether a thinned list is still too full, because many of its candidates nearly tie."""
    return count > 2 * k + 96


@step
def append(shortlist: np.ndarray, count: int, values: Any, rows: Any, mask: int) -> int:
    """Append the lanes in the mask, and return the new count."""
    store_chosen(shortlist, count, values, mask)
    store_chosen(shortlist, shortlist.shape[1] + count, rows, mask)
    return count + count_lanes(mask)


@step
def kth_bound(shortlist: np.ndarray, count: int, k: int) -> float:
    """A number at or just above the k-th smallest value, found by bisection. NaN is largest."""
    store(shortlist, count, spread(np.nan))
    lows, highs, numbers = spread(np.inf), spread(0.0), 0
    for i in range(0, count, LANES):
        values = load(shortlist, i)
        lows, highs = smaller(lows, values), larger(highs, values)
        numbers += count_lanes(values <= values)
    low, high = smallest(lows), largest(highs)
    if numbers < k:
        return np.inf
    if k == 1 or low == high:
        return low
    for _ in range(12):
        if numbers <= k + (k >> 3) + 1:
            break
        middle, below = 0.5 * (low + high), 0
        for i in range(0, count, LANES):
            below += count_lanes(load(shortlist, i) <= spread(middle))
        low, high, numbers = (low, middle, below) if below >= k else (middle, high, numbers)
    return high


@step
def drop_above(shortlist: np.ndarray, count: int, limit: float) -> int:
    """Drop the candidates whose value exceeds the limit, and return the new count. NaN stays."""
    kept = zero()
    for i in range(0, count, LANES):
        values, rows = load(shortlist, i), load(shortlist, shortlist.shape[1] + i)
        mask = first_lanes(count - i) & ~(values > spread(limit))
        kept = append(shortlist, kept, values, rows, mask)
    return kept


@step
def thin_totals(shortlist: np.ndarray, count: int, k: int, reach: float) -> tuple[int, float]:
    """Drop the candidates whose totals are too large. Return the new count and the new reach."""
    reach = min(reach, kth_bound(shortlist, count, k) * TIE)
    return drop_above(shortlist, count, reach), reach


@step
def is_before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """The order of neighbours: by distance, and of two equally distant rows the earlier."""
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@step
def _are_before(distances: Any, rows: Any, other_distances: Any, other_rows: Any) -> int:
    """`is_before` in each lane."""
    return (other_distances > distances) | (distances <= other_distances) & (other_rows > rows)


@inlined_step
def before_last(best: Any, distances: Any, rows: Any) -> int:
    """The mask of the lanes that come before the last of the best."""
    return _are_before(distances, rows, spread(best[0][-1]), spread(float(best[1][-1])))


@inlined_step
def insert(best: Any, totals: Any, rows: Any, mask: int, metric: Any) -> float:
    """Put the lanes in the mask among the best, nearest first, and return the new reach."""
    best_distances, best_rows = best
    k, reach = len(best_rows), np.inf
    while mask:
        lane = smallest_lane(totals, mask)
        distance, row = distance_of(in_lane(totals, lane), metric), int(in_lane(rows, lane))
        place = k
        while place:
            ahead = at(place - 1)
            if not is_before(distance, row, best_distances[ahead], best_rows[ahead]):
                break
            if place < k:
                best_distances[at(place)] = best_distances[ahead]
                best_rows[at(place)] = best_rows[ahead]
            place -= 1
        if place < k:
            best_distances[at(place)], best_rows[at(place)] = distance, row
        reach = reach_of(best_distances[at(k - 1)], metric)
        mask &= (totals <= spread(reach)) & ~(1 << lane)
    return reach


def new_sorting_space(k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = room_for(k)
    return np.empty(room), np.empty(room, np.int64), np.empty(2 * room + 2, np.int32)


@step
def _sort_few(shortlist: np.ndarray, count: int, space: Any) -> None:
    """Sort into `space` by counting the candidates ahead of each, with no branch to mispredict."""
    distances, rows, _ = space
    for i in range(count):
        distance, row, rank = spread(shortlist[0, at(i)]), spread(shortlist[1, at(i)]), 0
        for j in range(0, count, LANES):
            others, their_rows = load(shortlist, j), load(shortlist, shortlist.shape[1] + j)
            ahead = _are_before(others, their_rows, distance, row)
            rank += count_lanes(ahead & first_lanes(count - j))
        distances[at(rank)], rows[at(rank)] = shortlist[0, at(i)], int(shortlist[1, at(i)])


@step
def _sort_many(shortlist: np.ndarray, count: int, space: Any) -> None:
    """Sort into `space`: roughly by dealing the candidates into buckets, then by insertion."""
    distances, rows, places = space
    low, high = np.inf, 0.0
    for i in range(count):
        low, high = min(low, shortlist[0, at(i)]), max(high, shortlist[0, at(i)])
    buckets = 2 * count
    scale = (buckets - 1) / (high - low)
    if not 0 < scale < np.inf:
        buckets = 0
    for bucket in range(buckets + 2):
        places[at(bucket)] = 0
    for i in range(count):
        bucket = int((shortlist[0, at(i)] - low) * scale) if buckets else 0
        places[at(bucket + 1)] += 1
    fullest = filled = 0
    for bucket in range(buckets + 2):
        fullest = max(fullest, places[at(bucket)])
        filled += places[at(bucket)]
        places[at(bucket)] = filled
    for i in range(count):
        bucket = int((shortlist[0, at(i)] - low) * scale) if buckets else 0
        place = at(places[at(bucket)])
        places[at(bucket)] += 1
        distances[place], rows[place] = shortlist[0, at(i)], int(shortlist[1, at(i)])

    # Ties and outliers can fill one bucket. Shell sort keeps that from taking count² steps.
    stride = fullest >> 3 | 1
    while stride:
        for i in range(stride, count):
            distance, row, place = distances[at(i)], rows[at(i)], i
            while place >= stride:
                ahead = at(place - stride)
                if not is_before(distance, row, distances[ahead], rows[ahead]):
                    break
                distances[at(place)], rows[at(place)] = distances[ahead], rows[ahead]
                place -= stride
            distances[at(place)], rows[at(place)] = distance, row
        stride = 0 if stride == 1 else (3 * stride) >> 3 | 1


@step
def merge(
    shortlist: np.ndarray, count: int, first_row: int, metric: Any, best: Any, space: Any
) -> None:
    """Merge a shortlist of totals into the best. `first_row` is added to its row numbers."""
    distances, rows = best
    k, new = len(rows), zero()
    for i in range(0, count, LANES):
        found = distances_of(load(shortlist, i), metric)
        found_rows = load(shortlist, shortlist.shape[1] + i) + spread(float(first_row))
        mask = before_last(best, found, found_rows) & first_lanes(count - i)
        new = append(shortlist, new, found, found_rows, mask)
    if new <= 3 * LANES:
        _sort_few(shortlist, new, space)
    else:
        _sort_many(shortlist, new, space)
    new_distances, new_rows, _ = space
    old = 0 if rows[0] == NO_ROW else k
    new = min(new, k)
    while new:  # From the far end, so that nothing is overwritten before it has moved.
        distance, row = new_distances[at(new - 1)], new_rows[at(new - 1)]
        place = old + new - 1
        if old and is_before(distance, row, distances[at(old - 1)], rows[at(old - 1)]):
            old -= 1
            distance, row = distances[at(old)], rows[at(old)]
        else:
            new -= 1
        if place < k:
            distances[at(place)], rows[at(place)] = distance, row
