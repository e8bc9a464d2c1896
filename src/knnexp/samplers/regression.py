"""Values of a target at random points, as an estimator gets them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knnexp.distributions import Distribution
from knnexp.prediction.fits import Predictions
from knnexp.problems import DrawSample
from knnexp.samplers.many_queries import Draw, grow, streamed
from knnexp.samplers.one_query import LARGE_BLOCK, SMALL_BLOCK
from knnexp.study.batch import Batch
from knnexp.study.estimator_choice import Contender
from knnexp.targets import Target

# The most values that a batch's whole training sets may take. More are drawn again, in turns.
HELD_VALUES = 2**25


def blur_of(target: Target, distribution: Distribution, batch: Batch, at_origin: bool) -> float:
    """How much of f(neighbour) - f(query) may be lost to rounding."""
    queries = np.zeros((1, batch.d))
    if not at_origin:
        queries = distribution.draw(batch.rng("test"), 16, batch.d)
    return 8 * np.finfo(float).eps * abs(target.f(queries)).max()


@dataclass(frozen=True)
class SetsAtOrigin:
    """Whole training sets for a fit. They have the same points as K-NN gets at the origin."""

    batch: Batch
    target: Target
    distribution: Distribution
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
        d, trials, noise = self.batch.d, self.batch.trials, self.batch.rng("noise")
        next_rows = self.distribution.in_rows(self.batch.rng("train"), trials, d)
        step = max(128, SMALL_BLOCK // (trials * d))
        for start in range(0, self.n, step):
            x = next_rows(min(step, self.n - start))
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
        cls, batch: Batch, trial: int, problem: DrawSample, noise: float, test_points: int
    ) -> SetAndPoints:
        """`problem` gives points with the target's values."""
        queries = problem(batch.rng("test"), test_points, batch.d)
        return cls(
            batch, trial, Draw(*queries, [], streamed(problem, batch, f"train {trial}")), noise
        )

    def by_neighbors(
        self, voters: Sequence[Contender], sizes: Mapping[int, np.ndarray], metric: str
    ) -> Iterator[tuple[Contender, int, np.ndarray, Predictions]]:
        draw, k = replace(self.draw, sizes=[*sizes]), self.batch.place.largest_k
        for found in grow(self.batch, draw, draw.queries, k, metric):
            n, values = len(found.eta), found.eta[found.rows]
            for one in voters:
                vote = one.rule.among(found.distances, self.batch.d)
                means = vote.averages(values, sizes[n], found.redone)
                yield one, n, sizes[n], means.less(draw.eta)

    def by_fit(self, one: Contender, n: int) -> Predictions:
        x, y = self.draw.training_set(n)
        if not one.rule.is_linear:
            y += self.noise * self.batch.rng(f"noise {self.trial}").standard_normal(n)
        seed = int(self.batch.seeds()[self.trial])
        return one.rule.regress(x, y, self.draw.queries, seed).less(self.draw.eta)
