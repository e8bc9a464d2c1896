"""The direct method: measure every row. It wins when too few queries share any preparation."""

from typing import Any

import numpy as np

from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.best import SMALL_K, before_last, insert, merge, new_sorting_space
from knnexp.search.fast.distance import distances_of, reach_of
from knnexp.search.fast.lanes import LANES, counting_from, first_lanes, spread
from knnexp.search.fast.measure import pair_totals
from knnexp.search.fast.shortlist import append, is_crowded, new_shortlists, room_for, thin_totals


def search_directly(
    train: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any
) -> bool:
    """Merge rows into the best of each query. Return False if some total was not finite.

    `train` is (n, 1, d), or (n, m, d) if each of the m queries has rows of its own.
    """
    m, k = best[0].shape
    # The queries that pass over the rows together: as many as keep their shortlists in the cache.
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
    stretch = -(-n // LANES)  # Each lane reads its own stretch of rows, which the CPU can foresee.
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
