"""Neighbours in a data set, whose ties are settled by lot.

Real tables are full of equally distant rows. If the earlier one were nearer, a file sorted by its
label would lean towards the first class, and even one shuffle would decide for all the queries at
once. So the rows come shuffled, and each query reads them from a starting row of its own.
"""

import numpy as np

from knnexp.search import GrowingSearch, nearest_neighbors
from knnexp.search.plain import Witness
from knnexp.search.spot_check import require_same

_STARTS = 256


def _starts(queries: int, n: int) -> np.ndarray:
    return np.arange(queries) % _STARTS * n // min(queries, _STARTS)


def fair_neighbors(
    points: np.ndarray, queries: np.ndarray, k: int, metric: str, threads: int, redo: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest_neighbors`. A plain search confirms the first `redo` queries."""
    n, starts = len(points), _starts(len(queries), len(points))
    distances, rows = nearest_neighbors(points, queries, min(k + 1, n), metric, threads=threads)

    tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
    turns = np.lexsort(((rows[tied] - starts[tied, None]) % n, distances[tied]))
    rows[tied] = np.take_along_axis(rows[tied], turns, axis=1)

    # Where a tie reaches the end of the list, rows that were not found may have their turn first.
    cut = np.flatnonzero(distances[:, k - 1] == distances[:, k]) if k + 1 < n else tied[:0]
    for start in np.unique(starts[cut]):
        group = cut[starts[cut] == start]
        search = GrowingSearch(queries[group], k, metric, threads=threads)
        for block in _from(start, points):
            search.add(block)
        rows[group, :k] = (search.result()[1] + start) % n

    for query, start in enumerate(starts[:redo]):
        plain = Witness(queries[query], k, metric)
        for block in _from(start, points):
            plain.add(block)
        require_same("a neighbour's distance", distances[query, :k], plain.distances)
        require_same("a neighbour's row", rows[query, :k], (plain.rows + start) % n)
    return distances[:, :k], rows[:, :k]


def _from(start: int, points: np.ndarray) -> list[np.ndarray]:
    return [block for block in (points[start:], points[:start]) if len(block)]
