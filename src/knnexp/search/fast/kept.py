"""Searching one training set again and again, with a tree and codes that are made only once."""

import math
import threading
from contextlib import nullcontext
from typing import Any

import numpy as np

from knnexp.search.arguments import frozen
from knnexp.search.fast.choice import leaf_size, search_block, tree_may_win
from knnexp.search.fast.codes import CodedRows, code_rows, fit_grid, share_outside
from knnexp.search.fast.duplicates import first_copies, renumbered
from knnexp.search.fast.methods import PROBES, TreeSearch
from knnexp.search.fast.scan import can_scan, scan
from knnexp.search.fast.tile import PANEL
from knnexp.search.fast.times import direct_time, scan_time
from knnexp.search.fast.workers import Workers
from knnexp.search.plain import Best, no_neighbors

MANY_QUERIES = 256  # So many hardly notice the coding, and gain from a grid that is fitted to them.


class Keeper:
    """`search_block` for a block that is the same every time. Threads may share it."""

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
    """For one metric. It has a tree if that prunes, and codes once a scan has needed them."""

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
        # Many queries are worth a probe of their own, as they may be unlike the rows.
        each = tree.probe(queries, best) if tree and m >= 8 * PROBES else self._tree_time(k)
        times = self._other_times(m, k) | {"tree": m * each}
        method = fastest(times)
        with nullcontext() if rows is None else renumbered(best, self._first_row, rows):
            if tree and method == "tree":
                tree.search(queries, best, workers, each)
            elif not (method == "scan" and self._scan(queries, best, workers, times["scan"])):
                search_block(self._block, self._first_row, queries, self._metric, best, workers)

    def _tree_time(self, k: int) -> float:
        """For one query like the rows."""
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
            # A panel costs the same however empty. The half is for reading a quarter of the bytes.
            times["scan"] = 6e4 + (m + -m % PANEL) * scan_time(n, d, k) / 2
        return times

    def _scan(self, queries: np.ndarray, best: Best, workers: Workers, time: float) -> bool:
        """Scan, unless the queries need a grid of their own. Say if it did."""
        block, first_row, metric = self._block, self._first_row, self._metric
        if len(queries) >= MANY_QUERIES:
            return False
        with self._lock:
            if not self._coded:
                self._coded = code_rows(block, first_row, fit_grid(block, block, metric), workers)
            coded = self._coded
        if share_outside(queries, coded.grid) > 1 / 16:
            return False

        def search(rows: slice, found: Best, crew: Workers) -> None:
            scan(coded.only(rows), first_row + rows.start, queries, metric, found, crew)

        workers.share_rows(search, len(block), best, time)
        return True


def fastest(times: dict[str, float]) -> str:
    return min(times, key=times.__getitem__)
