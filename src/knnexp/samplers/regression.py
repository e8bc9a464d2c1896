"""Values of a target at uniform points of [-1, 1]^d, as an estimator gets them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knnexp.prediction.fits import Predictions
from knnexp.problems import Sample, uniform_cube
from knnexp.samplers.many_queries import Draw, grow, streamed
from knnexp.samplers.one_query import LARGE_BLOCK, SMALL_BLOCK
from knnexp.study.batch import Batch
from knnexp.study.estimator_choice import Contender
from knnexp.targets import Target

# The most values that a batch's whole training sets may take. More are drawn again, in turns.
HELD_VALUES = 2**25


def blur_of(target: Target, batch: Batch, at_origin: bool) -> float:
    """How much of f(neighbour) - f(query) may be lost to rounding."""
    queries = np.zeros((1, batch.d))
    if not at_origin:
        queries = target.distribution.draw(batch.rng("test"), 16, batch.d)
    return 8 * np.finfo(float).eps * abs(target.f(queries)).max()


@dataclass(frozen=True)
class SetsAtOrigin:
    """Whole training sets for a fit. They have the same points as K-NN gets at the origin."""

    batch: Batch
    target: Target
    n: int
    noise: float

    @property
    def is_checked(self) -> bool:
        """A plain fit needs a whole training set at once."""
        return self.batch.index == 0 and self.n * self.batch.d <= LARGE_BLOCK

    @property
    def seeds(self) -> np.ndarray:
        return self.batch.seeds()

    def blocks(self) -> Iterator[np.ndarray]:
        d, trials, low = self.batch.d, self.batch.trials, self.target.distribution.low
        points, noise = self.batch.rng("train"), self.batch.rng("noise")
        step = max(128, SMALL_BLOCK // (trials * d))
        for start in range(0, self.n, step):
            x = uniform_cube(points, (min(step, self.n - start), trials, d), low)
            y = self.target.f(x.reshape(-1, d)).reshape(-1, trials, 1)
            if self.noise:
                y = y + self.noise * noise.standard_normal(y.shape)
            yield np.concatenate([x, y], axis=2).swapaxes(0, 1)
            self.batch.advance(0)

    def each(self) -> Iterator[np.ndarray]:
        step = math.ceil(HELD_VALUES / (self.n * (self.batch.d + 1)))
        for start in range(0, self.batch.trials, step):
            yield from np.hstack([block[start : start + step].copy() for block in self.blocks()])


@dataclass(frozen=True)
class SetAndPoints:
    """One training set of a batch, and the random test points that all its sets share.

    Its methods give the errors at those points.
    """

    batch: Batch
    trial: int
    draw: Draw
    noise: float

    @classmethod
    def drawn(
        cls, batch: Batch, trial: int, target: Target, noise: float, test_points: int
    ) -> "SetAndPoints":
        def problem(rng: np.random.Generator, n: int, d: int) -> Sample:
            x = target.distribution.draw(rng, n, d)
            return x, target.f(x)

        return cls(batch, trial, streamed(problem, batch, test_points, [], f"train {trial}"), noise)

    def by_neighbors(
        self, voters: Sequence[Contender], sizes: Mapping[int, np.ndarray], metric: str
    ) -> Iterator[tuple[Contender, int, np.ndarray, Predictions]]:
        draw, k = replace(self.draw, sizes=[*sizes]), self.batch.place.largest_k
        for found in grow(self.batch, draw, draw.queries, k, metric):
            n, values = len(found.eta), found.eta[found.rows]
            for one in voters:
                means = one.rule.among(found.distances).averages(values, sizes[n], found.redone)
                yield one, n, sizes[n], means.less(draw.eta)

    def by_fit(self, one: Contender, n: int) -> Predictions:
        x, y = self.draw.training_set(n)
        if not one.rule.is_linear:
            y += self.noise * self.batch.rng(f"noise {self.trial}").standard_normal(n)
        seed = int(self.batch.seeds()[self.trial])
        return one.rule.regress(x, y, self.draw.queries, seed).less(self.draw.eta)
