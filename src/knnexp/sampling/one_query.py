"""Many training sets side by side, each with a single query."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from knnexp.grid.batch import Batch
from knnexp.problems import uniform_cube
from knnexp.sampling.local.effort import CUBE, POWERS, Effort
from knnexp.sampling.sampled_study import SampledStudy
from knnexp.search import nearest_in_each
from knnexp.search.plain import Witness
from knnexp.search.spot_check import points_to_redo, redo_seconds, require_same
from knnexp.targets import Target, change_of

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


def kth_distance(found: Nearest) -> np.ndarray:
    return found.distances.T[found.ks - 1]


def _block_values(k: int, width: int) -> int:
    return min(LARGE_BLOCK, max(SMALL_BLOCK, 96 * k * width))


class OneQueryStudy(SampledStudy):
    # Its points are uniform on [least, 1]^d.
    least: ClassVar[int] = -1
    # What each coordinate of a neighbour costs whenever a block is merged in.
    merge_seconds: ClassVar[float] = 0

    def batch_size(self, d: int) -> int:
        return self._batch_size(d, self.is_local)

    def _batch_size(self, d: int, is_local: bool) -> int:
        # At least eight batches, so that a few large trials still spread over threads.
        eighth = math.ceil(self.trials / 8)
        if is_local:  # Here a small batch costs as much as hundreds of trials.
            return min(self.trials, 2048, max(512, 2 * eighth))
        return max(1, min(512, 8192 // d, eighth))

    def local_effort(self, d: int) -> Effort:
        return Effort(CUBE, d, POWERS[self.metric], 1, self._batch_size(d, True))

    def full_seconds(self, d: int, n: int, k: int) -> float:
        batch = self._batch_size(d, False)
        merges = math.ceil(n * batch * d / _block_values(k, batch * d))
        merge = k * (1.3e-7 + self.merge_seconds * d) + 6e-4 / batch
        redone = min(1, batch / points_to_redo(d, n)) * redo_seconds(d, n) / self.trials
        return n * (3.6e-9 + 2.7e-9 * d) + merges * merge + redone

    def full_cost(self, d: int) -> tuple[float, float]:
        k, batch = self.largest_k(), self.batch_size(d)
        seconds = 2e-7 * k * len(self.n) + 3e-9 * d * (self.full_rows() - self.n[-1])
        values = 4 * _block_values(k, batch * d) + batch * (8 * k + 8 * len(self.K))
        return seconds + OneQueryStudy.full_seconds(self, d, self.n[-1], k), values

    def summaries(
        self, batch: Batch, queries: np.ndarray, summary: Summary, f: Target | None = None
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, int]]:
        """For each n: its ks, the summary over all queries, and how many of those were redone.

        Each query has a training set of its own. A local draw gives f less its value at the query.
        """
        if not self.is_local:
            for n, found in self._in_full(batch, queries, f):
                yield n, found.ks, summary(found), len(found.redo)
            return
        from knnexp.sampling.local.nearby import LocalSets
        from knnexp.sampling.local.spaces import Cube

        space = Cube(batch.d, POWERS[self.metric], self.least)
        for n, ks in self.sizes(batch.d).items():
            sets = LocalSets(batch, space, n, f and change_of(f))
            yield n, ks, sets.summarize(queries, ks, summary), sets.redone

    def _in_full(
        self, batch: Batch, queries: np.ndarray, f: Target | None
    ) -> Iterator[tuple[int, Nearest]]:
        metric = self.metric
        rng, k, width = batch.rng("train"), self.largest_k(), batch.trials * batch.d
        block_rows = max(1, _block_values(k, width) // width)
        trial = np.arange(batch.trials)[:, None]
        distances = values = np.empty((batch.trials, 0))
        plain = [Witness(query, k, metric) for query in queries[: batch.points_to_redo(1)]]
        drawn = 0
        for n, ks in self.sizes(batch.d).items():
            del plain[batch.points_to_redo(n) :]
            while drawn < n:
                # Rows come first, so the stream is the same however it is cut into blocks.
                shape = (min(block_rows, n - drawn), batch.trials, batch.d)
                block = uniform_cube(rng, shape, self.least)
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
            yield n, Nearest(ks, distances, values, range(len(plain)))


class QueriedStudy(OneQueryStudy):
    """One that looks from the origin of [-1, 1]^d, or from random points."""

    if TYPE_CHECKING:
        query: str

    def _is_blind(self) -> bool:
        return (self.query, self.metric) == ("origin", "cosine")

    def admits(self, cell: dict[str, Any]) -> bool:
        return super().admits(cell) and not self._is_blind()

    def exclusion(self) -> str:
        blind = "the metric cosine from the origin, which has no direction (use query: random)"
        return blind if self._is_blind() else super().exclusion()
