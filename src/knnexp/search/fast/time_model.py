"""Estimates of each method's time in nanoseconds, for n rows, d columns and k neighbours."""

import math
from typing import Any

from knnexp.search.fast.distance import Angle, Exponents, Floors
from knnexp.search.fast.tile import WIDTH


def gap_cost(metric: Any) -> float:
    """The time for one column of one row, as a multiple of the Euclidean time."""
    return {Exponents: 6, Floors: 6, Angle: 2}.get(type(metric), 1)


def direct_time(n: int, d: int, k: int, metric: Any) -> float:
    """For one query."""
    return n * (1.3 + 0.1 * d * gap_cost(metric)) + 14 * k * math.log1p(n / k)


def coding_time(n: int, d: int) -> float:
    return n * (4 + 0.3 * d)


def scan_time(n: int, d: int, k: int) -> float:
    """For one query of a full panel, once the rows have their codes."""
    return n * (d + 2) / (15 * WIDTH) + 14 * (k + 2) * math.log1p(n / k) + d + k * (10 + d / 4)


def build_time(n: int, d: int, leaf_size: int) -> float:
    return n * (2 + d + (1.3 + d / 8) * math.log2(2 + n / leaf_size))


def tree_time(d: int, k: int) -> float:
    """For one query, if the tree works as well as it does in a plane."""
    return 60 + 10 * d + k * (15 + d / 4)
