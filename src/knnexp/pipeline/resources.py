"""The threads, memory and time that a job needs, estimated from its size."""

import math
from dataclasses import dataclass
from functools import singledispatch

from knnexp.data.sizes import measure
from knnexp.errors import KnnexpError
from knnexp.simulations.dataset import Dataset
from knnexp.simulations.epe import Epe
from knnexp.simulations.knn_error import LARGEST_BLOCK, KnnError
from knnexp.simulations.one_query import LARGE_BLOCK, OneQueryStudy
from knnexp.simulations.pair_distance import PairDistance
from knnexp.studies.study import Study

MOST_THREADS = 8
MOST_MEMORY_MB = 64_000
MOST_HOURS = 7 * 24
# Python and the libraries, and the compiler at work when its cache is cold.
BASE_MB = 450


@dataclass(frozen=True)
class Work:
    """One core's seconds, in `tasks` pieces that can run at once, each holding `task_mb`."""

    seconds: float
    tasks: int = 1
    task_mb: float = 0
    shared_mb: float = 0

    @property
    def threads(self) -> int:
        wanted = min(MOST_THREADS, self.tasks, math.ceil(self.seconds / 2))
        affordable = (MOST_MEMORY_MB - BASE_MB - self.shared_mb) // max(self.task_mb, 1)
        return max(1, int(min(wanted, affordable)))

    @property
    def is_tiny(self) -> bool:
        """Not worth a submission of its own."""
        return self.seconds < 10

    @property
    def is_light(self) -> bool:
        """Fit for a login node."""
        return self.seconds < 60 and self.mem_mb(1) < 1000

    def mem_mb(self, threads: int) -> int:
        return math.ceil(BASE_MB + self.shared_mb + threads * self.task_mb)

    def minutes(self, threads: int) -> int:
        """With room for a slower core and a slow start."""
        return math.ceil(2 + 2 * self.seconds / threads / 60)


@singledispatch
def work(study: Study) -> Work:
    return Work(seconds=600, shared_mb=2000)


@work.register
def _knn_error(study: KnnError) -> Work:
    n, k = study.n[-1], study.largest_k()
    queries = study.test_points + study.train_error * min(study.test_points, n)
    seconds = 0.0
    for d in study.d:
        per_pair = 1e-11 * (8 + d) * (1 if study.metric == "euclidean" else 3)
        pairs = queries * (n if d > 6 else min(n, 2**d * 50 * k))
        seconds += 3e-9 * n * (d + 10) + per_pair * pairs + 2e-7 * queries * k * len(study.n) + 2e-3
    tasks = len(study.d) * len(study.seed) * study.trials
    values = (
        8 * queries * k
        + 3 * queries * study.d[-1]
        + n
        + 4 * min(LARGEST_BLOCK, 4 * n * study.d[-1])
    )
    return Work(seconds * len(study.seed) * study.trials, tasks, 8e-6 * values)


@work.register
def _one_query(study: OneQueryStudy) -> Work:
    trials = len(study.seed) * study.trials
    seconds = sum(2e-9 * trials * study.rows_per_trial() * (d + 3) for d in study.d)
    tasks = len(study.seed) * sum(math.ceil(study.trials / study.batch_size(d)) for d in study.d)
    values = 3 * LARGE_BLOCK + 12 * study.batch_size(study.d[0]) * study.largest_k()
    if isinstance(study, Epe) and study.estimator == "least_squares":
        seconds *= 3 + study.d[-1] / 30
        values += 3 * study.batch_size(study.d[-1]) * study.d[-1] ** 2
    return Work(seconds, tasks, 8e-6 * values)


@work.register
def _pair_distance(study: PairDistance) -> Work:
    pairs = len(study.seed) * study.trials
    tasks = len(study.seed) * sum(math.ceil(study.trials / study.batch_size(d)) for d in study.d)
    return Work(sum(4e-9 * pairs * (d + 10) for d in study.d), tasks, 10)


@work.register
def _dataset(study: Dataset) -> Work:
    rows, columns = measure(study.data)
    test_rows = measure(study.test)[0] if study.test else 0
    folds = 1 if study.test else study.folds
    queries = test_rows or min(rows, study.test_points) / folds
    seconds = 0.0
    for n, cells in study.sizes(rows, columns).items():
        per_row = 1e-11 * (1 if study.metric == "euclidean" else 3) * (queries + min(n, 2000))
        axes = (min(cells) < columns) * 3e-10 * n * columns * min(n, columns)
        seconds += 0.01 * len(cells) + axes + per_row * n * sum(d + 8 for d in cells)
    values = 4 * (rows + test_rows) * columns + 4 * min(rows, columns) ** 2
    values += 8 * (queries + 2000) * min(study.K[-1], rows)
    return Work(seconds * folds * len(study.seed), MOST_THREADS, shared_mb=8e-6 * values)


def reading_work(study: Dataset) -> Work:
    return Work(1)


def description_work(study: Dataset) -> Work:
    return Work(1)


def table_work(study: Study) -> Work:
    return Work(1)


def require_fit(job: Study, place: str = "Study") -> None:
    """Refuse a job that no ordinary node could run."""
    needed = work(job)
    if needed.mem_mb(1) > MOST_MEMORY_MB:
        raise KnnexpError(
            f"{place}: a job would need {needed.mem_mb(1) / 1000:,.0f} GB of memory; the limit is "
            f"{MOST_MEMORY_MB // 1000} GB. Lower K, d or test_points."
        )
    if (hours := needed.minutes(needed.threads) / 60) > MOST_HOURS:
        raise KnnexpError(
            f"{place}: a job would need {hours / 24:,.0f} days; the limit is {MOST_HOURS // 24}. "
            "Lower n, d or trials, or split it with more seeds and axes in fan_out."
        )
