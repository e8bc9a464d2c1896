"""Run the trials of a study on joblib's threads, and pool them into cells."""

import logging
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from knnexp.basics.errors import KnnexpError, cause_of
from knnexp.basics.threads import usable_threads
from knnexp.grid.axes import grid_name
from knnexp.grid.batch import Batch, Measured
from knnexp.grid.job_files import Columns, join
from knnexp.grid.progress import Progress
from knnexp.uncertainty.moments import Moments

if TYPE_CHECKING:
    from knnexp.grid.synthetic import SyntheticStudy

log = logging.getLogger(__name__)


def _measure(study: "SyntheticStudy", batch: Batch) -> tuple[Columns, dict[str, np.ndarray]]:
    """The cells of a batch, and for each quantity an array of shape (fields of Moments, cells)."""
    try:
        parts = list(study.measure(batch))
    except Exception as error:
        grid = study.grid() | {axis: (value,) for axis, value in batch.at.items()}
        raise KnnexpError(f"at {grid_name(grid)}: {cause_of(error)}") from error

    def cells(part: Measured) -> Columns:
        shape = next(iter(part.moments.values())).mean.shape
        labels = {**batch.at, **part.cells, "redone": part.redone}
        return {name: np.full(shape, value) for name, value in labels.items()}

    moments = {name: np.hstack([part.moments[name] for part in parts]) for name in parts[0].moments}
    return join([cells(part) for part in parts]), moments


def _pool(batches: list[tuple[Columns, dict[str, np.ndarray]]]) -> Columns:
    cells, first = batches[0]
    columns = cells | {"redone": np.sum([own["redone"] for own, _ in batches], axis=0)}
    for name in first:
        pooled = Moments(*np.stack([moments[name] for _, moments in batches], axis=-1)).pooled()
        columns |= {f"{name}.{field}": value for field, value in pooled._asdict().items()}
    return columns


def simulate(study: "SyntheticStudy", threads: int | None = None) -> Columns:
    """A row for each cell and seed. No bit of it depends on `threads`."""
    apart = [name for name, axis in study.axes().items() if not axis.is_shared]
    distinct = dict.fromkeys(tuple(cell[axis] for axis in apart) for cell in study.cells())
    places: list[dict[str, Any]] = [
        dict(zip(apart, values, strict=True), seed=seed)
        for values in distinct
        for seed in study.seed
    ]
    starts = [range(0, study.trials, study.batch_size(at["d"])) for at in places]
    batch_count, threads = sum(map(len, starts)), usable_threads(threads)
    workers = min(threads, batch_count)
    progress = Progress(len(places) * study.trials * study.rows_per_trial())
    batches = (
        Batch(at, index, min(own.step, study.trials - start), threads // workers, progress.advance)
        for at, own in zip(places, starts, strict=True)
        for index, start in enumerate(own)
    )
    log.info("%d batches of trials on %d threads", batch_count, threads)

    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise a third
    # of the time goes on giving memory back to the system and asking for it again.
    np.empty(31 * 2**20, np.uint8)
    with threadpool_limits(1), ExitStack() as on_exit:
        on_exit.callback(progress.cancel)
        parallel = Parallel(workers, backend="threading", return_as="generator")
        results = parallel(delayed(_measure)(study, batch) for batch in batches)
        pooled = [_pool(list(islice(results, len(own)))) for own in starts]
        next(results, None)  # Lets joblib close its threads.
    return join(pooled)
