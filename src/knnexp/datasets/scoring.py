"""Score estimators on the held-out rows of a data set."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from knnexp.basics.errors import InCell
from knnexp.basics.threads import one_thread, usable_threads
from knnexp.datasets.encoding import project
from knnexp.datasets.geometry import principal_axes
from knnexp.datasets.grids import AUTO, FURTHER_K, USUAL_K
from knnexp.datasets.predicting import Neighborhoods, fitted, guessing_losses
from knnexp.datasets.records import Data
from knnexp.datasets.splits import Case, Split, splits, training_rows
from knnexp.estimation.knn import Knn
from knnexp.grid.axes import grid_name
from knnexp.grid.comparing import Contender
from knnexp.grid.job_files import PAIRED, Found
from knnexp.grid.own_code import running
from knnexp.grid.processes import on_processes
from knnexp.grid.progress import Progress
from knnexp.search.spot_check import points_to_redo
from knnexp.uncertainty.pairing import Groups

if TYPE_CHECKING:
    from knnexp.datasets.dataset import Dataset

# Into how many groups a split's rows are dealt, for paired differences.
MOST_GROUPS = 64

# An estimator's labels, and what it scored in a cell.
Score = tuple[dict[str, Any], dict[str, Any]]
# n -> d -> the values of K.
Sizes = dict[int, dict[int, list[int]]]


def _reaching_past_the_best(case: Case, metric: str, threads: int) -> list[int]:
    """Go on until the largest K is clearly worse than the best, which is two steps behind it."""
    for further in range(len(FURTHER_K) + 1):
        ks = [*USUAL_K, *FURTHER_K[:further]]
        losses = Neighborhoods(case, ks, metric, threads).validation_losses(Knn())
        if np.isnan(losses[-1]).any():
            break
        best = losses.mean(axis=1).argmin()
        gaps = losses[-1] - losses[best]
        if best < len(ks) - 2 and gaps.mean() >= 2 * gaps.std() / np.sqrt(len(gaps)):
            break
    return ks


def with_k_chosen(study: "Dataset", data: Data, threads: int) -> "Dataset":
    """`K: auto` as numbers. They depend on the data and the options, and on no other axis."""
    if AUTO not in study.K or not study.has_neighbors():
        return study
    case = Case.of(data, next(splits(data, 0, study.folds, 1)), study.is_standardised(data))
    ks = {*study.K, *_reaching_past_the_best(case, study.metric, threads)} - {AUTO}
    return study.model_copy(update={"K": tuple(sorted(ks))})


def views(case: Case, dimensions: list[int]) -> Iterator[tuple[int, Case]]:
    """On so many principal components of its training rows, or whole."""
    columns = case.points.shape[1]
    if min(dimensions) < columns:
        mean, axes, _ = principal_axes(case.points)
    for d in dimensions:
        is_reduced = d < columns and len(axes)
        yield d, case.seen_as(partial(project, mean=mean, axes=axes[:d])) if is_reduced else case


def _score_split(
    study: "Dataset", data: Data, sizes: Sizes, overlap: float, threads: int, split: Split
) -> list[Score]:
    """For each estimator, d and K, from these training rows."""
    whole, n = Case.of(data, split, study.is_standardised(data)), len(split.training)
    (voters, fitters), scores = study.contenders(), list[Score]()
    shared = {"n": n, "guess_error": guessing_losses(data, whole.truth).mean(), "overlap": overlap}

    def keep(one: Contender, predicted: np.ndarray, **cell: Any) -> None:
        losses = whole.losses(predicted)
        record = cell | shared | whole.record(losses)
        if one.is_compared:
            values = Groups(1, MOST_GROUPS).add(whole.by_unit(losses)[None]).pseudo_values()[0]
            record[PAIRED] = np.pad(values, (0, MOST_GROUPS - len(values)), constant_values=np.nan)
        scores.append((one.at, record))

    for d, case in views(whole, [*sizes[n]]):
        ks = [k for k in study.K if k != AUTO and k <= n]
        redo = min(points_to_redo(d, n), len(case.truth)) if split.fold == 0 else 0
        near = Neighborhoods(case, ks, study.metric, threads, redo)
        for one in voters if ks else ():
            errors = near.validation_losses(one.rule).mean(axis=1)
            for k, predicted, error in zip(ks, near.predictions(one.rule), errors, strict=True):
                keep(one, predicted, d=d, K=k, validation_error=error, redone=redo)
        for one in fitters:
            with one.blamed({"d": d, "n": n, "seed": split.seed, "fold": split.fold}):
                keep(one, fitted(one.rule, case), d=d, K=1, validation_error=np.nan, redone=0)
    return scores


def _score_run(study: "Dataset", data: Data, threads: int) -> Iterator[Score]:
    study = with_k_chosen(study, data, threads)
    # An estimator without neighbours has cells even where every K is too large.
    widest = next((one.study for one in study.contenders()[1]), study)
    rows = training_rows(data, study.folds)
    sizes = widest.sizes(rows, data.width)
    score_split = partial(_score_split, study, data, sizes, len(data.X) / rows - 1)
    tasks = (
        split.first(n)
        for seed in study.seed
        for split in splits(data, seed, study.folds, study.test_points)
        for n in sizes
    )
    count = len(study.seed) * (study.folds if data.X_test is None else 1)
    if study.needs_processes() and (workers := min(threads, count * len(sizes))) > 1:
        done = on_processes(partial(score_split, 1), [*tasks], workers, study)
    else:
        done = map(partial(score_split, threads), tasks)
    progress = Progress(count * sum(sizes))
    for scores in done:
        progress.advance(scores[0][1]["n"])
        yield from scores


def score(study: "Dataset", data: Data, threads: int | None = None) -> list[Found]:
    """For each variant, a row for each (d, n, K, seed, fold). Without a label there are none."""
    records = defaultdict(list)
    for at, run in study.runs() if data.task else ():
        with one_thread(), running(run.own_code()):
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
