"""Jobs that sbatch will not take yet. They wait here, and it costs them no attempt."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from knnexp.cli.cluster import reasons, slurm

# For a quota that others share, or a controller that is down, while the user has no jobs.
PATIENCE_SECONDS = 3600


class WaitingRoom:
    def __init__(self, submit: Callable[[Any], None], seconds_between_tries: float) -> None:
        self._submit, self._interval = submit, seconds_between_tries
        self.jobs: deque[Any] = deque()
        self._refusals = 0
        # When the refusals began that none of the user's own jobs explains.
        self._in_vain_since: float | None = None

    def submit(self, job: Any) -> None:
        if self.jobs:
            self.jobs.append(job)
        else:
            self._try(job)

    def submit_those_that_fit(self) -> None:
        while self.jobs:
            self._try(job := self.jobs.popleft())
            if self.jobs and self.jobs[0] is job:
                break

    def _try(self, job: Any) -> None:
        before = self._refusals
        self._submit(job)
        if self._refusals == before:
            self._in_vain_since = None

    def takes_back(self, job: Any, words: str) -> bool:
        """Unless waiting cannot cure this refusal. A site may close an account by a quota of 0."""
        self._refusals += 1
        if not reasons.BUSY.search(words):
            return False
        now = time.monotonic()
        self._in_vain_since = since = None if slurm.has_jobs() else self._in_vain_since or now
        patience = self._interval if reasons.OWN_QUOTA.search(words) else PATIENCE_SECONDS
        if since and now - since > patience:
            return False
        self.jobs.appendleft(job)
        return True
