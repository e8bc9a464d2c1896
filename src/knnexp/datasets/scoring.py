"""Score estimators on the held-out rows of a data set."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from knnexp.basics.errors import InCell
from knnexp.basics.threads import usable_threads
from knnexp.datasets.geometry import principal_axes
from knnexp.datasets.records import Data
from knnexp.datasets.scaling import project, standardise
from knnexp.datasets.ties import fair_neighbors
from knnexp.estimation.fitter import Fitter
from knnexp.estimation.knn import Vote
from knnexp.grid.axes import grid_name
from knnexp.grid.comparing import Contender
from knnexp.grid.job_files import PAIRED, Found
from knnexp.grid.own_code import running
from knnexp.grid.processes import on_processes
from knnexp.grid.progress import Progress
from knnexp.search.api import without_own_row
from knnexp.search.spot_check import points_to_redo
from knnexp.uncertainty.pairing import Groups

if TYPE_CHECKING:
    from knnexp.datasets.dataset import Dataset

# Training rows that are left out one at a time, to choose K without seeing a held-out row.
VALIDATION_ROWS = 2000
# Into how many groups a split's rows are dealt, for paired differences.
MOST_GROUPS = 64


class Split(NamedTuple):
    seed: int
    fold: int
    training: np.ndarray
    # None for the test file.
    held_out: np.ndarray | None


# An estimator's labels, and what it scored in a cell.
Score = tuple[dict[str, Any], dict[str, Any]]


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


def _losses(predicted: np.ndarray, truth: np.ndarray, task: str) -> np.ndarray:
    """0 or 1 for classes, or the squared error."""
    losses = predicted != truth if task == "classification" else (predicted - truth) ** 2
    return np.ascontiguousarray(losses, np.float64)


def _voted(vote: Vote, labels: np.ndarray, ks: list[int], task: str, redo: int = 0) -> np.ndarray:
    if task == "classification":
        return vote.winners(labels, ks, range(redo))
    return vote.averages(labels, ks, range(redo)).values


def _fitted(
    rule: Fitter, x: np.ndarray, y: np.ndarray, queries: np.ndarray, task: str, seed: int
) -> np.ndarray:
    if task == "regression":
        return rule.regress(x, y, queries, seed).values
    # Numbered by their first rows: some classifiers allow no gap, and settle ties by the number.
    classes = y[np.sort(np.unique(y, return_index=True)[1])]
    codes = np.zeros(y.max() + 1, np.int64)
    codes[classes] = np.arange(len(classes))
    return classes[rule.classify(x, codes[y], queries, seed)]


def _guess_error(data: Data, truth: np.ndarray) -> float:
    """Guess from the whole file. A fold's own commonest class is the one that its rest lacks."""
    if data.task == "regression":
        return float(np.mean((data.y.mean() - truth) ** 2))
    counts = np.bincount(data.y)
    commonest = np.flatnonzero(counts == counts.max())
    return 1 - float(np.isin(truth, commonest).mean()) / len(commonest)


