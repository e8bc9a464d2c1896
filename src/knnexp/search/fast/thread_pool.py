"""Dividing the queries or the rows of a search among threads."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
lazy from joblib import cpu_count

from knnexp.search.plain import Best, no_neighbors

SHORTEST_SHARE = 3e5  # In nanoseconds. A shorter task is not worth waking a thread for.


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """Starting threads can take longer than a search, so they are kept. They start as needed."""
    return ThreadPoolExecutor(1024, "knnexp")


class Workers:
    """The calling thread and, once there is enough to do, `threads - 1` others."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads

    def threads_for(self, nanoseconds: float) -> int:
        """How many threads are worth waking for a task of about this length."""
        useful = int(nanoseconds / SHORTEST_SHARE)
        if useful < 2:
            return 1
        if self._threads is None:
            self._threads = cpu_count()
        return min(useful, self._threads)

    def share(self, task: Callable[[int, int], object], count: int, nanoseconds: float) -> None:
        """Run `task(start, stop)` over pieces of range(count), given a rough time for it all."""
        threads = min(self.threads_for(nanoseconds), max(count, 1))
        # Python sees Ctrl-C only between two pieces, so a long task is cut up even for one thread.
        each = 1 + int(nanoseconds / threads / 2e8)
        if threads > 1:  # With a few pieces each, one slow thread does not hold up the rest.
            each = max(each, min(3, int(nanoseconds / threads / 4e6)))
        pieces = min(threads * each, count)
        if pieces <= 1:
            task(0, count)
            return
        waiting = deque(pairwise(count * piece // pieces for piece in range(pieces + 1)))

        def work() -> None:
            while True:
                try:
                    piece = waiting.popleft()
                except IndexError:
                    return
                task(*piece)

        others = [_pool(os.getpid()).submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            waiting.clear()
            errors = [other.exception() for other in others]
        for error in filter(None, errors):
            raise error

    def share_rows(
        self,
        search: Callable[[slice, Best, Workers], None],
        n: int,
        best: Best,
        nanoseconds: float,
    ) -> None:
        """Each thread runs `search(rows, best, workers)` on some of n rows. Merge results."""
        (m, k), threads = best[0].shape, self.threads_for(nanoseconds)
        if threads == 1:
            search(slice(0, n), best, self)
            return
        found = [best] + [no_neighbors(m, k) for _ in range(threads - 1)]

        def task(first: int, stop: int) -> None:
            for i in range(first, stop):
                search(slice(n * i // threads, n * (i + 1) // threads), found[i], Workers(1))

        self.share(task, threads, nanoseconds)
        distances, rows = (np.hstack(side) for side in zip(*found, strict=True))
        nearest = np.arange(m)[:, None], np.lexsort((rows, distances))[:, :k]
        best[0][:], best[1][:] = distances[nearest], rows[nearest]
