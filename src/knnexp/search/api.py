"""The searches that users call: whole, growing, or many training sets at once."""

import numpy as np

from knnexp.errors import KnnexpError
from knnexp.search.best import no_neighbors
from knnexp.search.checks import (
    as_numbers,
    check_count,
    check_k,
    frozen,
    metric_number,
    require_finite,
)
from knnexp.search.choice import search_block
from knnexp.search.direct import search_directly
from knnexp.search.workers import Workers


def nearest_neighbors(
    train: np.ndarray,
    queries: np.ndarray,
    k: int,
    metric: str = "euclidean",
    *,
    threads: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the k rows of `train` (n, d) that are nearest to each row of `queries` (m, d).

    Return their float64 distances and int64 row numbers, both (m, k), nearest first. Of two
    equally distant rows the earlier is nearer. `metric` is euclidean, manhattan or chebyshev.
    `threads` defaults to the CPUs at hand, and never changes the result.
    """
    train = as_numbers(train, "training set", 2)
    search = GrowingSearch(queries, check_k(k, len(train)), metric, threads=threads)
    search.add(train)
    return search._best


class GrowingSearch:
    """`nearest_neighbors` for a training set that arrives in blocks and is never held whole."""

    def __init__(
        self, queries: np.ndarray, k: int, metric: str = "euclidean", *, threads: int | None = 1
    ) -> None:
        self._threads = None if threads is None else check_count(threads, "threads")
        self._metric = metric_number(metric)
        self._queries = frozen(as_numbers(queries, "queries", 2).astype(np.float64, order="C"))
        require_finite(self._queries, "queries")
        self._best = no_neighbors(len(self._queries), check_count(k, "K"))
        self._rows = 0

    def add(self, block: np.ndarray) -> None:
        """Take in the next rows (rows, d) of the training set. They are not kept."""
        block = as_numbers(block, "training set", 2)
        d = self._queries.shape[1]
        if block.shape[1] != d:
            raise KnnexpError(
                f"The training set has {block.shape[1]} columns and the queries have {d}. "
                "Give both the same columns."
            )
        with Workers(self._threads) as workers:
            search_block(block, self._rows, self._queries, self._metric, self._best, workers)
        self._rows += len(block)

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows (m, min(k, rows so far)) of the neighbours so far, as copies."""
        distances, rows = self._best
        return distances[:, : self._rows].copy(), rows[:, : self._rows].copy()


def nearest_in_each(
    train_sets: np.ndarray, queries: np.ndarray, k: int, metric: str = "euclidean"
) -> tuple[np.ndarray, np.ndarray]:
    """Search T training sets (n, T, d), each for its own row of `queries` (T, d), on one thread.

    Return the distances and rows (T, k), by the rules of `nearest_neighbors`.
    """
    number = metric_number(metric)
    train_sets = frozen(as_numbers(train_sets, "training sets", 3))
    queries = frozen(as_numbers(queries, "queries", 2).astype(np.float64, copy=False))
    n, sets, d = train_sets.shape
    if queries.shape != (sets, d):
        raise KnnexpError(
            f"Training sets of shape {train_sets.shape} need queries of shape {(sets, d)}, "
            f"not {queries.shape}."
        )
    best = no_neighbors(sets, check_k(k, n))
    if not search_directly(train_sets, 0, queries, number, best):
        require_finite(queries, "queries")
        require_finite(train_sets.reshape(n, -1), "training sets")
    return best
