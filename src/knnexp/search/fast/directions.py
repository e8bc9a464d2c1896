"""Points as unit vectors. Between those, the Euclidean distance is √(2 (1 - cos))."""

import math

import numpy as np

from knnexp.search.arguments import frozen
from knnexp.search.compiled import at, lean_kernel
from knnexp.search.fast.lanes import LANES, lane_sum, load_first, spread
from knnexp.search.metrics import SAFE, TINY


def chord_error(d: int) -> float:
    """The most that rounding sets the two sides of that equation apart."""
    return (d + 8) * 2.0**-46


def unit_vectors(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Also return the rows that are zero. They stay so, and seem nearer than they are."""
    units, odd = np.empty(points.shape), np.empty(len(points), np.int64)
    odd = odd[: _divide(points, units, odd)]
    if len(odd):
        with np.errstate(all="ignore"):
            rows = points[odd].astype(np.float64, copy=False)
            rows /= abs(rows).max(axis=1, keepdims=True, initial=TINY)
            units[odd] = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1)
        odd = odd[~rows.any(axis=1)]
    return frozen(units), odd


@lean_kernel
def _divide(points: np.ndarray, units: np.ndarray, odd: np.ndarray) -> int:
    """Divide each row by its length. List and count those whose length is out of range."""
    (n, d), count = points.shape, 0
    for row in range(n):
        squares = spread(0.0)
        for j in range(0, d, LANES):
            x = load_first(points, row * d + j, d - j)
            squares = squares + x * x
        total = lane_sum(squares)
        if not 1 / SAFE < total < SAFE:
            odd[count], count = row, count + 1
        scale = 1 / math.sqrt(total)
        for j in range(d):
            units[at(row), at(j)] = points[at(row), at(j)] * scale
    return count
