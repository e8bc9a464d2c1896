"""Follow the test points' neighbours as a training set grows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from knnexp.grid.batch import Batch
from knnexp.sampling.draws import Draw
from knnexp.search import GrowingSearch
from knnexp.search.metrics import as_metric
from knnexp.search.plain import Witness
from knnexp.search.spot_check import require_same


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
    for n in draw.sizes:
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
            batch.advance(len(block))
        found = Neighbors(*search.result(), eta[:n], redone[: len(plain)])
        for row, expected in zip(found.redone, plain, strict=True):
            require_same("a neighbour's distance", found.distances[row], expected.distances)
            require_same("a neighbour's row", found.rows[row], expected.rows)
        yield found


def search_cost(d: int, sizes: Sequence[int], k: int, queries: int, metric: str) -> float:
    """The seconds that `grow` takes, with a vote at each size. With K = 0 nothing is searched."""
    rows = sizes[-1] if k else 0
    pairs = queries * (rows if d > 6 else min(rows, 2**d * 50 * k))
    per_pair = 1.2e-11 * (8 + d) * as_metric(metric).effort
    return 1.5e-7 * rows + per_pair * pairs + 3e-7 * queries * k * len(sizes)


def search_seconds(d: int, n: int, k: int, queries: int, metric: str) -> float:
    """For one n alone, and as closely as can be told: `auto` goes by it."""
    return search_cost(d, [n], k, queries, metric)
