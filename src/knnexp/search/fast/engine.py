"""The tuned search, behind the same three methods as `PlainEngine`."""

import math
from typing import Any

import numpy as np

from knnexp.search.arguments import frozen, require_finite
from knnexp.search.fast.choice import search_block
from knnexp.search.fast.cosine import Angle
from knnexp.search.fast.direct import search_directly
from knnexp.search.fast.distance import CHEBYSHEV, EUCLIDEAN, MANHATTAN
from knnexp.search.fast.kept import Keeper
from knnexp.search.fast.minkowski import exponents
from knnexp.search.fast.paired import measure_pairs
from knnexp.search.fast.workers import Workers
from knnexp.search.metrics import Cosine, Metric, Minkowski
from knnexp.search.plain import Best

# The metrics that need no bound, and the numbers by which the kernels know them.
KERNELS: dict[Metric, int] = {
    Minkowski(2): EUCLIDEAN,
    Minkowski(1): MANHATTAN,
    Minkowski(math.inf): CHEBYSHEV,
}


def has_kernels(metric: Metric) -> bool:
    return type(metric) in (Minkowski, Cosine)  # A subclass may measure in its own way.


def _for_kernels(metric: Metric) -> Any:
    if metric in KERNELS:
        return KERNELS[metric]
    return exponents(metric.p) if isinstance(metric, Minkowski) else Angle()


class FastEngine:
    def __init__(self, metric: Metric, threads: int | None, keeper: Keeper | None = None) -> None:
        self.metric, self.workers, self.keeper = _for_kernels(metric), Workers(threads), keeper

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return measure_pairs(frozen(a), frozen(b), self.metric)

    def search(self, block: np.ndarray, first_row: int, queries: np.ndarray, best: Best) -> None:
        search = self.keeper.search if self.keeper else search_block
        if not isinstance(self.metric, Angle) or (is_zero := ~queries.any(axis=1)).sum() == 0:
            search(block, first_row, frozen(queries), self.metric, best, self.workers)
            return
        # A zero vector is equally far from every row, so it needs only the first ones.
        first_rows = block[: best[0].shape[1]]
        for how, rows, asked in (search, block, ~is_zero), (search_block, first_rows, is_zero):
            found = best[0][asked], best[1][asked]
            how(rows, first_row, frozen(queries[asked]), self.metric, found, self.workers)
            best[0][asked], best[1][asked] = found

    def search_each(self, sets: np.ndarray, queries: np.ndarray, best: Best) -> None:
        if not search_directly(frozen(sets), 0, frozen(queries), self.metric, best):
            require_finite(queries, "queries")
            require_finite(sets.reshape(len(sets), -1), "training sets")
