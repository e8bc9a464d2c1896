"""Searching by a bound: measure the rows that it ranks first, until it rules out all the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knnexp.search.arguments import frozen
from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.best import NO_ROW
from knnexp.search.fast.bounds import Bound
from knnexp.search.fast.pairs import merge_pairs
from knnexp.search.plain import Best, no_neighbors

CANDIDATES = 2**18  # The most that a thread holds at once, unless one query needs more.


def search_by_bound(
    search: Callable[[np.ndarray, Best], object], bound: Bound, job: Any, start: int, stop: int
) -> None:
    """Do the job for the queries from start to stop. `search(queries, best)` ranks by the bound."""
    part, first_row, queries, metric, (distances, rows) = job
    if bound.reach is None:
        search(queries[start:stop], (distances[start:stop], rows[start:stop]))
        return
    reach, k = np.errstate(all="ignore")(bound.reach), rows.shape[1]
    waiting, done, wanted = np.arange(start, stop), 0, k + 1 + bound.extra_rows(k)
    while len(waiting) and done < len(part):
        wanted = min(wanted, len(part))
        step, unsure = max(1, CANDIDATES // wanted), []
        for asked in (waiting[first : first + step] for first in range(0, len(waiting), step)):
            floors, ranked = found = no_neighbors(len(asked), wanted)
            floors[:] = reach(distances[asked, -1:])  # Only rows within reach take a place.
            search(bound.place(frozen(queries.take(asked, axis=0))), found)
            pairs = np.empty((ranked.size, 2), np.int32)
            count = _list_pairs(ranked, done, asked, first_row, pairs)
            merge_pairs(part, first_row, queries, pairs[:count], metric, (distances, rows))
            full = ranked[:, -1] != NO_ROW
            unsure.append(asked[full & (floors[:, -1] <= reach(distances[asked, -1]))])
        # A longer ranking begins with the same rows, which need no second measuring.
        waiting, done, wanted = np.concatenate(unsure), wanted, 8 * wanted


@lean_kernel
def _list_pairs(
    ranked: np.ndarray, done: int, asked: np.ndarray, first_row: int, pairs: np.ndarray
) -> int:
    count = 0
    for i in range(len(ranked)):
        for row in ranked[i, done:]:
            pairs[at(count), 0], pairs[at(count), 1] = row - first_row, asked[i]
            count += row != NO_ROW
    return count
