"""Many training sets with one query each. Nothing can be shared, so each row is measured once."""

from typing import Any

import numpy as np

from knnexp.errors import KnnexpError
from knnexp.search.checks import as_numbers, check_k, frozen, metric_number, require_finite
from knnexp.search.compiled import lean_kernel
from knnexp.search.distance import add_gap, load_rows, reach_of
from knnexp.search.lanes import LANES, aligned, first_lanes, load, lowest_lane, spread, store
from knnexp.search.shortlist import (
    at,
    is_crowded,
    merge,
    new_shortlists,
    new_sorting_space,
    no_neighbors,
    thin_totals,
)

GROUP = 8 * LANES  # The sets that are searched side by side.


def nearest_in_each(
    train_sets: np.ndarray, queries: np.ndarray, k: int, metric: str = "euclidean"
) -> tuple[np.ndarray, np.ndarray]:
    """Search T training sets (n, T, d), each for its own row of `queries` (T, d), on one thread.

    Return the distances and rows (T, k), by the rules of `nearest_neighbors`.
    """
    number = metric_number(metric)
    train_sets = frozen(as_numbers(train_sets, "training sets", 3))
    queries = frozen(as_numbers(queries, "queries", 2))
    n, sets, d = train_sets.shape
    if queries.shape != (sets, d):
        raise KnnexpError(
            f"Training sets of shape {train_sets.shape} need queries of shape {(sets, d)}, "
            f"not {queries.shape}."
        )
    k = check_k(k, n)
    require_finite(queries, "queries")
    best = no_neighbors(sets, k)
    group = min(GROUP, sets + -sets % LANES)
    shortlists = new_shortlists(min(group, sets), k, 1)
    scratch = (
        aligned((group // LANES, d, LANES)),
        aligned((group + LANES,)),
        np.empty((3, max(group, LANES)), np.int64),
        shortlists,
        new_sorting_space(shortlists),
    )
    if sets and not _search_sets(train_sets, queries, number, best, scratch):
        require_finite(train_sets.reshape(n, -1), "training sets")
    return best


@lean_kernel
def _search_sets(
    train_sets: np.ndarray, queries: np.ndarray, metric: int, best: Any, scratch: Any
) -> bool:
    """Fill in the best of each set, with a set in each lane. Return whether all gaps are finite."""
    centres, reaches, integers, shortlists, space = scratch
    counts, thin_at, starts = integers[0], integers[1], integers[2]
    distances, rows = best
    (n, sets, d), k = train_sets.shape, rows.shape[1]
    zero = spread(0.0)
    check = zero
    for first in range(0, sets, GROUP):
        group = min(GROUP, sets - first)
        for t in range(group + -group % LANES):
            counts[t], thin_at[t], reaches[t] = 0, 2 * k, np.inf
            for j in range(d):
                centres[t >> 3, j, t & 7] = queries[first + min(t, group - 1), j]
        for row in range(n):
            for eight in range(0, group, LANES):
                for lane in range(LANES):
                    starts[lane] = (row * sets + first + min(eight + lane, group - 1)) * d
                totals, gaps = zero, zero
                for column in range(0, d, LANES):
                    columns = load_rows(train_sets, starts, column, d - column)
                    for j in range(LANES):
                        if column + j < d:
                            gap = columns[j] - load(centres, eight * d + (column + j) * LANES)
                            totals, gaps = add_gap(totals, gap, metric), gaps + gap
                check = check + gaps * zero
                hits = (totals <= load(reaches, eight)) & first_lanes(group - eight)
                store(reaches, len(reaches) - LANES, totals)
                while hits:
                    lane = lowest_lane(hits)
                    hits &= hits - 1
                    t = at(eight + lane)
                    shortlist, count = shortlists[t], counts[t]
                    shortlist[0, at(count)] = reaches[at(len(reaches) - LANES + lane)]
                    shortlist[1, at(count)] = row
                    count += 1
                    if count >= thin_at[t]:
                        count, reaches[t] = thin_totals(shortlist, count, k, reaches[t])
                        if is_crowded(count, k):
                            own = first + eight + lane
                            merge(shortlist, count, 0, metric, (distances[own], rows[own]), space)
                            count = 0
                            reaches[t] = min(reaches[t], reach_of(distances[own, k - 1], metric))
                        thin_at[t] = count + k + 2
                    counts[t] = count
        for own in range(first, first + group):
            shortlist = shortlists[own - first]
            count, _ = thin_totals(shortlist, counts[own - first], k, reaches[own - first])
            merge(shortlist, count, 0, metric, (distances[own], rows[own]), space)
    return (check <= zero) == first_lanes(LANES)
