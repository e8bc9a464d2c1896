"""Which method searches a block, and in what parts. Times are rough, in nanoseconds."""

import math
from typing import Any

import numpy as np

from knnexp.search.checks import READ_AS_THEY_ARE, frozen, require_finite
from knnexp.search.direct import search_directly
from knnexp.search.scan import scan
from knnexp.search.tile import WIDTH
from knnexp.search.tree import build_tree, home_leaves, search_tree
from knnexp.search.workers import Workers

COPIED_VALUES = 2**24  # The most that the tree, or a change of type or order, copies: 128 MB.
CODED_VALUES = 2**26  # The most that the scan puts on one grid: 128 MB of codes.
PROBES = 8


def search_block(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: int, best: Any, workers: Workers
) -> None:
    """Merge the block's rows, which count from first_row, into the best of each query."""
    (n, d), (m, k) = block.shape, best[0].shape
    start = 0
    method = choose(n, d, m, k, workers)
    while start < n:
        values = COPIED_VALUES
        if method == "scan" and block.flags.c_contiguous and block.dtype in READ_AS_THEY_ARE:
            values = CODED_VALUES
        if method == "scan":  # Small parts stay in the cache, but each measures its own shortlists.
            values = min(values, max(2**22, 2**10 * m * k))
        parts = -(-(n - start) // max(1, values // (d + 2)))
        part = frozen(block[start : start + (n - start) // parts])
        job = (part, first_row + start, queries, metric, best, workers)
        if method == "direct":
            _direct(*job)
        elif method == "scan":
            scan(*job)
        elif not _tree(*job):
            method = "scan"
            continue
        start += len(part)


def choose(n: int, d: int, m: int, k: int, workers: Workers) -> str:
    """The method that looks fastest. For the tree that is a hope, which a few queries then test."""
    comparing = m * _scan_time(n, d, k)
    threads = workers.threads_for(comparing)
    scanning = 6e4 + (n * (8 + 0.4 * d) + comparing) / threads
    direct = m * _direct_time(n, d) / threads
    building = 2e4 + n * (2 + d + (1.3 + d / 8) * math.log2(2 + n / _leaf_size(n, m, k)))
    # The more columns, the likelier it is that the tree is built in vain.
    building *= min(max(1, d / 4), 5)
    return min((direct, "direct"), (scanning, "scan"), (building + m * 40 * d / threads, "tree"))[1]


def _scan_time(n: int, d: int, k: int) -> float:
    return n * (d + 2) / (14 * WIDTH) + 15 * (k + 2) * math.log1p(n / k)


def _direct_time(n: int, d: int) -> float:
    return n * (0.8 + 0.1 * d)


def _leaf_size(n: int, m: int, k: int) -> int:
    """The fewer the queries, the sooner it pays to stop building."""
    return int(min(max(32, k / 4, n / max(m, 1)), 512))


def _direct(
    part: np.ndarray, first_row: int, queries: np.ndarray, metric: int, best: Any, workers: Workers
) -> None:
    def search(start: int, stop: int) -> None:
        own = best[0][start:stop], best[1][start:stop]
        if (
            not search_directly(part[:, None], first_row, queries[start:stop], metric, own)
            or not stop
        ):
            require_finite(part, "training set", range(first_row, first_row + len(part)))

    workers.share(search, len(queries), len(queries) * _direct_time(*part.shape))


def _tree(
    part: np.ndarray, first_row: int, queries: np.ndarray, metric: int, best: Any, workers: Workers
) -> bool:
    """Search with a tree, unless a few queries show that the scan is faster. Say if it did."""
    (n, d), (m, k) = part.shape, best[0].shape
    require_finite(part, "training set", range(first_row, first_row + n))
    tree = build_tree(part, _leaf_size(n, m, k))
    each = 50.0 * d + 25 * k
    if d > 2:
        probes = np.arange(0, m, -(-m // PROBES))
        trial = frozen(queries[probes]), np.arange(len(probes)), metric
        vectors = search_tree(tree, first_row, *trial, (best[0][probes], best[1][probes]))
        each = vectors / len(probes) * (5 + 0.8 * d)
        if not tree_wins(each, _scan_time(n, d, k)):
            return False
    order = np.arange(m)
    if tree.tiles.nbytes > 1e6:
        workers.share(lambda a, b: home_leaves(tree, queries[a:b], metric, order[a:b]), m, 50 * m)
        order = np.argsort(order)
    workers.share(
        lambda a, b: search_tree(tree, first_row, queries, order[a:b], metric, best),
        m,
        m * (each + 15 * k),
    )
    return True


def tree_wins(tree_time: float, scan_time: float) -> bool:
    return tree_time < scan_time
