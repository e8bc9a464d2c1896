"""How one trial of a problem gets its test points and its training set."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from knnexp.grid.batch import Batch
from knnexp.problems import Problem, Sample, gaussians_density, gaussians_gap

FIRST_BLOCK_ROWS = 1024
LARGEST_BLOCK = 2**21


@dataclass(frozen=True)
class Draw:
    """Test points, and a training set whose first n rows serve each n in `sizes`."""

    queries: np.ndarray
    # The odds of their labels, or the true values of a target.
    eta: np.ndarray
    sizes: list[int]
    # From a number of rows to blocks of x and eta that hold at least so many.
    blocks: Callable[[int], Iterator[Sample]]
    # Of the test points in a mean, where they are not a plain sample.
    weights: np.ndarray | float = 1.0

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Over the test points, which lie along the last axis."""
        return (values * self.weights).mean(axis=-1)

    def training_blocks(self, rows: int) -> Iterator[Sample]:
        for x, eta in self.blocks(rows):
            yield x[:rows], eta[:rows]
            rows -= len(x)

    def training_set(self, n: int) -> Sample:
        x, eta = zip(*self.training_blocks(n), strict=True)
        return np.concatenate(x), np.concatenate(eta)


def largest_block(d: int, n: int) -> float:
    """In rows. Blocks grow fourfold until they add up to n."""
    growths = math.floor(math.log(1 + 3 * n / FIRST_BLOCK_ROWS, 4))
    return min(LARGEST_BLOCK / d, FIRST_BLOCK_ROWS * 4**growths)


def rows_drawn(d: int, n: int) -> float:
    """For a streamed training set, whose last block is drawn whole."""
    last = largest_block(d, n - 1)
    return n + last / 2 if last == LARGEST_BLOCK / d else (4 * last - FIRST_BLOCK_ROWS) / 3


def streamed(
    problem: Problem, batch: Batch, test_points: int, sizes: list[int], stream: str = "train"
) -> Draw:
    """For a problem whose rows are known to be independent. Its training set is never whole."""

    def blocks(rows: int) -> Iterator[Sample]:
        # Their sizes depend on d alone, so a smaller n is the start of a larger one.
        rng, size, most = batch.rng(stream), FIRST_BLOCK_ROWS, max(1, LARGEST_BLOCK // batch.d)
        while rows > 0:
            yield problem(rng, min(size, most), batch.d)
            rows -= min(size, most)
            size = min(4 * size, most)

    return Draw(*problem(batch.rng("test"), test_points, batch.d), sizes, blocks)


def split(problem: Problem, batch: Batch, test_points: int, n: int) -> Draw:
    """For any problem: one call makes all the points, and they are dealt out at random.

    So the order of its rows cannot matter, and both sets share what else it draws.
    """
    x, eta = problem(batch.rng("train"), n + test_points, batch.d)
    test, train = np.split(batch.rng("split").permutation(len(x)), [test_points])

    def blocks(rows: int) -> Iterator[Sample]:
        step = max(1, LARGEST_BLOCK // batch.d)
        for start in range(0, rows, step):
            yield x[train[start : start + step]], eta[train[start : start + step]]

    return Draw(x[test], eta[test], [n], blocks)


def with_gap_filled(draw: Draw, batch: Batch, separation: float) -> Draw:
    """Add as many test points again between two far Gaussians, where the rare mistakes are."""
    x, eta = gaussians_gap(batch.rng("gap"), *draw.queries.shape, separation=separation)
    queries = np.concatenate([draw.queries, x])
    # The plain points stand for what lies beyond the means, and the new ones for the gap.
    is_beyond = abs(draw.queries[:, 0]) > separation / 2
    weights = 2 * np.concatenate([is_beyond, separation * gaussians_density(x[:, 0], separation)])
    return replace(draw, queries=queries, eta=np.concatenate([draw.eta, eta]), weights=weights)
