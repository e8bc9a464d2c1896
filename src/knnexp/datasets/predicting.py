"""Predictions for the held-out rows of a split, and for training rows that are left out in turn."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knnexp.datasets.grids import FURTHER_K, USUAL_K
from knnexp.datasets.neighbors import fair_neighbors, strangers
from knnexp.datasets.records import Data
from knnexp.datasets.splits import Case
from knnexp.prediction.fits import Fitter
from knnexp.prediction.knn import Knn


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """One search serves every K and every weighting. Results are (len(ks), rows)."""

    case: Case
    ks: list[int]
    metric: str
    threads: int
    # How many held-out rows a plain path confirms.
    redo: int = 0

    @cached_property
    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        points, queries = self.case.points, self.case.queries
        return fair_neighbors(points, queries, self.ks[-1], self.metric, self.threads, self.redo)

    @cached_property
    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        return strangers(self.case.points, self.case.groups, self.ks[-1], self.metric, self.threads)

    def _vote(
        self, rule: Knn, found: tuple[np.ndarray, ...], ks: list[int], redo: int
    ) -> np.ndarray:
        vote, labels = rule.among(found[0]), self.case.y[found[1]]
        if self.case.task == "classification":
            return vote.winners(labels, ks, range(redo))
        return vote.averages(labels, ks, range(redo)).values

    def predictions(self, rule: Knn) -> np.ndarray:
        return self._vote(rule, self.held_out, self.ks, self.redo)

    def validation_losses(self, rule: Knn) -> np.ndarray:
        """They never see a held-out row. NaN where too few training rows are left for K."""
        rows, available = self.left_out[1].shape
        losses = np.full((len(self.ks), rows), np.nan)
        if ks := [k for k in self.ks if k <= available]:
            predicted = self._vote(rule, self.left_out, ks, 0)
            losses[: len(ks)] = self.case.losses(predicted, self.case.y[:rows])
        return losses

    def best(self, rule: Knn) -> tuple[int, float]:
        """The K of least validation error, and that error."""
        errors = np.nan_to_num(self.validation_losses(rule).mean(axis=1), nan=np.inf)
        return self.ks[errors.argmin()], float(errors.min())

    def at(self, *ks: int) -> "Neighborhoods":
        """For the held-out rows, which then need no neighbours beyond these."""
        return replace(self, ks=sorted(set(ks)))

    def losses_at(self, rule: Knn, k: int) -> np.ndarray:
        return self.case.losses(self.predictions(rule)[self.ks.index(k)])

    def losses_at_best(self, rule: Knn) -> np.ndarray:
        return self.at(k := self.best(rule)[0]).losses_at(rule, k)


def reaching_past_the_best(
    case: Case, metric: str, threads: int, steps: int = len(FURTHER_K)
) -> tuple[Neighborhoods, bool]:
    """Add values of K until the last is clearly worse than the best, and two steps beyond it.

    Also say whether the rows ran out first.
    """
    ks = [*USUAL_K]
    for further in FURTHER_K[:steps]:
        ks = [k for k in (*ks, *further) if k <= len(case.y)]
        losses = (near := Neighborhoods(case, ks, metric, threads)).validation_losses(Knn())
        gaps = losses[-1] - losses[best := losses.mean(axis=1).argmin()]
        if best < len(ks) - 2 and gaps.mean() >= 2 * gaps.std() / np.sqrt(len(gaps)):
            break
        if np.isnan(gaps).any() or 2 * ks[-1] > len(case.y):
            return near, True
    return near, False


def fitted(rule: Fitter, case: Case) -> np.ndarray:
    x, y = case.points, case.y
    seed = int(np.random.default_rng([case.split.seed, case.split.fold]).integers(2**30))
    if case.task == "regression":
        return rule.regress(x, y, case.queries, seed).values
    # Numbered by their first rows: some classifiers allow no gap, and settle ties by the number.
    classes = y[np.sort(np.unique(y, return_index=True)[1])]
    codes = np.zeros(y.max() + 1, np.int64)
    codes[classes] = np.arange(len(classes))
    return classes[rule.classify(x, codes[y], case.queries, seed)]


def guessing_losses(data: Data, truth: np.ndarray) -> np.ndarray:
    """Guess from the whole file. A fold's own commonest class is the one that its rest lacks."""
    assert data.y is not None
    if data.task == "regression":
        return (data.y.mean() - truth) ** 2
    counts = np.bincount(data.y)
    commonest = np.flatnonzero(counts == counts.max())
    return 1 - np.isin(truth, commonest) / len(commonest)
