"""From a query's candidates to its k nearest: thin them out cheaply, and sort only at the end.

A shortlist is a float64 array (2, room): the candidates' values, and their rows.
The *best* of a query are its k distances and k rows so far, nearest first.
"""

from typing import Any

import numpy as np

from knnexp.search.compiled import step
from knnexp.search.distance import TIE, distance_of
from knnexp.search.lanes import (
    LANES,
    aligned,
    count_lanes,
    first_lanes,
    larger,
    largest,
    load,
    smaller,
    smallest,
    spread,
    store,
    store_chosen,
)

NO_ROW = np.iinfo(np.int64).max
at = np.uint64  # numba checks a signed index for a minus sign, which slows a tight loop.


def no_neighbors(queries: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The best of each query before any search: every real row beats them."""
    return np.full((queries, k), np.inf), np.full((queries, k), NO_ROW)


def new_shortlists(lists: int, k: int, spare: int) -> np.ndarray:
    """Each list can take `spare` more candidates when it has been thinned out."""
    # An odd number of cache lines keeps the lists from competing for the same place in the cache.
    return aligned((lists, 2, ((4 * k + 256 + spare) // LANES | 1) * LANES))


@step
def is_crowded(count: int, k: int) -> bool:
    """Whether near-ties have filled a list so far that only `merge` can make room."""
    return count > 2 * k + 96


@step
def append(shortlist: np.ndarray, count: int, values: Any, rows: Any, mask: int) -> int:
    """Append the lanes in the mask, and return the new count."""
    store_chosen(shortlist, count, values, mask)
    store_chosen(shortlist, shortlist.shape[1] + count, rows, mask)
    return count + count_lanes(mask)


@step
def kth_bound(shortlist: np.ndarray, count: int, k: int) -> float:
    """A number that at least k values do not exceed, and few more. NaN counts as too large."""
    store(shortlist, count, spread(np.nan))
    lows, highs, numbers = spread(np.inf), spread(0.0), 0
    for i in range(0, count, LANES):
        values = load(shortlist, i)
        lows, highs = smaller(lows, values), larger(highs, values)
        numbers += count_lanes(values <= values)
    low, high = smallest(lows), largest(highs)
    if numbers < k:
        return np.inf
    if k == 1:
        return low
    for _ in range(16):
        if numbers <= k + (k >> 3):
            break
        middle, below = 0.5 * (low + high), 0
        for i in range(0, count, LANES):
            below += count_lanes(load(shortlist, i) <= spread(middle))
        low, high, numbers = (low, middle, below) if below >= k else (middle, high, numbers)
    return high


@step
def drop_above(shortlist: np.ndarray, count: int, limit: float) -> int:
    """Drop the candidates whose value exceeds the limit, and return the new count. NaN stays."""
    kept = np.int64(0)
    for i in range(0, count, LANES):
        values, rows = load(shortlist, i), load(shortlist, shortlist.shape[1] + i)
        mask = first_lanes(count - i) & ~(values > spread(limit))
        kept = append(shortlist, kept, values, rows, mask)
    return kept


@step
def is_before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """The order of neighbours: by distance, and of two equally distant rows the earlier."""
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


def new_sorting_space(shortlists: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = shortlists.shape[-1]
    return np.empty(room), np.empty(room, np.int64), np.empty(2 * room + 2, np.int32)


@step
def sort(shortlist: np.ndarray, count: int, space: Any) -> None:
    """Sort the candidates into `space`: roughly by dealing them into buckets, then by insertion."""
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

    # Ties and outliers can fill one bucket. Shell's long strides keep that from costing count².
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
    shortlist: np.ndarray, count: int, first_row: int, metric: int, best: Any, space: Any
) -> None:
    """Merge candidates, valued by their totals, into the best. Their rows count from first_row."""
    distances, rows = best
    k, new = len(rows), np.int64(0)
    for i in range(count):
        distance, row = distance_of(shortlist[0, at(i)], metric), shortlist[1, at(i)] + first_row
        shortlist[0, at(new)], shortlist[1, at(new)] = distance, row
        new += is_before(distance, int(row), distances[k - 1], rows[k - 1])
    if new == 0:
        return
    sort(shortlist, new, space)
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


@step
def thin_totals(shortlist: np.ndarray, count: int, k: int, reach: float) -> tuple[int, float]:
    """Thin out candidates valued by their totals. Return the new count and the new reach."""
    reach = min(reach, kth_bound(shortlist, count, k) * TIE)
    return drop_above(shortlist, count, reach), reach
