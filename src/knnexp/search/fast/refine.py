"""Searching by a bound: find the rows that it ranks first, and measure only those."""

from typing import Any

import numpy as np

from knnexp.search.arguments import COPIED_VALUES, frozen, require_finite
from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.best import NO_ROW
from knnexp.search.fast.bounds import Bound, bound_for
from knnexp.search.fast.choice import search_block
from knnexp.search.fast.pairs import merge_pairs
from knnexp.search.fast.workers import Workers
from knnexp.search.metrics import Metric
from knnexp.search.plain import Best, no_neighbors

CANDIDATES = 2**21  # The most that are held at once, unless one query needs more.


def search_by_bound(
    metric: Metric,
    block: np.ndarray,
    first_row: int,
    queries: np.ndarray,
    exact: Any,
    best: Best,
    workers: Workers,
) -> None:
    """Merge the block's rows into the best of each query. `exact` is the kernels' `metric`."""
    (n, d), (m, k) = block.shape, best[0].shape
    if not m:
        require_finite(block, "training set", range(first_row, first_row + n))
        return
    parts = -(-n // max(1, COPIED_VALUES // (d + 2)))
    for i in range(parts):
        start = n * i // parts
        part = frozen(block[start : n * (i + 1) // parts])
        bound = bound_for(metric, part, first_row + start, queries, workers)
        waiting, measured, wanted = np.arange(m), 0, k + 1 + int((k + 8) * bound.looseness)
        while len(waiting) and measured < len(part):
            ranks = range(measured, min(wanted, len(part)))
            step = max(1, CANDIDATES // ranks.stop)
            waiting = np.concatenate(
                [
                    _take(
                        part, first_row + start, queries, exact, best, workers, bound, asked, ranks
                    )
                    for asked in np.split(waiting, range(step, len(waiting), step))
                ]
            )
            measured, wanted = ranks.stop, 8 * wanted


def _take(
    part: np.ndarray,
    first_row: int,
    queries: np.ndarray,
    exact: Any,
    best: Best,
    workers: Workers,
    bound: Bound,
    asked: np.ndarray,
    ranks: range,
) -> np.ndarray:
    """Measure the rows with these ranks under the bound. Return the queries that need more."""

    @np.errstate(over="ignore")
    def reach() -> np.ndarray:
        return bound.reach(best[0][asked, -1])

    floors, rows = found = no_neighbors(len(asked), ranks.stop)
    floors[:] = reach()[:, None]  # Only rows within reach can take these places.
    search_block(bound.rows, first_row, frozen(bound.queries[asked]), bound.metric, found, workers)

    def measure(start: int, stop: int) -> None:
        pairs = np.empty(((stop - start) * len(ranks), 2), np.int32)
        count = _list_pairs(rows[start:stop], ranks.start, asked[start:stop], first_row, pairs)
        merge_pairs(part, first_row, queries, pairs[:count], exact, best)

    workers.share(measure, len(asked), len(asked) * len(ranks) * (20 + part.shape[1]))
    return asked[(rows[:, -1] != NO_ROW) & (floors[:, -1] <= reach())]


@lean_kernel
def _list_pairs(
    rows: np.ndarray, skipped: int, asked: np.ndarray, first_row: int, pairs: np.ndarray
) -> int:
    count = 0
    for i in range(len(rows)):
        for row in rows[i, skipped:]:
            pairs[at(count), 0], pairs[at(count), 1] = row - first_row, asked[i]
            count += row != NO_ROW
    return count
