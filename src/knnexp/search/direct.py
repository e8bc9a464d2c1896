"""The direct method: measure every row. It wins when too few queries share any preparation."""

from typing import Any

import numpy as np

from knnexp.search.best import merge, new_sorting_space
from knnexp.search.compiled import at, lean_kernel
from knnexp.search.distance import pair_totals, reach_of
from knnexp.search.lanes import LANES, counting_from, first_lanes, spread
from knnexp.search.shortlist import append, is_crowded, new_shortlists, thin_totals

GROUP = 64  # The queries that pass over the rows together.


def search_directly(
    train: np.ndarray, first_row: int, queries: np.ndarray, metric: int, best: Any
) -> bool:
    """Merge rows into the best of each query. Return False if some total was not finite.

    `train` is (n, 1, d), or (n, m, d) if each of the m queries has rows of its own.
    """
    m, k = best[0].shape
    scratch = (
        np.empty((2, LANES), np.int64),
        np.empty((2, GROUP), np.int64),
        np.empty(GROUP),
        new_shortlists(min(m, GROUP), k),
        new_sorting_space(k),
    )
    return _measure_all(train, first_row, queries, metric, best, scratch)


@lean_kernel
def _measure_all(
    train: np.ndarray, first_row: int, queries: np.ndarray, metric: int, best: Any, scratch: Any
) -> bool:
    pairs, integers, reaches, shortlists, space = scratch
    counts, thin_at = integers[0], integers[1]
    distances, rows = best
    (n, sets, d), (m, k) = train.shape, rows.shape
    infinite = 0
    stretch = -(-n // LANES)  # Each lane reads its own stretch of rows, which the CPU can foresee.
    for first in range(0, m, GROUP):
        group = min(GROUP, m - first)
        for t in range(group):
            counts[t], thin_at[t] = 0, 2 * k
            reaches[t] = reach_of(distances[first + t, k - 1], metric)
        for i in range(stretch):
            last, numbers = (
                i + 1 == stretch,
                counting_from(0) * spread(float(stretch)) + spread(float(i)),
            )
            real = spread(float(n)) > numbers
            for t in range(group):
                q = first + t
                for lane in range(LANES):
                    pairs[0, lane] = (min(lane * stretch + i, n - 1) * sets + min(q, sets - 1)) * d
                    pairs[1, lane] = q * d
                totals = pair_totals(train, queries, pairs, metric)
                infinite |= (spread(np.inf) > totals) ^ first_lanes(LANES)
                mask = (totals <= spread(reaches[at(t)])) & real
                if not (mask or last):
                    continue
                shortlist = shortlists[at(t)]
                count = append(shortlist, counts[at(t)], totals, numbers, mask)
                if last or count >= thin_at[t]:
                    count, reach = thin_totals(shortlist, count, k, reaches[t])
                    if last or is_crowded(count, k):
                        merge(shortlist, count, first_row, metric, (distances[q], rows[q]), space)
                        count, reach = 0, min(reach, reach_of(distances[q, k - 1], metric))
                    reaches[t], thin_at[t] = reach, count + k + 2
                counts[at(t)] = count
    return not infinite
