"""The search as the lecture states it: measure every distance, and sort.

It shares no code with the tuned search, which every run holds against it.
"""

import numpy as np

# The running totals add the columns in order, as the tuned search does, so the two tie alike.
_LENGTHS = {
    "euclidean": lambda gaps: np.sqrt(np.cumsum(gaps * gaps, axis=1)[:, -1]),
    "manhattan": lambda gaps: np.cumsum(abs(gaps), axis=1)[:, -1],
    "chebyshev": lambda gaps: abs(gaps).max(axis=1),
}
_CACHED_VALUES = 2**15


def plain_distances(a: np.ndarray, b: np.ndarray, metric: str) -> np.ndarray:
    """From each row of `a` to the same row of `b`, or to the one point `b`."""
    return _LENGTHS[metric](np.subtract(a, b, dtype=np.float64))


class PlainSearch:
    """The k nearest rows of one query, among the blocks of rows that have been added."""

    def __init__(self, query: np.ndarray, k: int, metric: str) -> None:
        self.query, self.k, self.metric = query, k, metric
        self.distances, self.rows = np.empty(0), np.empty(0, np.int64)
        self.points = np.empty((0, len(query)))
        self.added = 0

    def add(self, block: np.ndarray) -> None:
        pieces = np.array_split(block, 1 + block.size // _CACHED_VALUES)
        new = np.concatenate([plain_distances(rows, self.query, self.metric) for rows in pieces])
        within = np.flatnonzero(new <= np.sort(new)[: self.k][-1])
        # The sorts are stable, so the earlier row wins a tie.
        within = within[np.argsort(new[within], kind="stable")[: self.k]]
        distances = np.concatenate([self.distances, new[within]])
        nearest = np.argsort(distances, kind="stable")[: self.k]
        self.distances = distances[nearest]
        self.rows = np.concatenate([self.rows, self.added + within])[nearest]
        self.points = np.concatenate([self.points, block[within]])[nearest]
        self.added += len(block)
