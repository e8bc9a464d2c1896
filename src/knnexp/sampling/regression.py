"""Noisy values of a target at uniform points of [-1, 1]^d, as an estimator gets them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from knnexp.estimation.estimator import Values
from knnexp.grid.batch import Batch
from knnexp.problems import centered_cube
from knnexp.sampling.one_query import LARGE_BLOCK, SMALL_BLOCK, OneQueryStudy
from knnexp.targets import Target


@dataclass(frozen=True)
class RegressionSets:
    study: OneQueryStudy
    batch: Batch
    f: Target
    noise: float
    metric: str

    def neighbors(self) -> Iterator[Values]:
        batch, origin = self.batch, np.zeros((self.batch.trials, self.batch.d))
        # Noise does not depend on x, so it can be drawn for the neighbours alone.
        shape = (self.study.largest_k(), batch.trials)
        noise = batch.rng("noise").normal(0, self.noise, shape) if self.noise else np.zeros(shape)
        for found in self.study.neighbors(batch, centered_cube, origin, self.metric, self.f):
            yield found._replace(values=found.values + noise[: len(found.values)])

    def samples(self) -> Iterator[tuple[int, Iterator[np.ndarray], bool]]:
        # Each n starts afresh: sums carried over would round by which other n are in the grid.
        for n in self.study.sizes(self.batch.d):
            # A plain fit needs a whole training set at once.
            yield n, self._blocks(n), self.batch.index == 0 and n * self.batch.d <= LARGE_BLOCK

    def _blocks(self, n: int) -> Iterator[np.ndarray]:
        d, trials = self.batch.d, self.batch.trials
        points, noise = self.batch.rng("train"), self.batch.rng("noise")
        step = max(128, SMALL_BLOCK // (trials * d))
        for start in range(0, n, step):
            x = centered_cube(points, (min(step, n - start), trials, d))
            y = self.f(x.reshape(-1, d)).reshape(-1, trials, 1)
            y = y + self.noise * noise.standard_normal(y.shape)
            yield np.concatenate([x, y], axis=2).swapaxes(0, 1)
            self.batch.advance(len(x) * trials)
