"""The one definition of distance, which every method uses.

A *total* is the float64 sum, over the columns in order, of the squared gaps (Euclidean) or of the
gaps (Manhattan), or else the largest gap (Chebyshev). Only a Euclidean total needs a square root.
"""

import math
from typing import Any

import numpy as np

from knnexp.search.compiled import step
from knnexp.search.lanes import LANES, larger, load_first, spread, transposed

METRICS = ("euclidean", "manhattan", "chebyshev")
EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)

# Totals that differ by less than this factor may share a square root, and then they tie.
TIE = 1 + 2.0**-48


@step
def add_gap(total: Any, gap: Any, metric: int) -> Any:
    """Add one column's gaps to eight totals."""
    if metric == EUCLIDEAN:
        return total + gap * gap
    if metric == MANHATTAN:
        return total + abs(gap)
    return larger(total, abs(gap))


@step
def distance_of(total: float, metric: int) -> float:
    return math.sqrt(total) if metric == EUCLIDEAN else total


@step
def reach_of(distance: float, metric: int) -> float:
    """A total that no point at this distance, or nearer, exceeds."""
    return distance * TIE * distance if metric == EUCLIDEAN else distance


@step
def load_rows(array: np.ndarray, starts: Any, column: int, count: int) -> Any:
    """Eight columns of the eight rows that begin at `starts`, with a row in each lane."""
    return transposed(
        (
            load_first(array, starts[0] + column, count),
            load_first(array, starts[1] + column, count),
            load_first(array, starts[2] + column, count),
            load_first(array, starts[3] + column, count),
            load_first(array, starts[4] + column, count),
            load_first(array, starts[5] + column, count),
            load_first(array, starts[6] + column, count),
            load_first(array, starts[7] + column, count),
        )
    )


@step
def row_totals(block: np.ndarray, starts: np.ndarray, query: np.ndarray, metric: int) -> Any:
    """The totals from a query to the eight rows that begin at `starts`."""
    total, d = spread(0.0), len(query)
    for first in range(0, d, LANES):
        columns = load_rows(block, starts, first, d - first)
        for j in range(LANES):
            if first + j < d:
                total = add_gap(total, columns[j] - spread(query[np.uint64(first + j)]), metric)
    return total
