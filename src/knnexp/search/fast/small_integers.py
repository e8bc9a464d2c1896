"""Tables of small integers, which the Euclidean scan reads as bytes: twice the columns at once."""

from typing import Any

import numpy as np

from knnexp.search.arguments import frozen
from knnexp.search.fast.codes import Coded, CodedRows, Grid, code_queries, code_rows
from knnexp.search.fast.distance import EUCLIDEAN
from knnexp.search.fast.workers import Workers

FEWEST_QUERIES = 64  # Fewer do not make up for the packing.
LARGEST = 64  # -2 times a query's code fits an int8,
RADIUS = 128.0  # and -2 times the product of two shorter points fits an int16.


def code_bytes(
    block: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, workers: Workers
) -> CodedRows | None:
    """The rows as bytes, or None unless they and these queries all fit them exactly."""
    (n, d), m = block.shape, len(queries)
    if metric != EUCLIDEAN or m < FEWEST_QUERIES:
        return None
    sample = frozen(block[:: n // 16 | 1])
    lowest = np.rint(float(sample.min()))
    grid = Grid(np.full(d, lowest), 1.0, RADIUS, 0.0, EUCLIDEAN, False, True, True)
    if not all(_fits(*code_queries(points, grid, 0)) for points in (sample, queries)):
        return None
    _, grid, coded = code_rows(block, first_row, grid, workers)
    if not _fits(grid, coded):
        return None
    return CodedRows(block, grid, coded._replace(codes=packed(coded.codes)))


def _fits(grid: Grid, coded: Coded) -> bool:
    return grid.is_exact and coded.codes.view(np.uint16).max() <= LARGEST


def packed(codes: np.ndarray) -> np.ndarray:
    """Two codes in each int16, with zeros up to an even number of those."""
    n, d = codes.shape
    halves = np.zeros((n, d + -d % 4), np.int8)
    halves[:, :d] = codes
    return halves.view(np.int16)
