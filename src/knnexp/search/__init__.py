"""Exact nearest-neighbour search. docs/search.md explains the methods."""

from knnexp.search.distance import METRICS
from knnexp.search.each import nearest_in_each
from knnexp.search.growing import GrowingSearch, nearest_neighbors

__all__ = ["METRICS", "GrowingSearch", "nearest_in_each", "nearest_neighbors"]
