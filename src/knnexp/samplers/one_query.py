"""The sampler for many training sets side by side, each with a single query."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from knnexp.distributions import Distribution
from knnexp.samplers.auto import PricedSampler, one_query_price
from knnexp.samplers.local.rungs import POWERS
from knnexp.search import nearest_in_each
from knnexp.search.plain import Witness
from knnexp.search.spot_check import require_same
from knnexp.study.batch import Batch
from knnexp.targets import Target
lazy from knnexp.samplers.local.nearby import LocalSets
lazy from knnexp.samplers.local.spaces import space_of

# Numbers in a block of points: the least that hides Python's overhead, and the most to hold.
SMALL_BLOCK, LARGE_BLOCK = 2**17, 2**21


class Nearest(NamedTuple):
    """Arrays are (queries, K), nearest first. A local draw's `Nearby` has all of this too."""

    ks: np.ndarray
    distances: np.ndarray
    # Of the target, if there is one.
    values: np.ndarray
    # The queries to redo by a plain path.
    redo: range


# From the neighbours of some queries to an array (..., their ks, those queries).
Summary = Callable[[Any], np.ndarray]


def kth_distance(found: Any) -> np.ndarray:
    return found.distances.T[found.ks - 1]


def block_values(k: int, width: int) -> int:
    return min(LARGE_BLOCK, max(SMALL_BLOCK, 96 * k * width))


@dataclass(frozen=True, kw_only=True)
class OneQuery(PricedSampler):
    distribution: Distribution
    target: Target | None = None

    def batch_size(self, d: int, is_local: bool) -> int:
        # At least eight batches, so that a few large trials still spread over threads.
        eighth = math.ceil(self.trials / 8)
        if is_local:  # Here a small batch costs as much as hundreds of trials.
            return min(self.trials, 2048, max(512, 2 * eighth))
        return max(1, min(512, 8192 // d, eighth))

    def full_price(self, d: int, n: int, k: int) -> float:
        return one_query_price(d, n, k, self.batch_size(d, False), self.trials, bool(self.target))

    def summaries(
        self, batch: Batch, queries: np.ndarray, summary: Summary
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, int]]:
        """For each n: its ks, the summary over all queries, and how many of those were redone.

        Each query has a training set of its own. A local draw gives f less its value at the query.
        """
        if not batch.place.is_local:
            for n, found in self._in_full(batch, queries):
                yield n, found.ks, summary(found), len(found.redo)
            return
        space = space_of(self.distribution, batch.d, POWERS[self.metric], {})
        for n, ks in batch.place.sizes.items():
            sets = LocalSets(batch, space, n, self.target.change if self.target else None)
            yield n, ks, sets.summarize(queries, ks, summary), sets.redone

    def _in_full(self, batch: Batch, queries: np.ndarray) -> Iterator[tuple[int, Nearest]]:
        metric, sizes, f = self.metric, batch.place.sizes, self.target.f if self.target else None
        k, width = batch.place.largest_k, batch.trials * batch.d
        next_rows = self.distribution.in_rows(batch.rng("train"), batch.trials, batch.d)
        block_rows = max(1, block_values(k, width) // width)
        trial = np.arange(batch.trials)[:, None]
        distances = values = np.empty((batch.trials, 0))
        plain = [Witness(query, k, metric) for query in queries[: batch.points_to_redo(1)]]
        drawn = 0
        for done, (n, ks) in enumerate(sizes.items()):
            del plain[batch.points_to_redo(n) :]
            while drawn < n:
                block = next_rows(min(block_rows, n - drawn))
                found, rows = nearest_in_each(block, queries, min(k, len(block)), metric)
                # The sort is stable and the earlier rows stand first: they win ties.
                distances = np.hstack([distances, found])
                nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
                distances = distances[trial, nearest]
                if f is not None:
                    new = f(block[rows, trial].reshape(-1, batch.d)).reshape(rows.shape)
                    values = np.hstack([values, new])[trial, nearest]
                for place, search in enumerate(plain):
                    search.add(block[:, place], f)
                drawn += len(block)
                batch.advance(len(block) * batch.trials * (len(sizes) - done))
            for place, search in enumerate(plain):
                require_same("a neighbour's distance", distances[place], search.distances)
                if f is not None:
                    rounding = 1e-4 * abs(values).max()  # The user's may work in float32.
                    require_same("a neighbour's value", values[place], search.values, rounding)
            yield n, Nearest(ks, distances, values, range(len(plain)))
