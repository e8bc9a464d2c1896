"""Run the trials of a study on joblib's threads, and pool them into cells."""

import logging
from contextlib import ExitStack
from itertools import groupby, islice

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from knnexp.errors import KnnexpError
from knnexp.simulations.moments import Moments
from knnexp.simulations.progress import Progress
from knnexp.simulations.storage import Columns, join
from knnexp.simulations.synthetic import Batch, SyntheticStudy
from knnexp.threads import usable_threads

log = logging.getLogger(__name__)


def _measure(study: SyntheticStudy, batch: Batch) -> dict[str, np.ndarray]:
    """For each quantity, an array of shape (fields of Moments, cells at this d)."""
    try:
        by_size = list(study.measure(batch))
    except Exception as error:
        grid = study.grid() | {"d": (batch.d,), "seed": (batch.seed,)}
        cell = ", ".join(f"{axis}={','.join(map(str, values))}" for axis, values in grid.items())
        cause = error if isinstance(error, KnnexpError) else f"{type(error).__name__}: {error}"
        raise KnnexpError(f"at {cell}: {cause}") from error
    return {name: np.hstack([size[name] for size in by_size]) for name in by_size[0]}


def simulate(study: SyntheticStudy, threads: int | None = None) -> Columns:
    """A row for each (d, n, K, seed). No bit of it depends on `threads`."""
    cells_at = {d: list(cells) for d, cells in groupby(study.cells(), lambda cell: cell["d"])}
    starts = {d: range(0, study.trials, study.batch_size(d)) for d in cells_at}
    batch_count = len(study.seed) * sum(map(len, starts.values()))
    threads = usable_threads(threads)
    workers = min(threads, batch_count)
    progress = Progress(len(cells_at) * len(study.seed) * study.trials * study.rows_per_trial())
    batches = (
        Batch(
            d,
            seed,
            index,
            min(starts[d].step, study.trials - start),
            threads // workers,
            progress.advance,
        )
        for d in cells_at
        for seed in study.seed
        for index, start in enumerate(starts[d])
    )
    log.info("%d batches of trials on %d threads", batch_count, threads)

    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise a third
    # of the time goes on giving memory back to the system and asking for it again.
    np.empty(31 * 2**20, np.uint8)
    parts = []
    with threadpool_limits(1), ExitStack() as on_exit:
        on_exit.callback(progress.cancel)
        parallel = Parallel(workers, backend="threading", return_as="generator")
        results = parallel(delayed(_measure)(study, batch) for batch in batches)
        for d, cells in cells_at.items():
            for seed in study.seed:
                part = {axis: np.array([cell[axis] for cell in cells]) for axis in cells[0]}
                part["seed"] = np.full(len(cells), seed)
                measured = list(islice(results, len(starts[d])))
                for name in measured[0]:
                    pooled = Moments(*np.stack([one[name] for one in measured], axis=-1)).pooled()
                    part |= {f"{name}.{field}": value for field, value in pooled._asdict().items()}
                parts.append(part)
        next(results, None)  # Lets joblib close its threads.
    return join(parts)
