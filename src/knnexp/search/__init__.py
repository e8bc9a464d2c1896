"""Exact nearest-neighbour search. `plain` says what it does; `fast` does the same sooner."""

from knnexp.search.api import GrowingSearch, nearest_in_each, nearest_neighbors, paired_distances
from knnexp.search.metrics import METRICS

__all__ = ["METRICS", "GrowingSearch", "nearest_in_each", "nearest_neighbors", "paired_distances"]
