"""Choosing the fastest method for a block of rows, and running it on one part at a time."""

from functools import partial
from typing import Any

import numpy as np

from knnexp.search.arguments import COPIED_VALUES, READ_AS_THEY_ARE, frozen, require_finite
from knnexp.search.fast.bounds import Bound, bound_for, search_by_bound
from knnexp.search.fast.codes import code_bytes, code_rows, fit_grid
from knnexp.search.fast.direct import search_directly
from knnexp.search.fast.distance import Angle, Exponents
from knnexp.search.fast.duplicates import first_copies, renumbered
from knnexp.search.fast.scan import can_scan, scan
from knnexp.search.fast.thread_pool import Workers
from knnexp.search.fast.time_model import (
    build_time,
    coding_time,
    direct_time,
    gap_cost,
    scan_time,
    tree_time,
)
from knnexp.search.fast.tree import build_tree, search_tree
from knnexp.search.plain import Best, no_neighbors

CODED_VALUES = 2**26  # The scan codes at most this many values (128 MB) at a time.
FEW_COLUMNS = 12  # With more columns, a tree is first tried on a sample of the rows.
PROBES = 8  # This many queries try a tree before the others use it.


def search_block(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> None:
    """Merge the block's rows, numbered from first_row, into the best of each query."""
    (n, d), (m, k) = block.shape, best[0].shape

    def search(rows: slice, found: Best, team: Workers) -> None:
        _search_parts(block[rows], first_row + rows.start, queries, metric, found, team)

    # With many rows and few queries the threads share out the rows, and otherwise the queries.
    preparing = n * (12 + 0.3 * d)
    if preparing > m * (d * tree_time(d, k) + 60 * k):
        workers.share_rows(search, n, best, preparing)
    else:
        search(slice(0, n), best, workers)


def _search_parts(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> None:
    (n, d), (m, k) = block.shape, best[0].shape
    start = 0
    method = choose(n, d, m, k, metric, workers)
    while start < n:
        parts = -(-(n - start) // _part_rows(method, block, m, k))
        part, first = frozen(block[start : start + (n - start) // parts]), first_row + start
        job = (queries, metric, best, workers)
        if not best[0][:, -1].any():  # No later row comes before one at distance 0.
            require_finite(part, "training set", range(first, first_row + n))
        elif method == "direct":
            measure_every_row(part, first, *job)
        elif (rows := first_copies(part, k)) is not None:
            fewer = part[rows]
            require_finite(fewer, "training set", first + rows)
            with renumbered(best, first, rows):
                _search_parts(fewer, first, *job)
        elif method == "scan":
            coded = code_bytes(part, first, queries, metric, workers)
            coded = coded or code_rows(part, first, fit_grid(part, queries, metric), workers)
            scan(coded, first, *job)
        elif not _tree(part, first, *job):
            method = "scan" if can_scan(d, k, metric) else "direct"
            continue
        start += len(part)


def _part_rows(method: str, block: np.ndarray, m: int, k: int) -> int:
    """The rows in one part. Small parts stay in the cache, but each adds work for every query."""
    d = block.shape[1]
    copied = not (block.flags.c_contiguous and block.dtype in READ_AS_THEY_ARE)
    most = (COPIED_VALUES if copied or method == "tree" else CODED_VALUES) // (d + 2)
    wanted = {
        "direct": most if d > 1 else max(2**20 // max(m, 1), 64 * k),
        "scan": max(2**12, max(2**22, 2**10 * m * k) // (d + 2)),
        "tree": max(2**17, int(m * tree_time(d, k) * d * d / 16)),
    }
    return max(1, min(most, wanted[method]))


def choose(n: int, d: int, m: int, k: int, metric: Any, workers: Workers) -> str:
    """The method with the least estimated time. If it is the tree, `_tree` tests it first."""
    # In one column, cosine has only two directions, so the first rows are the neighbours.
    if n <= k or m == 0 or (d == 1 and isinstance(metric, Angle)):
        return "direct"
    threads = workers.threads_for(m * _rival_time(n, d, k, metric))
    # The more columns, the likelier it is that the tree is built in vain.
    building = 1.5e4 + build_time(n, d, leaf_size(n, m, k)) * min(max(1, d / 3), 5)
    times = {
        "direct": m * direct_time(n, d, k, metric) / min(threads, m),
        "scan": 6e4 + (coding_time(n, d) + m * scan_time(n, d, k)) / threads,
        "tree": building + m * tree_time(d, k) / threads,
    }
    if not can_scan(d, k, metric):
        del times["scan"]
    return fastest(times)


def fastest(times: dict[str, float]) -> str:
    return min(times, key=times.__getitem__)


def _rival_time(n: int, d: int, k: int, metric: Any) -> float:
    """The nanoseconds for one of many queries without a tree."""
    return scan_time(n, d, k) if can_scan(d, k, metric) else direct_time(n, d, k, metric)


def leaf_size(n: int, m: int, k: int) -> int:
    """The rows in a leaf. With few queries, large leaves save time in building the tree."""
    return int(min(max(40, k / 4, n / max(m, 1)), 512))


def _tree(
    part: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> bool:
    """Search with a tree. Return False instead if a few queries show that it is too slow."""
    (n, d), (m, k) = part.shape, best[0].shape
    require_finite(part, "training set", range(first_row, first_row + n))
    if not tree_may_win(part, queries, k, metric):
        return False
    tree, each = TreeSearch(part, first_row, queries, metric, leaf_size(n, m, k)), tree_time(d, k)
    if d > 3:
        each = tree.probe(queries, best)
        if not tree_wins(each, _rival_time(n, d, k, metric)):
            return False
    tree.search(queries, best, workers, each)
    return True


def tree_may_win(part: np.ndarray, queries: np.ndarray, k: int, metric: Any) -> bool:
    """Try a tree on every 16th row. Return False if it is far slower than the other methods."""
    n, d = part.shape
    if d <= FEW_COLUMNS or n < 2**15:
        return True
    sample, k = frozen(part[::16]), 2 + k // 16  # A query may be one of the rows.
    tree = TreeSearch(sample, 0, queries, metric, leaf_size(n, n, k))
    each = tree.probe(queries, no_neighbors(len(queries), k))
    return tree_wins(each / 6, _rival_time(len(sample), d, k, metric))


def tree_wins(tree_time: float, rival_time: float) -> bool:
    return tree_time < rival_time


def measure_every_row(
    part: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Best, workers: Workers
) -> None:
    (n, d), (m, k) = part.shape, best[0].shape
    # Only lP is so slow to compute that ranking by a bound saves time here.
    ranks = n > 1.5 * k and isinstance(metric, Exponents)
    bound = bound_for(part, queries, metric) if ranks else Bound(part, metric)

    def search(asked: np.ndarray, found: Best) -> None:
        if not search_directly(part[:, None], first_row, asked, bound.metric, found):
            require_finite(part, "training set", range(first_row, first_row + n))

    job = part, first_row, queries, metric, best
    workers.share(partial(search_by_bound, search, bound, job), m, m * direct_time(n, d, k, metric))


class TreeSearch:
    """A tree for any metric. The rows must be finite, and `queries` are typical ones."""

    def __init__(
        self, part: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, leaf_size: int
    ) -> None:
        self._part, self._first_row, self._metric = part, first_row, metric
        self._bound = bound_for(part, queries, metric)
        self._tree = build_tree(self._bound.rows, leaf_size)

    def _rank(self, asked: np.ndarray, found: Best) -> int:
        return search_tree(self._tree, self._first_row, asked, self._bound.metric, found)

    def probe(self, queries: np.ndarray, best: Best) -> float:
        """Estimate the time for one query by trying a few. `best` stays as it is."""
        (m, k), d = best[0].shape, queries.shape[1]
        probes = np.arange(0, m, -(-m // PROBES))
        trial = best[0][probes], best[1][probes]
        if self._bound.reach:
            trial = no_neighbors(len(probes), k)
        vectors = self._rank(self._bound.place(frozen(queries[probes])), trial)
        return vectors / len(probes) * (5 + 0.8 * d * gap_cost(self._bound.metric))

    def search(self, queries: np.ndarray, best: Best, workers: Workers, each: float) -> None:
        """Merge the rows into the best of each query. `each` is the estimated time for one."""
        (m, k), d = best[0].shape, queries.shape[1]
        job = self._part, self._first_row, queries, self._metric, best
        each += (60 + k * (20 + d * gap_cost(self._metric))) if self._bound.reach else 0
        workers.share(partial(search_by_bound, self._rank, self._bound, job), m, m * each)
