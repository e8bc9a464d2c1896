"""The sampler for a training set with many test points. It follows their neighbours as n grows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knnexp.problems import DrawSample, Sample
from knnexp.samplers.auto import (
    PricedSampler,
    many_queries_price,
    point_price,
    search_price,
)
from knnexp.samplers.pool import focus_of
from knnexp.search import GrowingSearch
from knnexp.search.plain import Witness
from knnexp.search.spot_check import require_same
from knnexp.study.batch import Batch

FIRST_BLOCK_ROWS = 1024
LARGEST_BLOCK = 2**21

# From a number of training rows to blocks of x and eta that hold at least so many.
Blocks = Callable[[int], Iterator[Sample]]


@dataclass(frozen=True, kw_only=True)
class ManyQueries(PricedSampler):
    # The name by which `auto.point_price` knows its points.
    kind: str
    # The training sets of a batch, which share their test points.
    sets: int = 1
    # Whether a local cell may choose test points that suit its own n and K.
    can_focus: bool = False

    def batch_size(self, d: int, is_local: bool) -> int:
        return self.sets

    def full_price(self, d: int, n: int, k: int) -> float:
        own_dimension = self.distribution.own_dimension if self.distribution else None
        searches = self.queries * search_price(d, n, k, own_dimension)
        rechecks = self.sets / self.trials
        price = many_queries_price(d, n, point_price(self.kind, d), searches, rechecks)
        # Only the test points near the mistakes count, and a local cell can put most of them there.
        focus = self.can_focus and focus_of(d, n, k)
        return price / focus.share if focus else price


@dataclass(frozen=True)
class Draw:
    """Test points, and a training set whose first n rows serve each n in `sizes`."""

    queries: np.ndarray
    # The odds of their labels, or the true values of a target.
    eta: np.ndarray
    sizes: list[int]
    blocks: Blocks

    def training_blocks(self, rows: int) -> Iterator[Sample]:
        for x, eta in self.blocks(rows):
            yield x[:rows], eta[:rows]
            rows -= len(x)

    def training_set(self, n: int) -> Sample:
        x, eta = zip(*self.training_blocks(n), strict=True)
        return np.concatenate(x), np.concatenate(eta)


def streamed(problem: DrawSample, batch: Batch, stream: str = "train") -> Blocks:
    """For a problem whose rows are known to be independent. Its training set is never whole."""

    def blocks(rows: int) -> Iterator[Sample]:
        # Their sizes depend on d alone, so a smaller n is the start of a larger one.
        rng, size, most = batch.rng(stream), FIRST_BLOCK_ROWS, max(1, LARGEST_BLOCK // batch.d)
        while rows > 0:
            yield problem(rng, min(size, most), batch.d)
            rows -= min(size, most)
            size = min(4 * size, most)

    return blocks


class Dealt(NamedTuple):
    """All the points of one call of a problem, the rows that are set aside, and the others."""

    x: np.ndarray
    eta: np.ndarray
    aside: np.ndarray
    blocks: Blocks


def dealt(problem: DrawSample, batch: Batch, n: int, aside: int) -> Dealt:
    """For any problem: one call makes all the points, and they are dealt out at random.

    So the order of its rows cannot matter, and both sets share what else it draws.
    """
    x, eta = problem(batch.rng("train"), n + aside, batch.d)
    others, train = np.split(batch.rng("split").permutation(len(x)), [aside])

    def blocks(rows: int) -> Iterator[Sample]:
        step = max(1, LARGEST_BLOCK // batch.d)
        for start in range(0, rows, step):
            yield x.take(train[start : start + step], axis=0), eta[train[start : start + step]]

    return Dealt(x, eta, others, blocks)


class Neighbors(NamedTuple):
    # Both (queries, K), nearest first.
    distances: np.ndarray
    rows: np.ndarray
    # At each training row so far.
    eta: np.ndarray
    # The queries whose neighbours a plain search has confirmed.
    redone: np.ndarray


def grow(batch: Batch, draw: Draw, queries: np.ndarray, k: int, metric: str) -> Iterator[Neighbors]:
    """The neighbours of `queries` at each of the draw's sizes."""
    search = GrowingSearch(queries, k, metric, threads=batch.threads)
    redone = batch.rng("redo").permutation(len(draw.queries) if batch.points_to_redo(1) else 0)
    plain = [Witness(queries[row], k, metric) for row in redone[: batch.points_to_redo(1)]]
    blocks, eta = (
        draw.training_blocks(draw.sizes[-1]),
        np.empty((draw.sizes[-1], *draw.eta.shape[1:])),
    )
    waiting, added = np.empty((0, batch.d)), 0
    for done, n in enumerate(draw.sizes):
        del plain[batch.points_to_redo(n) :]
        while added < n:
            if not len(waiting):
                waiting, new = next(blocks)
                eta[added : added + len(new)] = new
            block, waiting = waiting[: n - added], waiting[n - added :]
            search.add(block)
            for one in plain:
                one.add(block)
            added += len(block)
            batch.advance(len(block) * (len(draw.sizes) - done))
        found = Neighbors(*search.result(), eta[:n], redone[: len(plain)])
        for row, expected in zip(found.redone, plain, strict=True):
            require_same("a neighbour's distance", found.distances[row], expected.distances)
            require_same("a neighbour's row", found.rows[row], expected.rows)
        yield found
