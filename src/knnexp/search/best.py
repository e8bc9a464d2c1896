"""The *best* of a query: the distances and rows of its k nearest so far, nearest first."""

from typing import Any

import numpy as np

from knnexp.search.compiled import at, step, zero
from knnexp.search.distance import distance_of
from knnexp.search.lanes import LANES, count_lanes, first_lanes, load, spread
from knnexp.search.shortlist import room_for

NO_ROW = np.iinfo(np.int64).max


def no_neighbors(queries: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The best of each query before any search: every real row beats them."""
    return np.full((queries, k), np.inf), np.full((queries, k), NO_ROW)


@step
def is_before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """The order of neighbours: by distance, and of two equally distant rows the earlier."""
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@step
def insert(best: Any, distance: float, row: int) -> None:
    """Put one row in its place. For a small k that is quicker than keeping a shortlist."""
    distances, rows = best
    k = place = len(rows)
    while place and is_before(distance, row, distances[at(place - 1)], rows[at(place - 1)]):
        if place < k:
            distances[at(place)], rows[at(place)] = distances[at(place - 1)], rows[at(place - 1)]
        place -= 1
    if place < k:
        distances[at(place)], rows[at(place)] = distance, row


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
            ahead = (distance > others) | (others <= distance) & (row > their_rows)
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
    k, new = len(rows), zero()
    for i in range(count):
        distance, row = distance_of(shortlist[0, at(i)], metric), shortlist[1, at(i)] + first_row
        shortlist[0, at(new)], shortlist[1, at(new)] = distance, row
        new += is_before(distance, int(row), distances[k - 1], rows[k - 1])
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
