"""Follow the test points' neighbours as a training set grows."""

import math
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


def search_cost(
    d: int, sizes: Sequence[int], k: int, queries: int, metric: str, spanned: int | None = None
) -> float:
    """The seconds that `grow` takes, on points that vary in so many `spanned` dimensions."""
    rows = sizes[-1] if k else 0
    shortlist = 5.8e-8 * k * (1 + d / 500) * math.log1p(rows / (k or 1))
    by_scan = rows * (1.8e-10 + 1.5e-11 * d) + shortlist
    by_tree = (6e-8 + 4e-7 * k**0.53) * 1.4 ** min(spanned or d, 40) * (1 + d / 32)
    by_tree *= 1 + rows / 400_000  # Each part of the rows has a tree of its own.
    each = min(by_scan, by_tree) * as_metric(metric).effort
    return 3e-9 * rows + queries * each + 7e-4 * len(sizes)
