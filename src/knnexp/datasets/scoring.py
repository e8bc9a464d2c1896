"""Score K-NN on the held-out rows of a data set."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from knnexp.basics.threads import usable_threads
from knnexp.datasets.geometry import principal_axes
from knnexp.datasets.records import Data
from knnexp.datasets.scaling import project, standardise
from knnexp.datasets.ties import fair_neighbors
from knnexp.estimation.knn import KNN
from knnexp.grid.job_files import Columns
from knnexp.grid.progress import Progress
from knnexp.search.api import without_own_row
from knnexp.search.spot_check import points_to_redo

if TYPE_CHECKING:
    from knnexp.datasets.dataset import Dataset

# Training rows that are left out one at a time, to choose K without seeing a held-out row.
VALIDATION_ROWS = 2000
COLUMNS = (
    "d",
    "n",
    "K",
    "seed",
    "fold",
    "rows",
    "error",
    "loss_variance",
    "guess_error",
    "validation_error",
    "redone",
)


def _splits(
    study: "Dataset", data: Data, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """For each fold: the training rows, shuffled, and the rows to score (None: the test file)."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(data.X))
    if data.X_test is not None:
        yield order, None
        return
    for held_out in np.array_split(order, study.folds):
        others = rng.permutation(np.setdiff1d(order, held_out))
        yield others, held_out[: math.ceil(study.test_points / study.folds)]


def _losses(
    labels: np.ndarray, truth: np.ndarray, ks: list[int], task: str, redo: int = 0
) -> np.ndarray:
    """From the neighbours' labels, (len(ks), rows): 0 or 1 for classes, or the squared error."""
    if task == "classification":
        return np.ascontiguousarray(truth != KNN.winners(labels, ks, range(redo)), np.float64)
    return np.ascontiguousarray((KNN.averages(labels, ks, range(redo)) - truth) ** 2)


def _guess_error(data: Data, truth: np.ndarray) -> float:
    """Guess from the whole file. A fold's own commonest class is the one that its rest lacks."""
    if data.task == "regression":
        return float(np.mean((data.y.mean() - truth) ** 2))
    counts = np.bincount(data.y)
    commonest = np.flatnonzero(counts == counts.max())
    return 1 - float(np.isin(truth, commonest).mean()) / len(commonest)


def _score_split(
    study: "Dataset",
    data: Data,
    rows: np.ndarray,
    held_out: np.ndarray | None,
    cells: dict[int, list[int]],
    threads: int,
    is_checked: bool,
) -> Iterator[dict[str, Any]]:
    """A record for each d and K, from these training rows."""
    train, y = data.X[rows], data.y[rows]
    if held_out is None:
        test, truth = np.array(data.X_test), np.array(data.y_test)
    else:
        test, truth = data.X[held_out], data.y[held_out]
    if study.is_standardised(data):
        train, test = standardise(train, test)
    n, columns = train.shape
    if min(cells) < columns:
        mean, axes, _ = principal_axes(train)
    guess_error, left_out = _guess_error(data, truth), np.arange(min(n, VALIDATION_ROWS))

    for d, ks in cells.items():
        points, queries = train, test
        if d < columns and len(axes):
            points, queries = (project(X, mean, axes[:d]) for X in (train, test))
        queries = np.concatenate([queries, points[left_out]])
        redo = min(points_to_redo(d, n), len(test)) if is_checked else 0
        distances, found = fair_neighbors(
            points, queries, min(ks[-1] + 1, n), study.metric, threads, redo
        )
        losses = _losses(y[found[: len(test)]], truth, ks, data.task, redo)
        validation = np.full(len(ks), np.nan)
        if smaller := [k for k in ks if k < n]:
            _, others = without_own_row(distances[len(test) :], found[len(test) :], left_out)
            validation[: len(smaller)] = _losses(y[others], y[left_out], smaller, data.task).mean(
                axis=1
            )
        for k, loss, validation_error in zip(ks, losses, validation, strict=True):
            yield {
                "d": d,
                "n": n,
                "K": k,
                "rows": len(loss),
                "error": loss.mean(),
                "loss_variance": loss.var(),
                "guess_error": guess_error,
                "validation_error": validation_error,
                "redone": redo,
            }


def score(study: "Dataset", data: Data, threads: int | None = None) -> Columns:
    """A row for each (d, n, K, seed, fold)."""
    sizes = study.sizes(study.training_rows(data), data.X.shape[1])
    threads = usable_threads(threads)
    folds = study.folds if data.X_test is None else 1
    progress = Progress(len(study.seed) * folds * sum(sizes))
    records = []
    with threadpool_limits(1):
        for seed in study.seed:
            for fold, (pool, held_out) in enumerate(_splits(study, data, seed)):
                for n, cells in sizes.items():
                    scores = _score_split(
                        study, data, pool[:n], held_out, cells, threads, is_checked=fold == 0
                    )
                    records += [record | {"seed": seed, "fold": fold} for record in scores]
                    progress.advance(n)
    return {name: np.array([record[name] for record in records]) for name in COLUMNS}
