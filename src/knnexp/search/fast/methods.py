"""The direct method and the tree for any metric, by way of its bound where it has one."""

from functools import partial
from typing import Any

import numpy as np

from knnexp.search.arguments import frozen, require_finite
from knnexp.search.fast.bounds import Bound, bound_for
from knnexp.search.fast.descent import search_tree
from knnexp.search.fast.direct import search_directly
from knnexp.search.fast.minkowski import Exponents
from knnexp.search.fast.refine import search_by_bound
from knnexp.search.fast.times import direct_time, gap_cost
from knnexp.search.fast.tree import build_tree
from knnexp.search.fast.workers import Workers
from knnexp.search.plain import Best, no_neighbors

PROBES = 8


def measure_every_row(
    part: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, best: Best, workers: Workers
) -> None:
    (n, d), (m, k) = part.shape, best[0].shape
    # Only powers are so dear that ranking by a bound first saves time.
    ranks = n > 1.5 * k and isinstance(metric, Exponents)
    bound = bound_for(part, queries, metric) if ranks else Bound(part, metric)

    def search(asked: np.ndarray, found: Best) -> None:
        if not search_directly(part[:, None], first_row, asked, bound.metric, found):
            require_finite(part, "training set", range(first_row, first_row + n))

    job = part, first_row, queries, metric, best
    workers.share(partial(search_by_bound, search, bound, job), m, m * direct_time(n, d, k, metric))


class TreeSearch:
    """A tree of finite rows, which count from first_row, for queries like the given ones."""

    def __init__(
        self, part: np.ndarray, first_row: int, queries: np.ndarray, metric: Any, leaf_size: int
    ) -> None:
        self._part, self._first_row, self._metric = part, first_row, metric
        self._bound = bound_for(part, queries, metric)
        self._tree = build_tree(self._bound.rows, leaf_size)

    def _rank(self, asked: np.ndarray, found: Best) -> int:
        return search_tree(self._tree, self._first_row, asked, self._bound.metric, found)

    def probe(self, queries: np.ndarray, best: Best) -> float:
        """The time for one query, from the work that a few of them take. `best` stays as it is."""
        (m, k), d = best[0].shape, queries.shape[1]
        probes = np.arange(0, m, -(-m // PROBES))
        trial = best[0][probes], best[1][probes]
        if self._bound.reach:
            trial = no_neighbors(len(probes), k)
        vectors = self._rank(self._bound.place(frozen(queries[probes])), trial)
        return vectors / len(probes) * (5 + 0.8 * d * gap_cost(self._bound.metric))

    def search(self, queries: np.ndarray, best: Best, workers: Workers, each: float) -> None:
        """Merge the rows into the best of each query, which takes about the time `each`."""
        (m, k), d = best[0].shape, queries.shape[1]
        job = self._part, self._first_row, queries, self._metric, best
        each += (60 + k * (20 + d * gap_cost(self._metric))) if self._bound.reach else 0
        workers.share(partial(search_by_bound, self._rank, self._bound, job), m, m * each)
