"""Splits of a data set into training rows and held-out rows."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.records import Data
from knnexp.datasets.transforms import encode, principal_axes, project


class Split(NamedTuple):
    seed: int
    fold: int
    # Shuffled, so that the first n are a random sample.
    training: np.ndarray
    # Rows of the test file, if there is one.
    held_out: np.ndarray
    # The fold's held-out rows for each training row, which the SE of a cross-validation needs.
    overlap: float = 0

    def first(self, n: int) -> Split:
        return self._replace(training=self.training[:n])


def _folds(data: Data, folds: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each fold. The sizes of the folds do not depend on `rng`."""
    order = rng.permutation(len(data.X))
    if data.groups is None and len(order) < folds:
        raise KnnexpError(f"{len(order)} rows are too few for {folds} folds.")
    if data.time is not None:
        # Under --time the earlier half is only trained on. Rows of one time share a fold.
        start = min(0.5, data.time.max()) if data.is_forecast else 0
        fold_of = np.floor((data.time[order] - start) / (1 - start) * folds)
        return [order[fold_of == fold] for fold in np.unique(fold_of) if fold >= 0]
    if data.groups is None:
        return np.array_split(order, folds)
    sizes = np.bincount(data.groups)
    turns = rng.permutation(np.flatnonzero(sizes))
    if len(turns) < 2:
        raise KnnexpError("all the rows are in one group, so none can be held out.")
    # The largest group first, each into the fold that is smallest so far.
    loads, fold_of = [(0, fold) for fold in range(min(folds, len(turns)))], np.zeros_like(sizes)
    for group in turns[np.argsort(-sizes[turns], kind="stable")].tolist():
        load, fold_of[group] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[group]), loads[0][1]))
    return [order[fold_of[data.groups[order]] == fold] for fold in range(len(loads))]


def _beside(data: Data, held_out: np.ndarray) -> np.ndarray:
    """The rows that a split may train on."""
    if data.time is not None and data.is_forecast:
        return np.flatnonzero(data.time < data.time[held_out].min())
    return np.delete(np.arange(len(data.X)), held_out)


def training_rows(data: Data, folds: int) -> int:
    """What `n: all` means: the number of training rows in the smallest split."""
    if data.X_test is not None or data.y is None:
        return len(data.X)
    return min(len(_beside(data, rows)) for rows in _folds(data, folds, np.random.default_rng(0)))


def splits(data: Data, seed: int, folds: int, test_points: int) -> Iterator[Split]:
    rng = np.random.default_rng(seed)
    if data.X_test is not None:
        yield Split(seed, 0, rng.permutation(len(data.X)), data.scorable_rows())
        return
    parts = _folds(data, folds, rng)
    overlap = max(map(len, parts)) / training_rows(data, folds)
    for fold, held_out in enumerate(parts):
        others = rng.permutation(_beside(data, held_out))
        yield Split(seed, fold, others, held_out[: math.ceil(test_points / len(parts))], overlap)


@dataclass(frozen=True, eq=False)
class Case:
    """A split as an estimator sees it: training `points` and held-out `queries`, with labels."""

    split: Split
    task: str
    points: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    queries: np.ndarray
    truth: np.ndarray
    query_groups: np.ndarray | None

    @classmethod
    def of(cls, data: Data, split: Split, is_standardised: bool) -> Case:
        def take(values: np.ndarray | None, rows: np.ndarray) -> Any:
            return None if values is None else values[rows]

        X, y, groups, rows = data.X, data.y, data.groups, split.held_out
        if data.X_test is not None:
            X, y, groups = data.X_test, data.y_test, data.groups_test
        points, queries = encode(
            data.X[split.training], X[rows], levels=data.levels, is_standardised=is_standardised
        )
        return cls(
            split=split,
            task=data.task,
            points=points,
            y=take(data.y, split.training),
            groups=take(data.groups, split.training),
            queries=queries,
            truth=take(y, rows),
            query_groups=take(groups, rows),
        )

    def seen_as(self, view: Callable[[np.ndarray], np.ndarray]) -> Case:
        return replace(self, points=view(self.points), queries=view(self.queries))

    def on_components(self, dimensions: list[int]) -> Iterator[tuple[int, Case]]:
        """For each d, the case on d principal components. If d is every column, it is unchanged."""
        columns = self.points.shape[1]
        if min(dimensions) < columns:
            mean, axes, _ = principal_axes(self.points)
        for d in dimensions:
            if d < columns and len(axes):
                yield d, self.seen_as(partial(project, mean=mean, axes=axes[:d]))
            else:
                yield d, self

    def losses(self, predicted: np.ndarray, truth: np.ndarray | None = None) -> np.ndarray:
        """0 or 1 for classes, or the squared error."""
        truth = self.truth if truth is None else truth
        losses = predicted != truth if self.task == "classification" else (predicted - truth) ** 2
        return np.ascontiguousarray(losses, np.float64)

    def by_unit(self, losses: np.ndarray) -> np.ndarray:
        """One value for each independent unit, a row or a group, with the mean of `losses`."""
        if self.query_groups is None:
            return losses
        groups = np.unique(self.query_groups, return_inverse=True)[1]
        gaps = np.bincount(groups, losses - losses.mean())
        return losses.mean() + gaps * len(gaps) / len(losses)

    def record(self, losses: np.ndarray) -> dict[str, Any]:
        """The summary of this split's losses, which `standard_errors` pools."""
        units = self.by_unit(losses)
        return {
            "seed": self.split.seed,
            "fold": self.split.fold,
            "overlap": self.split.overlap,
            "rows": len(losses),
            "units": len(units),
            "error": losses.mean(),
            "loss_variance": units.var(),
        }
