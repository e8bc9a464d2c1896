"""Score K-NN on the held-out rows of a data set."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from knnexp.analysis.features import is_standardised, project, standardise
from knnexp.analysis.sizes import training_rows
from knnexp.data.geometry import principal_axes, without_own_row
from knnexp.data.records import Data
from knnexp.search import nearest_neighbors
from knnexp.simulations.dataset import Dataset
from knnexp.simulations.progress import Progress
from knnexp.simulations.storage import Columns
from knnexp.threads import usable_threads
from knnexp.voting import vote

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
)


def _splits(
    study: Dataset, data: Data, seed: int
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


def _losses(neighbor_labels: np.ndarray, truth: np.ndarray, ks: list[int], task: str) -> np.ndarray:
    """Shape (len(ks), rows): 0 or 1 for classes, the squared error for values."""
    if task == "classification":
        return np.ascontiguousarray(truth != vote(neighbor_labels, ks).T, dtype=np.float64)
    means = np.cumsum(neighbor_labels, axis=1).T[np.array(ks) - 1] / np.array(ks)[:, None]
    return np.ascontiguousarray((means - truth) ** 2)


def _score_split(
    study: Dataset,
    data: Data,
    rows: np.ndarray,
    held_out: np.ndarray | None,
    cells: dict[int, list[int]],
    threads: int,
) -> Iterator[dict[str, Any]]:
    """A record for each d and K, from these training rows."""
    train, y = data.X[rows], data.y[rows]
    if held_out is None:
        test, truth = np.array(data.X_test), np.array(data.y_test)
    else:
        test, truth = data.X[held_out], data.y[held_out]
    if is_standardised(study, data):
        train, test = standardise(train, test)
    n, columns = train.shape
    if min(cells) < columns:
        mean, axes, _ = principal_axes(train)
    # Guessing is K-NN with the whole file as neighbours. A fold's own commonest class would be
    # the one that its held-out rows lack, and make K-NN look better than it is.
    guess_error = _losses(data.y[None], truth, [len(data.y)], data.task).mean()
    left_out = np.linspace(0, n - 1, min(n, VALIDATION_ROWS)).astype(np.intp)

    for d, ks in cells.items():
        points, queries = train, test
        if d < columns and len(axes):
            points, queries = (project(X, mean, axes[:d]) for X in (train, test))
        queries = np.concatenate([queries, points[left_out]])
        distances, found = nearest_neighbors(
            points, queries, min(ks[-1] + 1, n), study.metric, threads=threads
        )
        losses = _losses(y[found[: len(test)]], truth, ks, data.task)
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
            }


def score(study: Dataset, data: Data, threads: int | None = None) -> Columns:
    """A row for each (d, n, K, seed, fold). Rows keep the file's order, which settles ties."""
    sizes = study.sizes(training_rows(study, data), data.X.shape[1])
    threads = usable_threads(threads)
    folds = study.folds if data.X_test is None else 1
    progress = Progress(len(study.seed) * folds * sum(sizes))
    records = []
    whole_file: list[dict[str, Any]] = []  # The same for every seed.
    with threadpool_limits(1):
        for seed in study.seed:
            for fold, (pool, held_out) in enumerate(_splits(study, data, seed)):
                for n, cells in sizes.items():
                    scores = _score_split(study, data, np.sort(pool[:n]), held_out, cells, threads)
                    if n == len(data.X):
                        whole_file = whole_file or list(scores)
                        scores = iter(whole_file)
                    records += [record | {"seed": seed, "fold": fold} for record in scores]
                    progress.advance(n)
    return {name: np.array([record[name] for record in records]) for name in COLUMNS}
