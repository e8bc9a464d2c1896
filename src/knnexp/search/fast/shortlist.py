"""A query's candidates, which are thinned out cheaply and sorted only at the end.

A shortlist is a float64 array (2, room): the candidates' values, and their rows.
"""

from typing import Any

import numpy as np

from knnexp.search.compiled import step, zero
from knnexp.search.fast.distance import TIE
from knnexp.search.fast.lanes import (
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


def room_for(k: int) -> int:
    """The length of a shortlist. One that is not crowded can take 2k + 140 more candidates."""
    # An odd number of cache lines keeps the lists from competing for the same place in the cache.
    return ((4 * k + 256) // LANES | 1) * LANES


def new_shortlists(lists: int, k: int) -> np.ndarray:
    return aligned((lists, 2, room_for(k)))


@step
def is_crowded(count: int, k: int) -> bool:
    """Whether near-ties have filled a list so far that only exact distances can make room."""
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
    """Thin out candidates valued by their totals. Return the new count and the new reach."""
    reach = min(reach, kth_bound(shortlist, count, k) * TIE)
    return drop_above(shortlist, count, reach), reach
