"""The search functions that users call, and the choice between the plain and the tuned search."""

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.search.arguments import (
    COPIED_VALUES,
    as_numbers,
    check_count,
    check_k,
    check_threads,
    require_finite,
)
from knnexp.search.metrics import Metric, as_metric
from knnexp.search.plain import Best, PlainEngine, no_neighbors
lazy from knnexp.search.fast.engine import FastEngine, IndexCache, has_kernels


def _engine(
    metric: Metric, d: int, threads: int | None = 1, cache: IndexCache | None = None
) -> FastEngine | PlainEngine:
    """The tuned search if it can be used, else the plain one. numba is not loaded before this."""
    metric.require_in_range(d)
    threads = check_threads(threads)
    return FastEngine(metric, threads, cache) if has_kernels(metric) else PlainEngine(metric)


def _as_floats(values: np.ndarray, name: str) -> np.ndarray:
    return as_numbers(values, name, 2).astype(np.float64, copy=False)


def nearest_neighbors(
    train: np.ndarray,
    queries: np.ndarray,
    k: int,
    metric: str | Metric = "euclidean",
    *,
    threads: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the k rows of `train` (n, d) that are nearest to each row of `queries` (m, d).

    Parameters
    ----------
    train : array of shape (n, d)
    queries : array of shape (m, d)
    k : int
    metric : str
        euclidean, manhattan, chebyshev, lP (such as l0.5 or l3) or cosine. Under cosine, a zero
        vector is at distance 1 from every point.
    threads : int, optional
        By default, every CPU is used. The result does not depend on this.

    Returns
    -------
    distances, rows : arrays of shape (m, k)
        The nearest comes first. Of two equally distant rows, the earlier one is nearer.

    Examples
    --------
    >>> nearest_neighbors([[0, 0], [3, 4], [1, 0]], [[3, 0]], k=2)
    (array([[2., 3.]]), array([[2, 0]]))
    """
    return _nearest(as_numbers(train, "training set", 2), queries, k, metric, threads)


def _nearest(
    train: np.ndarray,
    queries: np.ndarray,
    k: int,
    metric: str | Metric,
    threads: int | None,
    cache: IndexCache | None = None,
) -> Best:
    queries = as_numbers(queries, "queries", 2)
    _check_columns(train, queries)
    metric, d = as_metric(metric), train.shape[1]
    engine = _engine(metric, d, threads, cache)
    best = no_neighbors(len(queries), check_k(k, len(train)))
    step = max(1, COPIED_VALUES // d)
    for start in range(0, max(len(queries), 1), step):
        part = slice(start, start + step)
        asked = queries[part].astype(np.float64, copy=False)
        require_finite(asked, "queries", range(start, len(queries)))
        engine.search(train, 0, asked, (best[0][part], best[1][part]))
    metric.require_in_range(d, best[0])
    return best


def _check_columns(train: np.ndarray, queries: np.ndarray) -> None:
    if train.shape[1] != queries.shape[1]:
        raise KnnexpError(
            f"The training set has {train.shape[1]} columns and the queries have "
            f"{queries.shape[1]}. Give both the same columns."
        )


class RepeatedSearch:
    """`nearest_neighbors` for one training set, with an index that is kept between the searches.

    `train` is not copied, and must not be changed afterwards. Threads may share the search. A
    pickle or a copy holds only the rows.
    """

    def __init__(self, train: np.ndarray) -> None:
        self.train, self._cache = as_numbers(train, "training set", 2).view(), IndexCache()
        self.train.flags.writeable = False

    def __reduce__(self) -> tuple[type, tuple[np.ndarray]]:
        return type(self), (self.train,)

    def nearest(
        self,
        queries: np.ndarray,
        k: int,
        metric: str | Metric = "euclidean",
        *,
        threads: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        return _nearest(self.train, queries, k, metric, threads, self._cache)


class GrowingSearch:
    """`nearest_neighbors` for a training set that arrives in blocks and is never held whole."""

    def __init__(
        self,
        queries: np.ndarray,
        k: int,
        metric: str | Metric = "euclidean",
        *,
        threads: int | None = 1,
    ) -> None:
        self._metric, self._queries = as_metric(metric), _as_floats(queries, "queries").copy()
        self._engine = _engine(self._metric, self._queries.shape[1], threads)
        require_finite(self._queries, "queries")
        self._best = no_neighbors(len(self._queries), check_count(k, "K"))
        self._rows = 0
        self._intact = True

    def add(self, block: np.ndarray) -> None:
        """Take in the next rows (rows, d) of the training set. They are not kept."""
        block = as_numbers(block, "training set", 2)
        _check_columns(block, self._queries)
        self._require_intact()
        self._intact = False  # An error may leave some of the block among the neighbours.
        self._engine.search(block, self._rows, self._queries, self._best)
        self._rows += len(block)
        self._intact = True

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows (m, min(k, rows so far)) of the neighbours so far, as copies."""
        self._require_intact()
        distances, rows = (side[:, : self._rows].copy() for side in self._best)
        self._metric.require_in_range(self._queries.shape[1], distances)
        return distances, rows

    def _require_intact(self) -> None:
        if not self._intact:
            raise KnnexpError("An earlier block could not be added. Start a new GrowingSearch.")


def nearest_in_each(
    train_sets: np.ndarray, queries: np.ndarray, k: int, metric: str | Metric = "euclidean"
) -> tuple[np.ndarray, np.ndarray]:
    """Search T training sets (n, T, d), each for its own row of `queries` (T, d), on one thread.

    Return the distances and rows (T, k), by the rules of `nearest_neighbors`.
    """
    metric = as_metric(metric)
    train_sets, queries = as_numbers(train_sets, "training sets", 3), _as_floats(queries, "queries")
    n, sets, d = train_sets.shape
    if queries.shape != (sets, d):
        raise KnnexpError(
            f"Training sets of shape {train_sets.shape} need queries of shape {(sets, d)}, "
            f"not {queries.shape}."
        )
    best = no_neighbors(sets, check_k(k, n))
    _engine(metric, d).search_each(train_sets, queries, best)
    metric.require_in_range(d, best[0])
    return best


def paired_distances(
    a: np.ndarray, b: np.ndarray, metric: str | Metric = "euclidean"
) -> np.ndarray:
    """From two arrays (m, d), the m distances between their rows, exactly as in a search."""
    a, b = _as_floats(a, "points"), _as_floats(b, "points")
    if a.shape != b.shape:
        raise KnnexpError(f"Points of the shapes {a.shape} and {b.shape} do not pair up.")
    metric, d = as_metric(metric), a.shape[1]
    distances = _engine(metric, d).paired(a, b)
    metric.require_in_range(d, distances)
    return distances


def without_own_row(
    distances: np.ndarray, indices: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Turn a search for k + 1 neighbours of the training `rows` (m,) into leave-one-out's (m, k).

    A row with many earlier copies may not be among its own neighbours. Then the farthest goes.
    """
    own = indices == np.asarray(rows)[:, None]
    own[:, -1] |= ~own.any(axis=1)
    shape = len(indices), indices.shape[1] - 1
    return distances[~own].reshape(shape), indices[~own].reshape(shape)
