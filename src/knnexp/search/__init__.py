"""Exact nearest-neighbour search. `plain` is the simple version, and `fast` the tuned one."""

from knnexp.search.api import GrowingSearch, nearest_in_each, nearest_neighbors, paired_distances
from knnexp.search.metrics import METRICS

__all__ = ["METRICS", "GrowingSearch", "nearest_in_each", "nearest_neighbors", "paired_distances"]
