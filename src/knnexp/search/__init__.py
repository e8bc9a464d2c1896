"""Exact nearest-neighbour search."""

import numpy as np

from knnexp.errors import KnnexpError
from knnexp.search.compiled import kernel

METRICS = ("euclidean", "manhattan", "chebyshev")


@kernel
def _scan(block, first, queries, metric, distances, indices):  # type: ignore[no-untyped-def]
    k = distances.shape[1]
    for q in range(len(queries)):
        for row in range(len(block)):
            total = 0.0
            for j in range(block.shape[1]):
                gap = abs(block[row, j] - queries[q, j])
                total = max(total, gap) if metric == 2 else total + (gap if metric else gap * gap)
            if metric == 0:
                total = np.sqrt(total)
            place = min(k, first + row)
            while place > 0 and total < distances[q, place - 1]:
                if place < k:
                    distances[q, place] = distances[q, place - 1]
                    indices[q, place] = indices[q, place - 1]
                place -= 1
            if place < k:
                distances[q, place] = total
                indices[q, place] = first + row


class GrowingSearch:
    """The k nearest rows to each query, in a training set that arrives block by block."""

    def __init__(
        self, queries: np.ndarray, k: int, metric: str = "euclidean", *, threads: int | None = 1
    ) -> None:
        if metric not in METRICS:
            raise KnnexpError(f"Unknown metric {metric!r}. Use one of {', '.join(METRICS)}.")
        self.queries = np.ascontiguousarray(queries, np.float64)
        self.metric, self.rows = METRICS.index(metric), 0
        self.best = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)

    def add(self, block: np.ndarray) -> None:
        block = np.ascontiguousarray(block, np.float64)
        _scan(block, self.rows, self.queries, self.metric, *self.best)
        self.rows += len(block)

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        return self.best[0][:, : self.rows].copy(), self.best[1][:, : self.rows].copy()


def nearest_neighbors(
    train: np.ndarray,
    queries: np.ndarray,
    k: int,
    metric: str = "euclidean",
    *,
    threads: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and rows (m, k) of each query's neighbours, nearest first."""
    if not 1 <= k <= len(train):
        raise KnnexpError(f"K = {k} must lie between 1 and the {len(train)} training rows.")
    search = GrowingSearch(queries, k, metric, threads=threads)
    search.add(train)
    return search.result()


def nearest_in_each(
    train_sets: np.ndarray, queries: np.ndarray, k: int, metric: str = "euclidean"
) -> tuple[np.ndarray, np.ndarray]:
    """Search T training sets (n, T, d), each for its own query (T, d)."""
    found = [
        nearest_neighbors(train_sets[:, t], queries[t : t + 1], k, metric)
        for t in range(len(queries))
    ]
    return np.vstack([f[0] for f in found]), np.vstack([f[1] for f in found])
