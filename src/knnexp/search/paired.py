"""The distance between each row of one array and the same row of another."""

import numpy as np

from knnexp.errors import KnnexpError
from knnexp.search.checks import as_numbers, frozen, metric_number
from knnexp.search.compiled import lean_kernel
from knnexp.search.distance import distances_of, pair_totals
from knnexp.search.lanes import LANES, store


def paired_distances(a: np.ndarray, b: np.ndarray, metric: str = "euclidean") -> np.ndarray:
    """From two arrays (m, d), the m distances, with the bits that a search would give."""
    a, b = (frozen(as_numbers(x, "points", 2).astype(np.float64, copy=False)) for x in (a, b))
    if a.shape != b.shape:
        raise KnnexpError(f"Points of the shapes {a.shape} and {b.shape} do not pair up.")
    distances = np.empty(len(a) + LANES)
    _measure(a, b, metric_number(metric), np.empty((2, LANES), np.int64), distances)
    return distances[: len(a)]


@lean_kernel
def _measure(
    a: np.ndarray, b: np.ndarray, metric: int, offsets: np.ndarray, distances: np.ndarray
) -> None:
    m, d = a.shape
    for first in range(0, m, LANES):
        for lane in range(LANES):
            offsets[0, lane] = offsets[1, lane] = min(first + lane, m - 1) * d
        store(distances, first, distances_of(pair_totals(a, b, offsets, d, metric), metric))
