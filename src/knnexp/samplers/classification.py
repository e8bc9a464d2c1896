"""The mistakes of classifiers in one trial, from a whole training set or from local draws.

The odds of the test points are known, so their labels need not be drawn.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knnexp.prediction.classes import Classes, classes_of
from knnexp.prediction.fits import Fitter
from knnexp.prediction.knn import EVEN, Knn, Vote, VoteForEachK, minority_wins
from knnexp.problems import DrawSample, Problem
from knnexp.samplers.jumps import at_boundary
from knnexp.samplers.local.rungs import POWERS, RUNGS
from knnexp.samplers.many_queries import Draw, Neighbors, dealt, grow, streamed
from knnexp.samplers.one_query import kth_distance
from knnexp.samplers.pool import (
    INDEPENDENT_POINTS,
    SOBOL_POINTS,
    Focus,
    Pool,
    focus_of,
    pool_points,
    pool_size,
)
from knnexp.study.batch import Batch
lazy from knnexp.samplers.local.nearby import LocalSets, Nearby
lazy from knnexp.samplers.local.spaces import space_of


@dataclass(frozen=True)
class Mistakes:
    """The chance of one at each test point, (K, points); and with drawn labels, whether it is."""

    integrated: np.ndarray
    sampled: np.ndarray | None
    # The mean over the first training points, for each K.
    training: np.ndarray | None


# The values of K for each n.
KsByN = dict[int, np.ndarray]


class Setting(NamedTuple):
    """A training set, test points from a pool, and the cells of K-NN that they serve."""

    draw: Draw
    sizes: KsByN
    pool: Pool
    # The test points' weights, and their coordinates as the odds take them.
    weights: np.ndarray | float
    places: np.ndarray
    focus: Focus | None = None
    # What a mistake costs at a jump of η, if only the pool can show that.
    jump: float = 0.0


def of_known(problem: Problem, batch: Batch, test_points: int) -> Iterator[Setting]:
    """Cells that are sampled in full share their test points. A local one may have its own."""
    place, blocks = batch.place, streamed(problem.sample, batch)
    x, weights = pool_points(problem.distribution, batch.rng("pool"), test_points, batch.d)
    eta = problem.eta(x)
    pool, cells = Pool.of(eta, weights), defaultdict[Focus | None, KsByN](dict)
    for n, ks in place.sizes.items():
        foci = [focus_of(batch.d, n, k) if place.is_local else None for k in ks.tolist()]
        for focus in foci:
            cells[focus][n] = ks[[own == focus for own in foci]]
    for focus, sizes in (cells or {None: {}}).items():
        rows, weights = pool.choose(batch.rng("test"), test_points, focus)
        queries = problem.distribution.embed(x[rows], batch.d)
        draw = Draw(queries, eta[rows], place.all_sizes, blocks)
        yield Setting(draw, sizes, pool, weights, x[rows], focus)


def of_unknown(problem: DrawSample, batch: Batch, test_points: int) -> Iterator[Setting]:
    """The pool is drawn with the training set. It grows with n, and so costs about as much."""
    for n in batch.place.all_sizes:
        factor = np.clip(n / test_points, SOBOL_POINTS, INDEPENDENT_POINTS)
        x, eta, aside, blocks = dealt(problem, batch, n, pool_size(test_points, batch.d, factor))
        pool = Pool.of(eta[aside])
        rows, weights = pool.choose(batch.rng("test"), test_points)
        jump = 0.0 if batch.index else at_boundary(x[aside], eta[aside], batch.threads)
        jump = max(jump, test_points / len(aside))  # A class may be too rare to be in the pool.
        draw = Draw(x[aside[rows]], eta[aside[rows]], [n], blocks)
        sizes = {size: ks for size, ks in batch.place.sizes.items() if size == n}
        yield Setting(draw, sizes, pool, weights, draw.queries, jump=jump)


@dataclass(frozen=True)
class Trial:
    batch: Batch
    setting: Setting
    is_sampled: bool
    # How many training points are scored too.
    own_points: int

    @property
    def draw(self) -> Draw:
        return self.setting.draw

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Over the test points, which lie along the last axis."""
        return (np.ascontiguousarray(values) * self.setting.weights).sum(axis=-1)

    def excess(self, mistakes: np.ndarray) -> np.ndarray:
        """Of their mean over the Bayes error."""
        return self.mean(mistakes - self.classes.bayes_error(self.draw.eta))

    @cached_property
    def classes(self) -> Classes:
        return classes_of(self.draw.eta)

    @cached_property
    def queries(self) -> np.ndarray:
        own = self.draw.training_blocks(min(self.own_points, self.draw.sizes[-1]))
        return np.concatenate([self.draw.queries, *(x for x, _ in own)])

    @cached_property
    def _test_labels(self) -> np.ndarray:
        dice = self.batch.rng("test labels").random(len(self.draw.eta))
        return self.classes.draw(self.draw.eta, dice)

    @cached_property
    def _training_set(self) -> tuple[np.ndarray, np.ndarray]:
        x, eta = self.draw.training_set(self.draw.sizes[-1])
        return x, self._labels(eta)

    def _labels(self, eta: np.ndarray) -> np.ndarray:
        """Of the first training points, the same for every estimator."""
        return self.classes.draw(eta, self.batch.rng("train labels").random(len(eta)))

    def of_endless_data(self, ks: np.ndarray) -> np.ndarray:
        """The mistakes of an even vote among neighbours that all share the test point's odds."""
        eta = self.draw.eta
        if self.classes.count == 2:
            rarer = self.classes.bayes_error(eta)
            return np.array([rarer + (1 - 2 * rarer) * minority_wins(rarer, k) for k in ks])
        coins = np.broadcast_to(eta[:, None], (len(eta), ks[-1], self.classes.count))
        return self.classes.mistake(EVEN.odds(self.classes, coins, ks, self.batch.rng), eta)

    def of_neighbors(self, rule: Knn, found: Neighbors, ks: np.ndarray) -> Mistakes:
        tests = len(self.draw.queries)
        rows, vote = found.rows[:tests], rule.among(found.distances[:tests], self.batch.d)
        odds = vote.odds(self.classes, found.eta[rows], ks, self.batch.rng, found.redone)
        sampled = training = labels = None
        if self.is_sampled:
            labels = self._labels(found.eta)
            sampled = vote.winners(labels[rows], ks, found.redone) != self._test_labels
        if self.own_points:
            own = slice(tests, tests + len(found.eta))
            rows, vote = found.rows[own], rule.among(found.distances[own], self.batch.d)
            if labels is None:
                training = self._training_error(vote, rows, found.eta, ks)
            else:
                training = (vote.winners(labels[rows], ks) != labels[: len(rows)]).mean(axis=1)
        return Mistakes(self.classes.mistake(odds, self.draw.eta), sampled, training)

    def of_nearby(self, rule: Knn, found: Nearby) -> list[np.ndarray]:
        """The first two fields of `Mistakes`, at the test points of one group of a local draw."""
        vote, ks = rule.among(found.distances, self.batch.d), found.ks
        odds = vote.odds(self.classes, found.values, ks, found.rng, found.redo)
        integrated = self.classes.mistake(odds, self.draw.eta[found.rows])
        if not self.is_sampled:
            return [integrated, integrated]
        winners = vote.winners(self.classes.draw(found.values, found.dice), ks, found.redo)
        return [integrated, winners != self._test_labels[found.rows]]

    def _training_error(
        self, vote: Vote | VoteForEachK, rows: np.ndarray, eta: np.ndarray, ks: np.ndarray
    ) -> np.ndarray:
        """A training point votes on itself, so the vote is taken given each value of its label."""
        coins, is_itself = eta[rows], rows == np.arange(len(rows))[:, None]
        errors = np.zeros((len(ks), len(rows)))
        for label, chance in enumerate(self.classes.of_each(eta[: len(rows)])):
            coins[is_itself] = given = self.classes.certain(label)
            odds = vote.odds(self.classes, coins, ks, self.batch.rng)
            errors += chance * self.classes.mistake(odds, given)
        return errors.mean(axis=1)

    def of_fit(self, rule: Fitter, n: int) -> Mistakes:
        (x, labels), tests = self._training_set, len(self.draw.queries)
        seed = int(self.batch.seeds()[0])
        found = rule.classify(x[:n], labels[:n], self.queries[: tests + n], seed)[None]
        found, own = found[:, :tests], found[:, tests:]
        return Mistakes(
            self.classes.mistake(self.classes.certain(found), self.draw.eta),
            found != self._test_labels if self.is_sampled else None,
            (own != labels[: own.size]).mean(axis=1) if self.own_points else None,
        )


