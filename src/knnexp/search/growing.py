"""The search that users call: it feeds the training set, block by block, to the faster method."""

import math

import numpy as np

from knnexp.errors import KnnexpError
from knnexp.search.checks import (
    as_numbers,
    check_count,
    check_k,
    frozen,
    metric_number,
    require_finite,
)
from knnexp.search.scan import scan
from knnexp.search.shortlist import no_neighbors
from knnexp.search.tile import WIDTH
from knnexp.search.tree import build_tree, home_leaves, search_tree
from knnexp.search.workers import Workers

BLOCK_VALUES = 2**23  # 64 MB as float64.
PROBES = 8
FORCE = None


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
        if threads is None:
            from joblib import cpu_count  # One thread needs no joblib.

            threads = cpu_count()
        self._threads = check_count(threads, "threads")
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
        if not len(block):
            return
        with Workers(self._threads) as workers:
            for part in np.array_split(block, min(-(-block.size // BLOCK_VALUES), len(block))):
                self._search(frozen(part), workers)
                self._rows += len(part)

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows (m, min(k, rows so far)) of the neighbours so far, as copies."""
        distances, rows = self._best
        return distances[:, : self._rows].copy(), rows[:, : self._rows].copy()

    def _search(self, block: np.ndarray, workers: Workers) -> None:
        """Use the tree if a few queries show that it beats the scan. Times are rough, in ns."""
        queries, metric, best = self._queries, self._metric, self._best
        (n, d), (m, k) = block.shape, best[0].shape
        if m == 0:
            require_finite(block, "training set", range(self._rows, self._rows + n))
            return
        leaf_size = int(min(max(32, k / 4, n / m), 512))
        entries = k * math.log1p(n / max(k, self._rows))
        scan_time = n * (d + 4) / (15 * WIDTH) + 6 * entries
        build_time = n * (d + (1.5 + d / 8) * math.log2(2 + n / leaf_size))
        # The more columns, the likelier it is that the tree is built in vain.
        wanted = m * scan_time / workers.threads > build_time * min(max(1, d / 4), 5)
        if FORCE == "tree" or (wanted and not FORCE):
            require_finite(block, "training set", range(self._rows, self._rows + n))
            tree = build_tree(block, leaf_size)
            probes = np.arange(0, m, -(-m // PROBES))
            trial = (best[0][probes], best[1][probes])
            vectors = search_tree(
                tree, self._rows, frozen(queries[probes]), np.arange(len(probes)), metric, trial
            )
            tree_time = vectors / len(probes) * (3 + 0.7 * d)
            if FORCE or tree_time < scan_time:
                order = np.arange(m)
                if tree.tiles.nbytes > 1e6:
                    workers.share(
                        lambda a, b: home_leaves(tree, queries[a:b], metric, order[a:b]), m, 50 * m
                    )
                    order = np.argsort(order)
                workers.share(
                    lambda a, b: search_tree(tree, self._rows, queries, order[a:b], metric, best),
                    m,
                    m * (tree_time + 20 * k),
                )
                return
        scan(block, self._rows, queries, metric, best, workers)
