"""Sharing a range of work among threads."""

from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import Any

SHORTEST_SHARE = 3e5  # In nanoseconds. A shorter task is not worth waking a thread for.


class Workers:
    """The calling thread and, once there is enough to do, `threads - 1` of joblib's.

    The backend is used directly because `joblib.Parallel` looks for results only every 10 ms,
    which is longer than many a whole search.
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.backend: Any = None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *error: object) -> None:
        if self.backend:
            self.backend.terminate()

    def share(self, task: Callable[[int, int], object], count: int, nanoseconds: float) -> None:
        """Run `task(start, stop)` over pieces of range(count), given a rough time for it all."""
        # Python sees Ctrl-C only between two pieces, so a long task is cut up even for one thread.
        pieces = min(int(nanoseconds / SHORTEST_SHARE), 4 * self.threads) if self.threads > 1 else 1
        pieces = min(max(pieces, int(nanoseconds / 1e8), 1), count)
        waiting = deque(pairwise(count * piece // pieces for piece in range(pieces + 1)))

        def work() -> None:
            while True:
                try:
                    piece = waiting.popleft()
                except IndexError:
                    return
                task(*piece)

        others = [self._submit(work) for _ in range(min(self.threads, pieces // 2) - 1)]
        try:
            work()
        finally:
            waiting.clear()
            results = [other.get() for other in others]
        for result in results:
            self.backend.retrieve_result_callback(result)  # Raises what the thread raised.

    def _submit(self, work: Callable[[], None]) -> Any:
        if not self.backend:
            from joblib.parallel import ThreadingBackend  # One thread needs no joblib.

            self.backend = ThreadingBackend()
            self.backend.configure(self.threads)
        return self.backend.submit(work)