class Voted(NamedTuple):
    n: int
    # To the K-th neighbour, (K, test points).
    distances: np.ndarray
    # Of each rule in turn.
    mistakes: Iterator[Mistakes]
    redone: int


def in_full(trial: Trial, rules: list[Knn], sizes: KsByN, metric: str) -> Iterator[Voted]:
    draw, k = replace(trial.draw, sizes=[*sizes]), max(int(ks[-1]) for ks in sizes.values())
    for found in grow(trial.batch, draw, trial.queries, k, metric):
        n, ks = len(found.eta), sizes[len(found.eta)]
        mistakes = (trial.of_neighbors(rule, found, ks) for rule in rules)
        yield Voted(n, found.distances.T[ks - 1], mistakes, len(found.redone))


def locally(
    trial: Trial, rules: list[Knn], sizes: KsByN, metric: str, problem: Problem
) -> Iterator[Voted]:
    def odds(queries: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return problem.eta(queries + offsets)

    def summary(found: Nearby) -> np.ndarray:
        votes = (*trial.of_nearby(rule, found) for rule in rules)
        return np.array([kth_distance(found), *votes])

    batch = trial.batch
    space = space_of(problem.distribution, batch.d, POWERS[metric], problem.values)
    rungs = (trial.setting.focus.k,) if trial.setting.focus else RUNGS
    for n, ks in sizes.items():
        share = len(ks) / len(batch.place.sizes[n])  # Other test points serve the other K.
        part = replace(batch, advance=lambda rows, share=share: batch.advance(share * rows))  # type: ignore[misc]
        sets = LocalSets(part, space, n, odds, trial.is_sampled, trial.draw.eta.shape[1:], rungs)
        distances, *votes = sets.summarize(trial.setting.places, ks, summary)
        mistakes = (
            Mistakes(integrated, sampled if trial.is_sampled else None, None)
            for integrated, sampled in zip(votes[::2], votes[1::2], strict=True)
        )
        yield Voted(n, distances, mistakes, sets.redone)
