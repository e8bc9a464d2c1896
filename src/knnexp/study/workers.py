"""A job's workers: its progress, and the processes for estimators that threads cannot share.

Such estimators hold Python's lock, or draw from a stream that belongs to the whole process.
"""

import atexit
import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor
from contextlib import chdir
from functools import cache, partial
from itertools import pairwise
from multiprocessing import active_children, get_context
from pathlib import Path
from pickle import PicklingError
from typing import Any

from joblib import Parallel, delayed

from knnexp.basics.errors import KnnexpError
from knnexp.basics.leftovers import end_with, temporary_folder
from knnexp.basics.threads import MAY_FORK, one_thread
from knnexp.study.axes import grid_name
from knnexp.study.jobs import Run
from knnexp.study.own_code import Reference, running
from knnexp.study.own_files import count_as_used

# Fewer would leave a process idle at the end, and each share loads the user's files anew.
SHARES_OF_A_PROCESS = 16


# What a forked worker does with a task's position.
_forked_work: list[Callable[[int], Any]] = []


def _do(
    function: Callable[[Any], Any], tasks: Sequence[Any], own_code: list[Reference], folder: Path
) -> tuple[list[Any], list[Path], set[tuple[str, type[Warning]]]]:
    # The process may be left from a study in another folder.
    with (
        chdir(folder),
        running(own_code) as used,
        one_thread(),
        warnings.catch_warnings(record=True) as caught,
    ):
        results = [*map(function, tasks)]
    return results, used, {(str(w.message), w.category) for w in caught}


def _parent() -> tuple[int, bool]:
    return os.getpid(), threading.current_thread() is threading.main_thread()


def _do_forked(position: int) -> Any:
    return _forked_work[0](position)


def _on_forks(do: Callable[[Any], Any], shares: Sequence[Any], workers: int) -> Iterator[Any]:
    """A fork has the job's libraries at once, where one of joblib's workers imports them anew."""
    _forked_work[:] = [lambda position: do(shares[position])]
    pool = ProcessPoolExecutor(workers, get_context("fork"), end_with, _parent())
    try:
        yield from pool.map(_do_forked, range(len(shares)))
    finally:
        for worker in active_children():  # After an error or Ctrl-C, they are still at work.
            worker.kill()
        pool.shutdown(cancel_futures=True)


@cache
def _mark_as_ours(_pid: int) -> None:
    """An empty folder, kept until this process ends. By it a later run finds joblib's files."""
    atexit.register(temporary_folder().cleanup)


def _parallel(workers: int, **options: Any) -> Parallel:
    """joblib's own workers would outlive a killed process by five minutes."""
    _mark_as_ours(os.getpid())
    # Or joblib would list all that it removes after a kill, ahead of the run's own message.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    return Parallel(workers, backend="loky", initializer=end_with, initargs=_parent(), **options)


def _can_be_sent(run: Run, workers: int) -> bool:
    """Objects from a notebook may not survive pickling. The numbers are the same without it."""
    if all(isinstance(reference, str) for reference in run.own_code()):
        return True
    try:
        _parallel(workers)([delayed(bool)(run)])
    except BrokenExecutor, PicklingError:
        return False
    return True


def on_processes[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int, run: Run
) -> Iterator[Result]:
    """In order. The files that the user's code reads, and its warnings, count as this process's."""
    count = min(len(tasks), SHARES_OF_A_PROCESS * workers)
    shares = [tasks[a:b] for a, b in pairwise(len(tasks) * i // count for i in range(count + 1))]
    do, said = partial(_do, function, own_code=run.own_code(), folder=Path.cwd()), set[Any]()
    if MAY_FORK in os.environ and sys.platform == "linux":
        done = _on_forks(do, shares, workers)
    elif _can_be_sent(run, workers):
        done = _parallel(workers, return_as="generator", batch_size=1)(map(delayed(do), shares))
    else:
        yield from map(function, tasks)
        return
    try:
        for results, used, warned in done:
            count_as_used(used)
            for message, category in warned - said:
                warnings.warn(message, category, stacklevel=1)
            said |= warned
            yield from results
    except BrokenExecutor as error:
        raise KnnexpError(
            f"at {grid_name(run.grid())}: a worker process died. An estimator may have crashed, "
            "or run out of memory: then give it `fit_mb`."
        ) from error


log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 2.0


class Progress:
    """Lines in the log of a long job. Its threads can also be stopped whenever they report."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0.0
        self.started = self.reported = time.monotonic()
        self.lock = threading.Lock()
        self.is_cancelled = False

    def cancel(self) -> None:
        """Ctrl-C reaches the main thread alone. The others stop when they next report."""
        self.is_cancelled = True

    def advance(self, amount: float) -> None:
        if self.is_cancelled:
            raise CancelledError
        with self.lock:
            self.done += amount
            now = time.monotonic()
            # Lines thin out as a job goes on, so that a day's log stays short.
            if now - self.reported >= max(SECONDS_BETWEEN_LINES, (now - self.started) / 20):
                self.reported = now
                log.info(
                    "%.0f%% done after %.0f s", 100 * self.done / self.total, now - self.started
                )
