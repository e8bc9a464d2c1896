"""The distance between each row of one array and the same row of another."""

from typing import Any

import numpy as np

from knnexp.search.compiled import lean_kernel
from knnexp.search.fast.distance import distances_of
from knnexp.search.fast.lanes import LANES, store
from knnexp.search.fast.measure import pair_totals


def measure_pairs(a: np.ndarray, b: np.ndarray, metric: Any) -> np.ndarray:
    distances = np.empty(len(a) + LANES)
    _measure(a, b, metric, np.empty((2, LANES), np.int64), distances)
    return distances[: len(a)]


@lean_kernel
def _measure(
    a: np.ndarray, b: np.ndarray, metric: Any, offsets: np.ndarray, distances: np.ndarray
) -> None:
    m, d = a.shape
    for first in range(0, m, LANES):
        for lane in range(LANES):
            offsets[0, lane] = offsets[1, lane] = min(first + lane, m - 1) * d
        store(distances, first, distances_of(pair_totals(a, b, offsets, d, metric), metric))
