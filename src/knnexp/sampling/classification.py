"""The errors of classifiers that are trained on one draw. The test labels are never needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from knnexp.estimation.fitter import Fitter
from knnexp.estimation.knn import EVEN, Knn, Vote
from knnexp.estimation.odds import Classes, classes_of
from knnexp.grid.batch import Batch
from knnexp.sampling.draws import Draw
from knnexp.sampling.growth import Neighbors
from knnexp.theory.limits import limit_error

if TYPE_CHECKING:
    from knnexp.sampling.local.nearby import Nearby


@dataclass(frozen=True)
class Mistakes:
    """The chance of one at each test point, (K, points); and with drawn labels, whether it is."""

    integrated: np.ndarray
    sampled: np.ndarray | None
    # The mean over the first training points, for each K.
    training: np.ndarray | None


@dataclass(frozen=True)
class Trial:
    batch: Batch
    draw: Draw
    is_sampled: bool
    # How many training points are scored too.
    own_points: int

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
            return np.array([limit_error(eta, k) for k in ks])
        coins = np.broadcast_to(eta[:, None], (len(eta), ks[-1], self.classes.count))
        return self.classes.mistake(EVEN.odds(self.classes, coins, ks, self.batch.rng), eta)

    def of_neighbors(self, rule: Knn, found: Neighbors, ks: np.ndarray) -> Mistakes:
        tests = len(self.draw.queries)
        rows, vote = found.rows[:tests], rule.among(found.distances[:tests])
        odds = vote.odds(self.classes, found.eta[rows], ks, self.batch.rng, found.redone)
        sampled = training = labels = None
        if self.is_sampled:
            labels = self._labels(found.eta)
            sampled = vote.winners(labels[rows], ks, found.redone) != self._test_labels
        if self.own_points:
            own = slice(tests, tests + len(found.eta))
            rows, vote = found.rows[own], rule.among(found.distances[own])
            if labels is None:
                training = self._training_error(vote, rows, found.eta, ks)
            else:
                training = (vote.winners(labels[rows], ks) != labels[: len(rows)]).mean(axis=1)
        return Mistakes(self.classes.mistake(odds, self.draw.eta), sampled, training)

    def of_nearby(self, rule: Knn, found: "Nearby") -> list[np.ndarray]:
        """The first two fields of `Mistakes`, at the test points of one group of a local draw."""
        vote, ks = rule.among(found.distances), found.ks
        odds = vote.odds(self.classes, found.values, ks, found.rng, found.redo)
        integrated = self.classes.mistake(odds, self.draw.eta[found.rows])
        if not self.is_sampled:
            return [integrated, integrated]
        winners = vote.winners(self.classes.draw(found.values, found.dice), ks, found.redo)
        return [integrated, winners != self._test_labels[found.rows]]

    def _training_error(
        self, vote: Vote, rows: np.ndarray, eta: np.ndarray, ks: np.ndarray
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
        if found.max() >= self.classes.count:
            raise ValueError(f"it predicted {found.max()}, which is not a class.")
        found, own = found[:, :tests], found[:, tests:]
        return Mistakes(
            self.classes.mistake(self.classes.certain(found), self.draw.eta),
            found != self._test_labels if self.is_sampled else None,
            (own != labels[: own.size]).mean(axis=1) if self.own_points else None,
        )
