"""The scores of each estimator on the held-out rows of each split of a data set."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from knnexp.basics.threads import one_thread, usable_threads
from knnexp.datasets.dataset import AUTO, Dataset
from knnexp.datasets.neighbors import Neighborhoods, fitted, guessing_losses, ks_past_the_best
from knnexp.datasets.records import Data
from knnexp.datasets.splits import Case, Split, splits, training_rows
from knnexp.search.spot_check import points_to_redo
from knnexp.study.estimator_choice import Contender
from knnexp.study.fit_reports import tally
from knnexp.study.jobs import PAIRED, Found, Job, Run
from knnexp.study.own_code import running
from knnexp.study.workers import Progress, on_processes
from knnexp.uncertainty.differences import Groups

# For paired differences, a split's losses are stored as the means of at most this many groups.
MOST_GROUPS = 64

# An estimator's labels, and what it scored in a cell.
Score = tuple[dict[str, Any], dict[str, Any]]
# n -> d -> the values of K.
Sizes = dict[int, dict[int, list[int]]]


def grid_of(dataset: Dataset, data: Data, threads: int) -> Sizes:
    """The cells to score. On all rows and columns, `K: auto` goes on past the usual values."""
    rows = training_rows(data, dataset.folds)
    sizes = dataset.sizes(rows, data.width)
    if AUTO in dataset.K and dataset.estimator.has_neighbors and data.width in sizes.get(rows, ()):
        case = Case.of(data, next(splits(data, 0, dataset.folds, 1)), dataset.is_standardised(data))
        ks = {*sizes[rows][data.width], *ks_past_the_best(case, dataset.metric, threads, rows)}
        sizes[rows][data.width] = sorted(k for k in ks if k <= rows)
    return sizes


def _score_split(split: Split, *, run: Run, data: Data, sizes: Sizes, threads: int) -> list[Score]:
    """A score for each estimator, d and K, fitted on the training rows of this split."""
    dataset = run.simulation
    whole, n = Case.of(data, split, dataset.is_standardised(data)), len(split.training)
    voters, scores = [v.contender() for v in run.variants if v.has_neighbors], list[Score]()
    shared = {"n": n, "guess_error": guessing_losses(data, whole.truth).mean()}

    def keep(one: Contender, predicted: np.ndarray, **cell: Any) -> None:
        losses = whole.losses(predicted)
        record = cell | shared | whole.record(losses)
        if fits := one.new_fits():
            attributes = run.estimator(one.at["estimator"]).recorded
            record |= tally(fits) | {
                k: fits[0].recorded.get(x, np.nan) for k, x in attributes.items()
            }
        if one.is_compared:
            values = Groups(1, MOST_GROUPS).add(whole.by_unit(losses)[None]).pseudo_values()[0]
            record[PAIRED] = np.pad(values, (0, MOST_GROUPS - len(values)), constant_values=np.nan)
        scores.append((one.at, record))

    for (d, case), ks in zip(whole.on_components([*sizes[n]]), sizes[n].values(), strict=True):
        redo = min(points_to_redo(d, n), len(case.truth)) if split.fold == 0 else 0
        near = Neighborhoods(case, ks, dataset.metric, threads, redo)
        for one in voters if ks else ():
            errors = near.validation_losses(one.rule).mean(axis=1)
            for k, predicted, error in zip(ks, near.predictions(one.rule), errors, strict=True):
                keep(one, predicted, d=d, K=k, validation_error=error, redone=redo)
        for variant in (variant for variant in run.variants if not variant.has_neighbors):
            for one in map(variant.contender, ks if variant.takes_k else [1]):
                keep(one, fitted(one.rule, case), d=d, K=one.k, validation_error=np.nan, redone=0)
    return scores


def _score_run(run: Run, data: Data, threads: int) -> Iterator[Score]:
    dataset = run.simulation
    sizes, rows = grid_of(dataset, data, threads), training_rows(data, dataset.folds)
    # An estimator without K has cells even where every K is too large.
    for _, fitter in [variant for variant in run.variants if not variant.takes_k][:1]:
        widest = fitter.sizes(rows, data.width)
        sizes = {n: {d: sizes.get(n, {}).get(d, []) for d in widest[n]} for n in widest}
    score_split = partial(_score_split, run=run, data=data, sizes=sizes)
    tasks = (
        split.first(n)
        for seed in dataset.seed
        for split in splits(data, seed, dataset.folds, dataset.test_points)
        for n in sizes
    )
    count = len(dataset.seed) * (dataset.folds if data.X_test is None else 1)
    if run.needs_processes() and (workers := min(threads, count * len(sizes))) > 1:
        done = on_processes(partial(score_split, threads=1), [*tasks], workers, run)
    else:
        done = map(partial(score_split, threads=threads), tasks)
    progress = Progress(count * sum(sizes))
    for scores in done:
        progress.advance(scores[0][1]["n"])
        yield from scores


def score(job: Job, data: Data, threads: int | None = None) -> list[Found]:
    """For each variant, a row for each (d, n, K, seed, fold). Without a label there are none."""
    records = defaultdict(list)
    for run in job.runs() if data.task else ():
        with one_thread(), running(run.own_code()):
            for own, record in _score_run(run, data, usable_threads(threads)):
                records[tuple((run.at | own).items())].append(record)
    return [
        Found(dict(at), {name: np.array([record[name] for record in own]) for name in own[0]})
        for at, own in records.items()
    ]
