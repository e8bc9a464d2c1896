"""The tuned search, with the methods of `PlainEngine`, and the index for repeated searches."""

import math
import threading
from contextlib import nullcontext
from typing import Any

import numpy as np

from knnexp.search.arguments import frozen, require_finite
from knnexp.search.compiled import IS_COMPILING
from knnexp.search.fast.codes import CodedRows, code_rows, fit_grid, share_outside
from knnexp.search.fast.direct import measure_pairs, search_directly
from knnexp.search.fast.distance import CHEBYSHEV, EUCLIDEAN, MANHATTAN, Angle, exponents
from knnexp.search.fast.duplicates import first_copies, renumbered
from knnexp.search.fast.methods import (
    PROBES,
    TreeSearch,
    fastest,
    leaf_size,
    search_block,
    tree_may_win,
)
from knnexp.search.fast.scan import can_scan, scan
from knnexp.search.fast.thread_pool import Workers
from knnexp.search.fast.tile import PANEL
from knnexp.search.fast.time_model import direct_time, scan_time
from knnexp.search.metrics import Cosine, Metric, Minkowski
from knnexp.search.plain import Best, no_neighbors

# The metrics that need no bound, and the numbers that stand for them in a kernel.
KERNELS: dict[Metric, int] = {
    Minkowski(2): EUCLIDEAN,
    Minkowski(1): MANHATTAN,
    Minkowski(math.inf): CHEBYSHEV,
}
MANY_QUERIES = 256  # For this many queries it is faster to code the rows again, on a new grid.


def has_kernels(metric: Metric) -> bool:
    """False for a subclass, which may measure in its own way, and under NUMBA_DISABLE_JIT=1."""
    return IS_COMPILING and type(metric) in (Minkowski, Cosine)


def _for_kernels(metric: Metric) -> Any:
    if metric in KERNELS:
        return KERNELS[metric]
    return exponents(metric.p) if isinstance(metric, Minkowski) else Angle()


class FastEngine:
    def __init__(
        self, metric: Metric, threads: int | None, cache: IndexCache | None = None
    ) -> None:
        self.metric, self.workers, self.cache = _for_kernels(metric), Workers(threads), cache

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return measure_pairs(frozen(a), frozen(b), self.metric)

    def search(self, block: np.ndarray, first_row: int, queries: np.ndarray, best: Best) -> None:
        search = self.cache.search if self.cache else search_block
        if not isinstance(self.metric, Angle) or (is_zero := ~queries.any(axis=1)).sum() == 0:
            search(block, first_row, frozen(queries), self.metric, best, self.workers)
            return
        # A zero vector is equally far from every row, so it needs only the first ones.
        first_rows = block[: best[0].shape[1]]
        for how, rows, asked in (search, block, ~is_zero), (search_block, first_rows, is_zero):
            found = best[0][asked], best[1][asked]
            how(rows, first_row, frozen(queries[asked]), self.metric, found, self.workers)
            best[0][asked], best[1][asked] = found

    def search_each(self, sets: np.ndarray, queries: np.ndarray, best: Best) -> None:
        if not search_directly(frozen(sets), 0, frozen(queries), self.metric, best):
            require_finite(queries, "queries")
            require_finite(sets.reshape(len(sets), -1), "training sets")


class IndexCache:
    """Does `search_block` on the same block again and again, with one index for all threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_first = True
        self._index: _Index | None = None

    def search(
        self,
        block: np.ndarray,
        first_row: int,
        queries: np.ndarray,
        metric: Any,
        best: Best,
        workers: Workers,
    ) -> None:
        m, k = best[0].shape
        # A first search is often the only one, and is quickest if it prepares just what it needs.
        # It also refuses the rows that are not finite.
        if self._is_first or not m:
            search_block(block, first_row, queries, metric, best, workers)
            self._is_first = False
            return
        with self._lock:
            if not (self._index and self._index.serves(metric, k)):
                self._index = _Index(block, first_row, metric, k)
            index = self._index
        index.search(queries, best, workers)


class _Index:
    """The rows' tree, if it is fast enough, and their codes, once a scan has needed them."""

    def __init__(self, block: np.ndarray, first_row: int, metric: Any, k: int) -> None:
        block = frozen(block)
        self._first_row, self._metric, self._copies = first_row, metric, k
        self._rows = first_copies(block, k)
        self._block = block if self._rows is None else frozen(block[self._rows])
        self._lock = threading.Lock()
        self._coded: CodedRows | None = None
        self._tree: TreeSearch | None = None
        self._tree_times: dict[int, float] = {}  # For each k.
        n = len(self._block)
        self._sample = frozen(self._block[:: -(-n // PROBES)])
        if tree_may_win(self._block, self._sample, k, metric):
            self._tree = TreeSearch(
                self._block, first_row, self._sample, metric, leaf_size(n, n, k)
            )
        if self._tree_time(k) > min(self._other_times(1, k).values()):
            self._tree = None

    def serves(self, metric: Any, k: int) -> bool:
        return metric == self._metric and (self._rows is None or k <= self._copies)

    def search(self, queries: np.ndarray, best: Best, workers: Workers) -> None:
        (m, k), tree, rows = best[0].shape, self._tree, self._rows
        # The queries may be unlike the rows. If there are many, time the tree on a few of them.
        each = tree.probe(queries, best) if tree and m >= 8 * PROBES else self._tree_time(k)
        times = self._other_times(m, k) | {"tree": m * each}
        method = fastest(times)
        with nullcontext() if rows is None else renumbered(best, self._first_row, rows):
            if tree and method == "tree":
                tree.search(queries, best, workers, each)
            elif not (method == "scan" and self._scan(queries, best, workers, times["scan"])):
                search_block(self._block, self._first_row, queries, self._metric, best, workers)

    def _tree_time(self, k: int) -> float:
        """The tree's estimated time for one query that resembles the rows."""
        if not self._tree:
            return math.inf
        if k not in self._tree_times:
            trial = no_neighbors(len(self._sample), k + 1)  # Each of them also finds itself.
            self._tree_times[k] = self._tree.probe(self._sample, trial)
        return self._tree_times[k]

    def _other_times(self, m: int, k: int) -> dict[str, float]:
        n, d = self._block.shape
        times = {"direct": m * direct_time(n, d, k, self._metric)}
        if can_scan(d, k, self._metric):
            # A part of a panel costs as much as a full one. The half is for reading fewer bytes.
            times["scan"] = 6e4 + (m + -m % PANEL) * scan_time(n, d, k) / 2
        return times

    def _scan(self, queries: np.ndarray, best: Best, workers: Workers, time: float) -> bool:
        """Scan the stored codes. Return False instead if the queries need a grid of their own."""
        block, first_row, metric = self._block, self._first_row, self._metric
        if len(queries) >= MANY_QUERIES:
            return False
        with self._lock:
            if not self._coded:
                self._coded = code_rows(block, first_row, fit_grid(block, block, metric), workers)
            coded = self._coded
        if share_outside(queries, coded.grid) > 1 / 16:
            return False

        def search(rows: slice, found: Best, team: Workers) -> None:
            scan(coded.only(rows), first_row + rows.start, queries, metric, found, team)

        workers.share_rows(search, len(block), best, time)
        return True
