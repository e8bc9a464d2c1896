"""Many training sets side by side, each with a single query."""

import math
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from knnexp.grid.batch import Batch
from knnexp.grid.synthetic import NeighborStudy
from knnexp.search import nearest_in_each
from knnexp.search.plain import Witness
from knnexp.search.spot_check import require_same
from knnexp.targets import Target

Draw = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]

# Numbers in a block of points: the least that hides Python's overhead, and the most to hold.
SMALL_BLOCK, LARGE_BLOCK = 2**17, 2**21

NO_DIRECTION = "the metric cosine from the origin, which has no direction (use query: random)"


class Nearest(NamedTuple):
    """In the training sets of size n. Arrays are (trials, K), nearest first."""

    n: int
    ks: np.ndarray
    distances: np.ndarray
    # Of the target, if there is one.
    values: np.ndarray
    # How many of the first trials a plain path has confirmed.
    redone: int


class OneQueryStudy(NeighborStudy):
    # What one neighbour costs each time that a block is merged in.
    merge_seconds: ClassVar[float] = 5e-8

    def batch_size(self, d: int) -> int:
        # At least eight batches, so that a few large trials still spread over threads.
        return max(1, min(512, 8192 // d, math.ceil(self.trials / 8)))

    def trial_cost(self, d: int) -> tuple[float, float]:
        n, k, batch = self.n[-1], self.largest_k(), self.batch_size(d)
        block = min(LARGE_BLOCK, max(SMALL_BLOCK, 96 * k * batch * d))
        merges = len(self.n) + n * batch * d / block
        seconds = 3e-9 * self.rows_per_trial() * (d + 3) + k * merges * self.merge_seconds
        return seconds, 4 * block + batch * (8 * k + 8 * len(self.K))

    def neighbors(
        self, batch: Batch, draw: Draw, queries: np.ndarray, metric: str, f: Target | None = None
    ) -> Iterator[Nearest]:
        rng, k, width = batch.rng("train"), self.largest_k(), batch.trials * batch.d
        block_rows = max(1, SMALL_BLOCK // width, min(96 * k, LARGE_BLOCK // width))
        trial = np.arange(batch.trials)[:, None]
        distances = values = np.empty((batch.trials, 0))
        plain = [Witness(query, k, metric) for query in queries[: batch.points_to_redo(1)]]
        drawn = 0
        for n, ks in self.sizes(batch.d).items():
            del plain[batch.points_to_redo(n) :]
            while drawn < n:
                # Rows come first, so the stream is the same however it is cut into blocks.
                block = draw(rng, (min(block_rows, n - drawn), batch.trials, batch.d))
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
                batch.advance(len(block) * batch.trials)
            for place, search in enumerate(plain):
                require_same("a neighbour's distance", distances[place], search.distances)
                if f is not None:
                    rounding = 1e-4 * abs(values).max()  # The user's may work in float32.
                    require_same("a neighbour's value", values[place], search.values, rounding)
            yield Nearest(n, ks, distances, values, len(plain))
