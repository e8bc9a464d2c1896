"""Run the trials of a job on joblib's workers, and pool them into cells."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from knnexp.basics.errors import KnnexpError, cause_of
from knnexp.basics.threads import one_thread, usable_threads
from knnexp.study.axes import grid_name
from knnexp.study.batch import Batch, Measured
from knnexp.study.fit_reports import POOLING, recorded_moments, tally
from knnexp.study.jobs import PAIRED, Columns, Found, Job, Run, join
from knnexp.study.own_code import running
from knnexp.study.workers import Progress, on_processes
from knnexp.uncertainty.differences import Groups
from knnexp.uncertainty.moments import Moments

log = logging.getLogger(__name__)

MOST_GROUPS = 256

# By the labels of a variant: its cells, and for each quantity an array (fields of Moments, cells).
Measurements = dict[tuple[Any, ...], tuple[Columns, dict[str, np.ndarray]]]


def _stack(parts: list[Measured], batch: Batch) -> tuple[Columns, dict[str, np.ndarray]]:
    def cells(part: Measured) -> Columns:
        shape = next(iter(part.moments.values())).mean.shape
        labels = {**batch.at, **part.cells, "redone": part.redone, **tally(part.fits)}
        paired = {} if part.paired is None else {PAIRED: part.paired}
        return {name: np.full(shape, value) for name, value in labels.items()} | paired

    moments = {name: np.hstack([part.moments[name] for part in parts]) for name in parts[0].moments}
    return join([cells(part) for part in parts]), moments


def _measure(run: Run, batch: Batch) -> Measurements:
    by_variant = defaultdict(list)
    try:
        for part in run.simulation.measure(batch):
            if part.fits is not None:
                attributes = run.estimator(part.variant["estimator"]).recorded
                part.moments.update(recorded_moments(part.fits, attributes))
            by_variant[tuple(part.variant.items())].append(part)
    except Exception as error:
        grid = run.grid() | {axis: (value,) for axis, value in batch.at.items()}
        raise KnnexpError(f"at {grid_name(grid)}: {cause_of(error)}") from error
    return {variant: _stack(parts, batch) for variant, parts in by_variant.items()}


def _on_processes(
    run: Run, batches: list[Batch], workers: int, progress: Progress
) -> Iterator[Measurements]:
    done = on_processes(partial(_measure, run), batches, workers, run)
    for measurements, batch in zip(done, batches, strict=True):
        progress.advance(batch.trials * batch.place.rows)
        yield measurements


def _on_threads(
    run: Run, batches: Iterable[Batch], workers: int, progress: Progress
) -> Iterator[Measurements]:
    parallel = Parallel(workers, backend="threading", return_as="generator")
    reporting = (replace(batch, advance=progress.advance) for batch in batches)
    return parallel(delayed(_measure)(run, batch) for batch in reporting)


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
        columns = dict(cells)
        for name, how in ({"redone": "sum"} | POOLING).items():
            if name in cells:
                each = np.array([cells[name] for cells, _ in own])
                columns[name] = each.sum(axis=0) if how == "sum" else np.sort(each, axis=0)[-1]
        for name in first:
            pooled = Moments(*np.stack([moments[name] for _, moments in own], axis=-1)).pooled()
            columns |= {f"{name}.{field}": value for field, value in pooled._asdict().items()}
        if variant in groups:
            columns[PAIRED] = groups[variant].pseudo_values()
        yield Found(dict(variant), columns)


def _measure_run(run: Run, threads: int, progress: Progress) -> list[Found]:
    simulation = run.simulation
    # The first trial of each batch, for each seed at each place.
    starts = [
        (place, seed, simulation.batch_starts(place.d, run.is_local))
        for place in run.places
        for seed in simulation.seed
    ]
    batch_count = sum(len(own) for *_, own in starts)
    workers = min(threads, batch_count)
    batches = (
        Batch(
            place,
            {**place.at, "seed": seed, **run.at},
            index,
            own.step if start != own[-1] else simulation.trials - start,
            threads // workers,
        )
        for place, seed, own in starts
        for index, start in enumerate(own)
    )
    is_apart = workers > 1 and run.needs_processes()
    log.info("%d batches on %d %s", batch_count, threads, "processes" if is_apart else "threads")
    if is_apart:
        results = _on_processes(run, list(batches), workers, progress)
    else:
        results = _on_threads(run, batches, workers, progress)
    pooled = [*_pool(islice(results, len(own))) for *_, own in starts]
    next(results, None)  # Lets joblib close its workers.
    return pooled


def simulate(job: Job, threads: int | None = None) -> list[Found]:
    """A row for each cell and seed. No bit of it depends on `threads`."""
    runs, keys = job.sampled_runs(), job.part.keys
    rows = sum(place.rows for run in runs for place in run.places)
    progress = Progress(rows * keys["trials"] * len(keys["seed"]))
    results = []
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise a third
    # of the time goes on giving memory back to the system and asking for it again.
    np.empty(31 * 2**20, np.uint8)
    with one_thread(), ExitStack() as on_exit:
        on_exit.callback(progress.cancel)
        for run in runs:
            with running(run.own_code()):
                found = _measure_run(run, usable_threads(threads), progress)
            results += [Found(run.at | variant, columns) for variant, columns in found]
    return results
