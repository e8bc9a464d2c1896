"""The threads, memory and time that a job asks for, from the `Work` that `costs.py` estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from knnexp.basics.errors import KnnexpError

MOST_THREADS = 8
MOST_MEMORY_MB = 64_000
MOST_HOURS = 7 * 24
# On a cluster, two Snakemake processes stand beside each job.
SNAKEMAKE_MB = 340
# Python and the libraries, and the compiler at work when its cache is cold.
BASE_MB = SNAKEMAKE_MB + 290
# Tiny jobs take turns in one submission, which should fit a site's shortest partition.
JOBS_IN_A_GROUP = 40
MOST_GROUP_MINUTES = 30
# What each of them takes to start Python and import its libraries.
START_SECONDS = 2


def _minutes(seconds: float) -> int:
    """With room for a slow start, and for a core that is four times slower."""
    return math.ceil(2 + 4 * seconds / 60)


def group_minutes(seconds: Sequence[float], attempt: int) -> int:
    """For tiny jobs that take these times. A user's larger group has a limit in proportion."""
    most = math.ceil(MOST_GROUP_MINUTES * max(1, len(seconds) / JOBS_IN_A_GROUP))
    return min(most, attempt * _minutes(sum(seconds) + START_SECONDS * len(seconds)))


@dataclass(frozen=True)
class Work:
    """One core's seconds, in `tasks` pieces that can run at once, each holding `task_mb`.

    With `shares_search`, threads that have no task of their own help with the others' searches.
    """

    seconds: float
    tasks: int = 1
    task_mb: float = 0
    shared_mb: float = 0
    shares_search: bool = False

    @property
    def threads(self) -> int:
        """A thread for every two seconds, unless a short job would then need a lot of memory."""
        budget = 1000 if self.seconds < 20 else 2000 if self.seconds < 600 else MOST_MEMORY_MB
        if not self.is_tiny and self.mem_mb(2) <= MOST_MEMORY_MB:
            budget = max(budget, self.mem_mb(2))
        most = MOST_THREADS if self.shares_search else min(MOST_THREADS, self.tasks)
        threads = max(1, min(most, math.ceil(self.seconds / 2)))
        while self.mem_mb(threads) > max(budget, self.mem_mb(1)):
            threads -= 1
        return threads

    @property
    def is_tiny(self) -> bool:
        """Not worth a submission of its own."""
        return self.seconds < 10

    @property
    def is_light(self) -> bool:
        """Fit for a login node."""
        return self.seconds < 60 and self.mem_mb(1) < 1000

    def mem_mb(self, threads: int) -> int:
        return math.ceil(BASE_MB + self.shared_mb + min(threads, self.tasks) * self.task_mb)

    def wall_seconds(self, threads: int) -> float:
        return self.seconds / min(threads, self.tasks)

    def minutes(self, threads: int) -> int:
        return _minutes(self.wall_seconds(threads))

    def require_fit(self, place: str = "Study") -> None:
        """Refuse a job that no ordinary node could run."""
        if self.mem_mb(1) > MOST_MEMORY_MB:
            raise KnnexpError(
                f"{place}: a job would need {self.mem_mb(1) / 1000:,.0f} GB of memory; the limit "
                f"is {MOST_MEMORY_MB // 1000} GB. Lower n, K, d, test_points or trials."
            )
        if (hours := self.minutes(self.threads) / 60) > MOST_HOURS:
            raise KnnexpError(
                f"{place}: a job would need {hours / 24:,.0f} days; the limit is "
                f"{MOST_HOURS // 24}. Lower n, d or trials, or split it with more seeds and axes "
                "in fan_out."
            )


def in_turn(works: list[Work]) -> Work:
    """One after another, in one job."""
    return Work(
        sum(work.seconds for work in works),
        min(work.tasks for work in works),
        max(work.task_mb for work in works),
        max(work.shared_mb for work in works),
        any(work.shares_search for work in works),
    )
