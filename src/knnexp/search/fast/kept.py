"""Searching one training set again and again, with a tree and codes that are made only once."""

import math
import threading
from contextlib import nullcontext
from typing import Any

import numpy as np

from knnexp.search.arguments import frozen
from knnexp.search.fast.choice import choose, leaf_size, search_block
from knnexp.search.fast.codes import CodedRows, code_rows, fit_grid, share_outside
from knnexp.search.fast.duplicates import first_copies, renumbered
from knnexp.search.fast.methods import PROBES, TreeSearch
from knnexp.search.fast.scan import can_scan, scan
from knnexp.search.fast.small_integers import FEWEST_QUERIES
from knnexp.search.fast.tile import PANEL
from knnexp.search.fast.times import direct_time, scan_time
from knnexp.search.fast.workers import Workers
from knnexp.search.plain import Best, no_neighbors

TREE_COLUMNS = (
    16  # With more, a tree is tried only once the searches so far would have paid for it.
)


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
    """For one metric. The tree and the codes are each made when they are first needed."""

    def __init__(self, block: np.ndarray, first_row: int, metric: Any, k: int) -> None:
        block = frozen(block)
        self._first_row, self._metric, self._copies = first_row, metric, k
        self._rows = first_copies(block, k)
        self._block = block if self._rows is None else frozen(block[self._rows])
        self._lock = threading.Lock()
        self._coded: CodedRows | None = None
        self._tree: TreeSearch | None = None
        self._tree_times: dict[int, float] = {}  # For each k, with the rows as their own queries.
        self._asked = 0

    def serves(self, metric: Any, k: int) -> bool:
        return metric == self._metric and (self._rows is None or k <= self._copies)

    def search(self, queries: np.ndarray, best: Best, workers: Workers) -> None:
        (n, d), (m, k) = self._block.shape, best[0].shape
        places = m + -m % PANEL  # A panel takes as long however few queries it holds.
        times = {"direct": m * direct_time(n, d, k, self._metric)}
        if can_scan(d, k, self._metric):
            times["scan"] = 6e4 + places * scan_time(n, d, k) / 2
        tree, each = self._tree_for(places, k, min(times.values()) / m, workers)
        if tree and m >= 8 * PROBES:  # These queries may be unlike the rows.
            each = tree.probe(queries, best)
        method = fastest(times | {"tree": m * each})
        rows = self._rows
        with nullcontext() if rows is None else renumbered(best, self._first_row, rows):
            if tree and method == "tree":
                tree.search(queries, best, workers, each)
            elif not (method == "scan" and self._scan(queries, best, workers, times["scan"])):
                search_block(self._block, self._first_row, queries, self._metric, best, workers)

    def _tree_for(
        self, places: int, k: int, rival_time: float, workers: Workers
    ) -> tuple[TreeSearch | None, float]:
        """The tree, if there is one that may be of use, and its usual time for a query."""
        n, d = self._block.shape
        with self._lock:
            self._asked += places
            if k not in self._tree_times and (
                self._tree
                or d <= TREE_COLUMNS
                or choose(n, d, self._asked, k, self._metric, workers) == "tree"
            ):
                own = frozen(self._block[:: -(-n // PROBES)])
                tree = self._tree or TreeSearch(
                    self._block, self._first_row, own, self._metric, leaf_size(n, n, k)
                )
                # One more neighbour, as each of these queries finds itself.
                self._tree_times[k] = tree.probe(own, no_neighbors(len(own), k + 1))
                if d <= TREE_COLUMNS or self._tree_times[k] < rival_time:
                    self._tree = tree
            return self._tree, self._tree_times.get(k, math.inf) if self._tree else math.inf

    def _scan(self, queries: np.ndarray, best: Best, workers: Workers, time: float) -> bool:
        """Scan, unless the queries need a grid of their own. Say if it did."""
        block, first_row, metric = self._block, self._first_row, self._metric
        if len(queries) >= FEWEST_QUERIES:  # So many hardly notice the coding, and may get bytes.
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
