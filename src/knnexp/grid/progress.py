"""Progress lines in the log of a long job, and the points at which its threads can be stopped."""

import logging
import threading
import time
from concurrent.futures import CancelledError

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 2.0


class Progress:
    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0
        self.started = self.reported = time.monotonic()
        self.lock = threading.Lock()
        self.is_cancelled = False

    def cancel(self) -> None:
        """Ctrl-C reaches the main thread alone. The others stop when they next report."""
        self.is_cancelled = True

    def advance(self, amount: int) -> None:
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
