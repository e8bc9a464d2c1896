"""Exact nearest-neighbour search. docs/search.md explains the methods."""

from knnexp.search.api import GrowingSearch, nearest_in_each, nearest_neighbors
from knnexp.search.distance import METRICS
from knnexp.search.paired import paired_distances

__all__ = ["METRICS", "GrowingSearch", "nearest_in_each", "nearest_neighbors", "paired_distances"]
