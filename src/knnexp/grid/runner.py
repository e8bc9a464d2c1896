"""Run the trials of a study on joblib's workers, and pool them into cells."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, delayed

from knnexp.basics.errors import InCell, KnnexpError, cause_of
from knnexp.basics.threads import one_thread, usable_threads
from knnexp.grid.axes import grid_name
from knnexp.grid.batch import Batch, Measured
from knnexp.grid.job_files import PAIRED, Columns, Found, join
from knnexp.grid.own_code import running
from knnexp.grid.processes import on_processes
from knnexp.grid.progress import Progress
from knnexp.uncertainty.moments import Moments
from knnexp.uncertainty.pairing import Groups

if TYPE_CHECKING:
    from knnexp.grid.synthetic import SyntheticStudy

log = logging.getLogger(__name__)

MOST_GROUPS = 256

# By the labels of a variant: its cells, and for each quantity an array (fields of Moments, cells).
Measurements = dict[tuple[Any, ...], tuple[Columns, dict[str, np.ndarray]]]


def _stack(parts: list[Measured], batch: Batch) -> tuple[Columns, dict[str, np.ndarray]]:
    def cells(part: Measured) -> Columns:
        shape = next(iter(part.moments.values())).mean.shape
        labels = {**batch.at, **part.cells, "redone": part.redone}
        paired = {} if part.paired is None else {PAIRED: part.paired}
        return {name: np.full(shape, value) for name, value in labels.items()} | paired

    moments = {name: np.hstack([part.moments[name] for part in parts]) for name in parts[0].moments}
    return join([cells(part) for part in parts]), moments


def _measure(study: "SyntheticStudy", batch: Batch) -> Measurements:
    by_variant = defaultdict(list)
    try:
        for part in study.measure(batch):
            by_variant[tuple(part.variant.items())].append(part)
    except InCell:
        raise
    except Exception as error:
        grid = study.grid() | {axis: (value,) for axis, value in batch.at.items()}
        raise KnnexpError(f"at {grid_name(grid)}: {cause_of(error)}") from error
    return {variant: _stack(parts, batch) for variant, parts in by_variant.items()}


def _on_processes(
    study: "SyntheticStudy", batches: list[Batch], workers: int, progress: Progress
) -> Iterator[Measurements]:
    done = on_processes(partial(_measure, study), batches, workers, study)
    for measurements, batch in zip(done, batches, strict=True):
        progress.advance(batch.trials * study.rows_per_trial())
        yield measurements


def _on_threads(
    study: "SyntheticStudy", batches: Iterable[Batch], workers: int, progress: Progress
) -> Iterator[Measurements]:
    parallel = Parallel(workers, backend="threading", return_as="generator")
    reporting = (replace(batch, advance=progress.advance) for batch in batches)
    return parallel(delayed(_measure)(study, batch) for batch in reporting)


def _pool(batches: Iterable[Measurements]) -> Iterator[Found]:
    """The batches of one seed at one place."""
    by_variant, groups = defaultdict(list), dict[Any, Groups]()
    for measurements in batches:
        for variant, (cells, moments) in measurements.items():
            if (paired := cells.pop(PAIRED, None)) is not None:
                groups[variant] = groups.get(variant) or Groups(len(paired), MOST_GROUPS)
                groups[variant].add(paired)
            by_variant[variant].append((cells, moments))
    for variant, own in by_variant.items():
        cells, first = own[0]
        columns = cells | {"redone": np.sum([cells["redone"] for cells, _ in own], axis=0)}
        for name in first:
            pooled = Moments(*np.stack([moments[name] for _, moments in own], axis=-1)).pooled()
            columns |= {f"{name}.{field}": value for field, value in pooled._asdict().items()}
        if variant in groups:
            columns[PAIRED] = groups[variant].pseudo_values()
        yield Found(dict(variant), columns)


def _places(study: "SyntheticStudy") -> list[dict[str, Any]]:
    """Each seed, at each value of the axes that need trials of their own."""
    apart = [name for name, axis in study.own_axes().items() if not axis.is_shared]
    cells = (cell for _, variant in study.variants() for cell in variant.cells())
    distinct = dict.fromkeys(tuple(cell[axis] for axis in apart) for cell in cells)
    return [
        dict(zip(apart, values, strict=True), seed=seed)
        for values in distinct
        for seed in study.seed
    ]


def _run(
    study: "SyntheticStudy", options: dict[str, Any], threads: int, progress: Progress
) -> list[Found]:
    places = _places(study)
    starts = [study.batch_starts(at["d"]) for at in places]
    batch_count = sum(map(len, starts))
    workers = min(threads, batch_count)
    batches = (
        Batch(
            at | options,
            index,
            own.step if start != own[-1] else study.trials - start,
            threads // workers,
        )
        for at, own in zip(places, starts, strict=True)
        for index, start in enumerate(own)
    )
    is_apart = workers > 1 and study.needs_processes()
    log.info("%d batches on %d %s", batch_count, threads, "processes" if is_apart else "threads")
    if is_apart:
        results = _on_processes(study, list(batches), workers, progress)
    else:
        results = _on_threads(study, batches, workers, progress)
    pooled = [found for own in starts for found in _pool(islice(results, len(own)))]
    next(results, None)  # Lets joblib close its workers.
    return pooled


def simulate(study: "SyntheticStudy", threads: int | None = None) -> list[Found]:
    """A row for each cell and seed. No bit of it depends on `threads`."""
    runs = study.runs()
    progress = Progress(sum(len(_places(s)) * s.trials * s.rows_per_trial() for _, s in runs))
    results = []
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise a third
    # of the time goes on giving memory back to the system and asking for it again.
    np.empty(31 * 2**20, np.uint8)
    with one_thread(), ExitStack() as on_exit:
        on_exit.callback(progress.cancel)
        for at, part in runs:
            with running(part.own_code()):
                found = _run(part, at, usable_threads(threads), progress)
            results += [Found(at | variant, columns) for variant, columns in found]
    return results
