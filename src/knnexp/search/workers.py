"""Sharing a range of work among threads."""

import atexit
import os
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import Any

SHORTEST_SHARE = 3e5  # In nanoseconds. A shorter task is not worth waking a thread for.

# Starting threads can take longer than a search, so they are kept, by process and by number.
_IDLE: dict[tuple[int, int | None], list[Any]] = {}


class Workers:
    """The calling thread and, once there is enough to do, `threads - 1` of joblib's.

    The backend is used directly because `joblib.Parallel` looks for results only every 10 ms,
    which is longer than many a whole search.
    """

    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self.backend: Any = None

    def threads_for(self, nanoseconds: float) -> int:
        """How many threads are worth waking for a task of about this length."""
        useful = int(nanoseconds / SHORTEST_SHARE)
        if useful < 2:
            return 1
        if self._threads is None:
            from joblib import cpu_count  # One thread needs no joblib.

            self._threads = cpu_count()
        return min(useful, self._threads)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *error: object) -> None:
        if self.backend:
            self._idle().append(self.backend)

    def _idle(self) -> list[Any]:
        return _IDLE.setdefault((os.getpid(), self._threads), [])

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

        others = [self._submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            waiting.clear()
            results = [other.get() for other in others]
        for result in results:
            self.backend.retrieve_result_callback(result)  # Raises what the thread raised.

    def _submit(self, work: Callable[[], None]) -> Any:
        if not self.backend:
            try:
                self.backend = self._idle().pop()
            except IndexError:
                from joblib.parallel import ThreadingBackend

                self.backend = ThreadingBackend()
                self.backend.configure(self._threads)
                atexit.register(self.backend.terminate)
        return self.backend.submit(work)