def _score_split(study: "Dataset", data: Data, threads: int, split: Split) -> list[Score]:
    """For each estimator, d and K, from these training rows."""
    train, y = data.X[split.training], data.y[split.training]
    if split.held_out is None:
        test, truth = np.array(data.X_test), np.array(data.y_test)
    else:
        test, truth = data.X[split.held_out], data.y[split.held_out]
    if study.is_standardised(data):
        train, test = standardise(train, test)
    (n, columns), (voters, fitters) = train.shape, study.contenders()
    cells = _sizes(study, data)[n]
    if min(cells) < columns:
        mean, axes, _ = principal_axes(train)
    place = {"n": n, "seed": split.seed, "fold": split.fold}
    shared = place | {"rows": len(truth), "guess_error": _guess_error(data, truth)}
    # The same number for every fold, whose sizes may differ by one.
    groups = min(
        MOST_GROUPS,
        len(truth)
        if split.held_out is None
        else min(len(data.X), study.test_points) // study.folds or 1,
    )
    scores: list[Score] = []

    def keep(one: Contender, cell: dict[str, Any], predicted: np.ndarray) -> None:
        loss = _losses(predicted, truth, data.task)
        record = shared | cell | {"error": loss.mean(), "loss_variance": loss.var()}
        if one.is_compared:
            record[PAIRED] = Groups(1, groups).add(loss[None]).pseudo_values()[0]
        scores.append((one.at, record))

    for d in cells:
        points, queries = train, test
        if d < columns and len(axes):
            points, queries = (project(X, mean, axes[:d]) for X in (train, test))
        if voters and (ks := [k for k in study.K if k <= n]):
            redo = min(points_to_redo(d, n), len(test)) if split.fold == 0 else 0
            for one, k, predicted, validation in _by_neighbors(
                study, data.task, points, y, queries, ks, threads, redo
            ):
                keep(
                    one, {"d": d, "K": k, "validation_error": validation, "redone": redo}, predicted
                )
        for one in fitters:
            seed = int(np.random.default_rng([split.seed, split.fold]).integers(2**30))
            with one.blamed({"d": d, **place}):
                predicted = _fitted(one.rule, points, y, queries, data.task, seed)
            keep(one, {"d": d, "K": 1, "validation_error": np.nan, "redone": 0}, predicted)
    return scores


def _by_neighbors(
    study: "Dataset",
    task: str,
    points: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    ks: list[int],
    threads: int,
    redo: int,
) -> Iterator[tuple[Contender, int, np.ndarray, float]]:
    """Each K-NN variant's predictions at each K, with its leave-one-out error, from one search."""
    n, tests = len(points), len(queries)
    left_out, smaller = np.arange(min(n, VALIDATION_ROWS)), [k for k in ks if k < n]
    queries = np.concatenate([queries, points[left_out]])
    distances, rows = fair_neighbors(
        points, queries, min(ks[-1] + 1, n), study.metric, threads, redo
    )
    others = without_own_row(distances[tests:], rows[tests:], left_out)
    for one in study.contenders()[0]:
        predicted = _voted(one.rule.among(distances[:tests]), y[rows[:tests]], ks, task, redo)
        validation = np.full(len(ks), np.nan)
        if smaller:
            own = _voted(one.rule.among(others[0]), y[others[1]], smaller, task)
            validation[: len(smaller)] = _losses(own, y[left_out], task).mean(axis=1)
        yield from zip([one] * len(ks), ks, predicted, validation, strict=True)


def _sizes(study: "Dataset", data: Data) -> dict[int, dict[int, list[int]]]:
    """An estimator without neighbours has cells even where every K is too large."""
    widest = next((one.study for one in study.contenders()[1]), study)
    return widest.sizes(study.training_rows(data), data.X.shape[1])


def _score_run(study: "Dataset", data: Data, threads: int) -> Iterator[Score]:
    sizes, folds = _sizes(study, data), study.folds if data.X_test is None else 1
    splits: Iterable[Split] = (
        Split(seed, fold, pool[:n], held_out)
        for seed in study.seed
        for fold, (pool, held_out) in enumerate(_splits(study, data, seed))
        for n in sizes
    )
    if (
        study.needs_processes()
        and (workers := min(threads, len(study.seed) * folds * len(sizes))) > 1
    ):
        done = on_processes(partial(_score_split, study, data, 1), [*splits], workers, study)
    else:
        done = map(partial(_score_split, study, data, threads), splits)
    progress = Progress(len(study.seed) * folds * sum(sizes))
    for scores in done:
        progress.advance(scores[0][1]["n"])
        yield from scores


def score(study: "Dataset", data: Data, threads: int | None = None) -> list[Found]:
    """For each variant, a row for each (d, n, K, seed, fold)."""
    records = defaultdict(list)
    for at, run in study.runs():
        with threadpool_limits(1), running(run.own_code()):
            try:
                for own, record in _score_run(run, data, usable_threads(threads)):
                    records[tuple((at | own).items())].append(record)
            except InCell as error:
                if at:
                    error.args = (f"with {grid_name({k: (v,) for k, v in at.items()})}, {error}",)
                raise
    return [
        Found(dict(at), {name: np.array([record[name] for record in own]) for name in own[0]})
        for at, own in records.items()
    ]
