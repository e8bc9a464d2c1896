"""The search as the lecture states it: measure every distance, and sort.

It works with any metric. It shares no code with the tuned search, so every run uses it as a check.
"""

from collections.abc import Callable

import numpy as np

from knnexp.search.arguments import require_finite
from knnexp.search.metrics import Metric, as_metric

# The best neighbours found so far: their distances and rows, both (queries, k), nearest first.
Best = tuple[np.ndarray, np.ndarray]

_CACHED_VALUES = 2**15  # A piece of this size stays in the CPU's cache.


def no_neighbors(queries: int, k: int) -> Best:
    """Placeholders that any real row beats, even at an infinite distance."""
    return np.full((queries, k), np.inf), np.full((queries, k), np.iinfo(np.int64).max)


class PlainEngine:
    def __init__(self, metric: Metric) -> None:
        self.metric = metric

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.metric.between(a, b)

    def search(self, block: np.ndarray, first_row: int, queries: np.ndarray, best: Best) -> None:
        """Merge the block's rows, numbered from `first_row`, into the best of each query."""
        require_finite(block, "training set", range(first_row, first_row + len(block)))
        pieces = np.array_split(block, 1 + block.size // _CACHED_VALUES)
        for query, distances, rows in zip(queries, *best, strict=True):
            new = np.concatenate([self.metric.between(piece, query) for piece in pieces])
            near = np.flatnonzero(new <= np.sort(new)[: len(rows)].max(initial=0))
            all_distances, all_rows = np.r_[distances, new[near]], np.r_[rows, first_row + near]
            nearest = np.lexsort((all_rows, all_distances))[: len(rows)]  # Ties: the earlier row.
            distances[:], rows[:] = all_distances[nearest], all_rows[nearest]

    def search_each(self, sets: np.ndarray, queries: np.ndarray, best: Best) -> None:
        """Search each of the training `sets` (n, T, d) for its own query."""
        require_finite(queries, "queries")
        for t in range(len(queries)):
            own = slice(t, t + 1)
            self.search(sets[:, t], 0, queries[own], (best[0][own], best[1][own]))


class Witness:
    """A plain search for one query in a training set that arrives in blocks, to check another."""

    def __init__(self, query: np.ndarray, k: int, metric: str | Metric) -> None:
        self.engine, self.query = PlainEngine(as_metric(metric)), query[None]
        self.engine.metric.require_in_range(len(query))
        self.best, self.added = no_neighbors(1, k), 0
        self.distances, self.rows, self.values = np.empty(0), np.empty(0, np.int64), np.empty(0)

    def add(self, block: np.ndarray, f: Callable[[np.ndarray], np.ndarray] | None = None) -> None:
        """Take in the next rows. If `f` is given, `values` holds f at each neighbour."""
        self.engine.search(block, self.added, self.query, self.best)
        self.distances, self.rows = (side[0, : self.added + len(block)] for side in self.best)
        if f and (is_new := self.rows >= self.added).any():
            values = np.empty(len(self.rows))
            values[is_new] = f(block[self.rows[is_new] - self.added])
            # Those that stay are the first of the earlier neighbours, and keep their order.
            values[~is_new] = self.values[: np.sum(~is_new)]
            self.values = values
        self.added += len(block)
