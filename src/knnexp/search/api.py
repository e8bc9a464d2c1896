"""The searches that users call: whole, growing, or many training sets at once."""

import numpy as np

from knnexp.errors import KnnexpError
from knnexp.search.best import no_neighbors
from knnexp.search.checks import (
    as_numbers,
    check_count,
    check_k,
    check_threads,
    frozen,
    metric_number,
    require_finite,
)
from knnexp.search.choice import COPIED_VALUES, search_block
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
    queries = as_numbers(queries, "queries", 2)
    _check_columns(train, queries)
    number, best = metric_number(metric), no_neighbors(len(queries), check_k(k, len(train)))
    step = max(1, COPIED_VALUES // queries.shape[1])
    with Workers(check_threads(threads)) as workers:
        for start in range(0, max(len(queries), 1), step):
            part = slice(start, start + step)
            asked = frozen(queries[part].astype(np.float64, copy=False))
            require_finite(asked, "queries", range(start, len(queries)))
            search_block(train, 0, asked, number, (best[0][part], best[1][part]), workers)
    return best


def _check_columns(train: np.ndarray, queries: np.ndarray) -> None:
    if train.shape[1] != queries.shape[1]:
        raise KnnexpError(
            f"The training set has {train.shape[1]} columns and the queries have "
            f"{queries.shape[1]}. Give both the same columns."
        )


class GrowingSearch:
    """`nearest_neighbors` for a training set that arrives in blocks and is never held whole."""

    def __init__(
        self, queries: np.ndarray, k: int, metric: str = "euclidean", *, threads: int | None = 1
    ) -> None:
        self._threads = check_threads(threads)
        self._metric = metric_number(metric)
        self._queries = frozen(as_numbers(queries, "queries", 2).astype(np.float64, order="C"))
        require_finite(self._queries, "queries")
        self._best = no_neighbors(len(self._queries), check_count(k, "K"))
        self._rows = 0
        self._sound = True

    def add(self, block: np.ndarray) -> None:
        """Take in the next rows (rows, d) of the training set. They are not kept."""
        block = as_numbers(block, "training set", 2)
        _check_columns(block, self._queries)
        self._require_sound()
        self._sound = False  # An error may leave some of the block among the neighbours.
        with Workers(self._threads) as workers:
            search_block(block, self._rows, self._queries, self._metric, self._best, workers)
        self._rows += len(block)
        self._sound = True

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows (m, min(k, rows so far)) of the neighbours so far, as copies."""
        self._require_sound()
        distances, rows = self._best
        return distances[:, : self._rows].copy(), rows[:, : self._rows].copy()

    def _require_sound(self) -> None:
        if not self._sound:
            raise KnnexpError("An earlier block could not be added. Start a new GrowingSearch.")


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
