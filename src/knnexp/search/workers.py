"""Sharing a range of work among threads."""

from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import Any

SHORTEST_SHARE = 5e5  # In nanoseconds. A shorter task is not worth waking a thread for.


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
            self.backend.terminate()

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
            from joblib.parallel import ThreadingBackend

            self.backend = ThreadingBackend()
            self.backend.configure(self._threads)
        return self.backend.submit(work)
