"""Which method searches a block, and in what parts. Times are rough, in nanoseconds."""

import math
from functools import partial
from typing import Any

import numpy as np

from knnexp.search.arguments import COPIED_VALUES, READ_AS_THEY_ARE, frozen, require_finite
from knnexp.search.fast.bounds import Bound, bound_for
from knnexp.search.fast.cosine import Angle
from knnexp.search.fast.descent import search_tree
from knnexp.search.fast.direct import search_directly
from knnexp.search.fast.distance import Floors
from knnexp.search.fast.minkowski import Exponents
from knnexp.search.fast.refine import search_by_bound
from knnexp.search.fast.scan import can_scan, scan, scan_time
from knnexp.search.fast.tree import build_tree
from knnexp.search.fast.workers import Workers
from knnexp.search.plain import Best, no_neighbors

CODED_VALUES = 2**26  # The most that the scan puts on one grid: 128 MB of codes.
PROBES = 8


def search_block(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> None:
    """Merge the block's rows, which count from first_row, into the best of each query."""
    (n, d), (m, k) = block.shape, best[0].shape
    # With many rows and few queries the threads share out the rows, and otherwise the queries.
    preparing = n * (12 + 0.3 * d)
    threads = (
        workers.threads_for(preparing) if preparing > m * (d * _tree_time(d, k) + 60 * k) else 1
    )
    if threads == 1:
        _search_parts(block, first_row, queries, metric, best, workers)
        return
    found = [best] + [no_neighbors(m, k) for _ in range(threads - 1)]

    def search(first: int, stop: int) -> None:
        for i in range(first, stop):
            start = n * i // threads
            rows = block[start : n * (i + 1) // threads]
            _search_parts(rows, first_row + start, queries, metric, found[i], Workers(1))

    workers.share(search, threads, preparing)
    distances, rows = (np.hstack(side) for side in zip(*found, strict=True))
    nearest = np.arange(m)[:, None], np.lexsort((rows, distances))[:, :k]
    best[0][:], best[1][:] = distances[nearest], rows[nearest]


def _search_parts(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> None:
    (n, d), (m, k) = block.shape, best[0].shape
    start = 0
    method = choose(n, d, m, k, metric, workers)
    while start < n:
        parts = -(-(n - start) // _part_rows(method, block, m, k))
        part = frozen(block[start : start + (n - start) // parts])
        job = (part, first_row + start, queries, metric, best, workers)
        if not best[0][:, -1].any():  # No later row comes before one at distance 0.
            require_finite(part, "training set", range(first_row + start, first_row + n))
        elif method == "direct":
            _direct(*job)
        elif method == "scan":
            scan(*job)
        elif not _tree(*job):
            method = "scan" if can_scan(d, k, metric) else "direct"
            continue
        start += len(part)


def _part_rows(method: str, block: np.ndarray, m: int, k: int) -> int:
    """Small parts stay in the cache, but every query pays once more for each part."""
    d = block.shape[1]
    copied = not (block.flags.c_contiguous and block.dtype in READ_AS_THEY_ARE)
    most = (COPIED_VALUES if copied or method == "tree" else CODED_VALUES) // (d + 2)
    wanted = {
        "direct": most if d > 1 else max(2**20 // max(m, 1), 64 * k),
        "scan": max(2**12, max(2**22, 2**10 * m * k) // (d + 2)),
        "tree": max(2**17, int(m * _tree_time(d, k) * d * d / 16)),
    }
    return max(1, min(most, wanted[method]))


def choose(n: int, d: int, m: int, k: int, metric: Any, workers: Workers) -> str:
    """The method that looks fastest. For the tree that is a hope, which a few queries then test."""
    # On a line there are just two directions, so cosine's first rows settle it.
    if n <= k or m == 0 or (d == 1 and isinstance(metric, Angle)):
        return "direct"
    threads = workers.threads_for(m * _rival_time(n, d, k, metric))
    # The more columns, the likelier it is that the tree is built in vain.
    building = 1.5e4 + _build_time(n, d, m, k) * min(max(1, d / 3), 5)
    times = {
        "direct": m * _direct_time(n, d, k, metric) / min(threads, m),
        "scan": 6e4 + (n * (4 + 0.3 * d) + m * scan_time(n, d, k)) / threads,
        "tree": building + m * _tree_time(d, k) / threads,
    }
    if not can_scan(d, k, metric):
        del times["scan"]
    return min(times, key=times.__getitem__)


def _build_time(n: int, d: int, m: int, k: int) -> float:
    return n * (2 + d + (1.3 + d / 8) * math.log2(2 + n / _leaf_size(n, m, k)))


def _tree_time(d: int, k: int) -> float:
    """The nanoseconds for one query if the tree works as well as it does in a plane."""
    return 60 + 10 * d + k * (15 + d / 4)


def _direct_time(n: int, d: int, k: int, metric: Any) -> float:
    return n * (1.3 + 0.1 * d * _gap_cost(metric)) + 14 * k * math.log1p(n / k)


def _rival_time(n: int, d: int, k: int, metric: Any) -> float:
    """The nanoseconds for one of many queries without a tree."""
    return scan_time(n, d, k) if can_scan(d, k, metric) else _direct_time(n, d, k, metric)


def _gap_cost(metric: Any) -> float:
    """The time for one column of one row, beside the Euclidean time."""
    return {Exponents: 6, Floors: 6, Angle: 2}.get(type(metric), 1)


def _leaf_size(n: int, m: int, k: int) -> int:
    """The fewer the queries, the sooner it pays to stop building."""
    return int(min(max(40, k / 4, n / max(m, 1)), 512))


def _direct(
    part: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> None:
    (n, d), (m, k) = part.shape, best[0].shape
    # Only powers are so dear that ranking by a bound first saves time.
    ranks = n > 1.5 * k and isinstance(metric, Exponents)
    bound = bound_for(part, queries, metric) if ranks else Bound(part, queries, metric)

    def search(asked: np.ndarray, found: Best) -> None:
        if not search_directly(part[:, None], first_row, asked, bound.metric, found):
            require_finite(part, "training set", range(first_row, first_row + n))

    job = part, first_row, queries, metric, best
    workers.share(
        partial(search_by_bound, search, bound, job), m, m * _direct_time(n, d, k, metric)
    )


def _tree(
    part: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Any, workers: Workers
) -> bool:
    """Search with a tree, unless a few queries show that it prunes too little. Say if it did."""
    (n, d), (m, k) = part.shape, best[0].shape
    require_finite(part, "training set", range(first_row, first_row + n))
    bound = bound_for(part, queries, metric)
    tree, each = build_tree(bound.rows, _leaf_size(n, m, k)), _tree_time(d, k)

    def search(asked: np.ndarray, found: Best) -> int:
        return search_tree(tree, first_row, asked, bound.metric, found)

    if d > 3:
        probes = np.arange(0, m, -(-m // PROBES))
        trial = best[0][probes], best[1][probes]
        if bound.reach:
            trial = no_neighbors(len(probes), k)
        vectors = search(frozen(bound.queries[probes]), trial)
        each = vectors / len(probes) * (5 + 0.8 * d * _gap_cost(bound.metric))
        if not tree_wins(each, _rival_time(n, d, k, metric)):
            return False
    job = part, first_row, queries, metric, best
    each += (60 + k * (20 + d * _gap_cost(metric))) if bound.reach else 0
    workers.share(partial(search_by_bound, search, bound, job), m, m * each)
    return True


def tree_wins(tree_time: float, rival_time: float) -> bool:
    return tree_time < rival_time
