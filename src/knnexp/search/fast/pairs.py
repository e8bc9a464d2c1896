"""Measuring the pairs (row, query) that the scan or a bound has shortlisted."""

from typing import Any

import numpy as np

from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.best import merge, new_sorting_space
from knnexp.search.fast.lanes import LANES, store
from knnexp.search.fast.measure import pair_totals
from knnexp.search.fast.shortlist import new_shortlists


def merge_pairs(
    block: np.ndarray,
    first_row: int,
    queries: np.ndarray,
    pairs: np.ndarray,
    metric: Any,
    best: Any,
) -> None:
    """Measure the pairs exactly, and merge each into the best of its query."""
    k = best[0].shape[1]
    # Measuring goes by stretches of rows that stay in the cache while many queries use them.
    stretch = max(2**19 // block[0].nbytes, 1).bit_length() - 1
    places = np.zeros((len(block) >> stretch) + 2, np.int64)
    order, totals = np.empty(len(pairs), np.int32), np.empty(len(pairs))
    eight = np.empty((2, LANES), np.int64), np.empty(LANES)
    _measure(block, queries, metric, pairs, stretch, places, order, eight, totals)
    _merge(pairs, totals, first_row, metric, best, (new_shortlists(1, k)[0], new_sorting_space(k)))


@lean_kernel
def _measure(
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
