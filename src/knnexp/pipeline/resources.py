"""The threads, memory and time that a job needs, estimated from its size.

The constants are fitted to benchmarks/resources.py. Memory is counted in values of 8 bytes.
"""

import math
from dataclasses import dataclass
from functools import singledispatch

from knnexp.data.sizes import measure
from knnexp.errors import KnnexpError
from knnexp.simulations.dataset import Dataset
from knnexp.simulations.draws import FIRST_BLOCK_ROWS, LARGEST_BLOCK
from knnexp.simulations.epe import Epe
from knnexp.simulations.knn_error import KnnError
from knnexp.simulations.one_query import LARGE_BLOCK, SMALL_BLOCK, OneQueryStudy
from knnexp.simulations.pair_distance import PairDistance
from knnexp.simulations.synthetic import SyntheticStudy
from knnexp.studies.study import Study

MOST_THREADS = 8
MOST_MEMORY_MB = 64_000
MOST_HOURS = 7 * 24
# On a cluster, two Snakemake processes stand beside each job.
SNAKEMAKE_MB = 340
# Python and the libraries, and the compiler at work when its cache is cold.
BASE_MB = SNAKEMAKE_MB + 290
VALUE_MB = 8e-6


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

    def minutes(self, threads: int) -> int:
        """With room for a slow start, and for a core that is four times slower."""
        return math.ceil(2 + 4 * self.seconds / min(threads, self.tasks) / 60)


def _cells(study: Study) -> int:
    """The rows of the cell file. A histogram has ten times the usual numbers, and counts so."""
    size = math.prod(map(len, study.grid().values()))
    return 10 * size if isinstance(study, PairDistance) else size


def _batches(study: SyntheticStudy, d: int) -> int:
    return math.ceil(study.trials / study.batch_size(d))


def _simulation(
    study: SyntheticStudy, seconds: float, values: float, shares_search: bool = False
) -> Work:
    """Add what the runner needs, to one trial's `seconds` over all d and one batch's `values`."""
    seeds, cells = len(study.seed), _cells(study)
    tasks = seeds * sum(_batches(study, d) for d in study.d)
    seconds = seconds * seeds * study.trials + 1e-5 * cells
    seconds += 4e-4 * tasks * len(getattr(study, "n", [1]))
    waiting_mb = _batches(study, study.d[-1]) * (2e-3 + 4e-4 * cells / seeds / len(study.d))
    return Work(seconds, tasks, VALUE_MB * values, 2e-3 * cells + waiting_mb, shares_search)


@singledispatch
def work(study: Study) -> Work:
    """Simulating or scoring. A new simulation gets this much until it has an estimate here."""
    return Work(seconds=600, shared_mb=2000)


@work.register
def _knn_error(study: KnnError) -> Work:
    n, k = study.n[-1], study.largest_k()
    queries = study.test_points * (1 + study.mistakes_are_rare())
    queries += study.train_error * min(study.test_points, n)
    rows = study.rows_per_trial()
    drawing = 4e-9 if study.problem in ("constant", "ramp", "waves") else 1.2e-8
    seconds = 0.0
    for d in study.d:
        per_pair = 1.2e-11 * (8 + d) * (1 if study.metric == "euclidean" else 2)
        pairs = queries * (rows if d > 6 else min(rows, 2**d * 50 * k))
        seconds += rows * (1.5e-7 + drawing * d) + per_pair * pairs
        seconds += 3e-7 * queries * k * len(study.n)
    # Blocks grow fourfold until they add up to n.
    last_block = FIRST_BLOCK_ROWS * 4 ** math.floor(math.log(1 + 3 * n / FIRST_BLOCK_ROWS, 4))
    values = n + 4 * max(min(LARGEST_BLOCK / d, last_block) * (d + 1) for d in study.d)
    if not study.has_theory():  # One call draws all the points, and may copy them once or twice.
        values += (n + queries) * (2 * study.d[-1] + 4)
    values += n * 2 * (study.labels == "sampled")
    values += queries * (6 * k + 6 * len(study.K) + 3 * study.d[-1])
    return _simulation(study, seconds, values, shares_search=True)


@work.register
def _one_query(study: OneQueryStudy) -> Work:
    n, k = study.n[-1], study.largest_k()
    seconds, values = 0.0, 0
    for d in study.d:
        batch = study.batch_size(d)
        drawing = 3e-9 * study.rows_per_trial() * (d + 3)
        if isinstance(study, Epe) and study.estimator == "least_squares":
            seconds += drawing * (4 + d / 30) + 1e-10 * d**3 * len(study.n)
            values = max(values, 6 * max(SMALL_BLOCK, 128 * batch * d) + 3 * batch * d**2)
            continue
        block = min(LARGE_BLOCK, max(SMALL_BLOCK, 96 * k * batch * d))
        merges = len(study.n) + n * batch * d / block
        seconds += drawing + k * merges * (3e-7 if isinstance(study, Epe) else 5e-8)
        values = max(values, 4 * block + batch * (8 * k + 8 * len(study.K)))
    return _simulation(study, seconds, values)


@work.register
def _pair_distance(study: PairDistance) -> Work:
    return _simulation(study, sum(6e-9 * (d + 12) for d in study.d), 1e6)


def _shape(study: Dataset) -> tuple[int, int, int]:
    """The rows, the test file's rows, and the columns."""
    rows, columns = measure(study.data)
    return rows, measure(study.test)[0] if study.test else 0, columns


def _principal_axes(rows: int, columns: int) -> tuple[float, float]:
    """Seconds and values."""
    side = min(rows, columns)
    return 1e-10 * rows * columns * side + 4e-10 * side**3, 6 * side**2 + 3 * side * columns


@work.register
def _dataset(study: Dataset) -> Work:
    rows, test_rows, columns = _shape(study)
    folds = 1 if study.test else study.folds
    queries = test_rows or min(rows, study.test_points) / folds
    per_pair = 1.2e-11 * (1 if study.metric == "euclidean" else 2)
    seconds, values = 0.0, 0.0
    for n, cells in study.sizes(rows, columns).items():
        axes_seconds, axes_values = _principal_axes(n, columns) if min(cells) < columns else (0, 0)
        seconds += 0.01 * len(cells) + 5e-7 * rows + 2e-8 * n * columns + axes_seconds
        seconds += per_pair * (queries + min(n, 2000)) * n * sum(d + 8 for d in cells)
        values = max(values, axes_values)
    values += (rows + test_rows) * (3.5 * columns + 10)
    values += 8 * (queries + 2000) * min(study.K[-1], rows)
    seconds *= folds * len(study.seed)
    return Work(seconds, shared_mb=VALUE_MB * values, shares_search=True)


def reading_work(study: Dataset) -> Work:
    rows, test_rows, columns = _shape(study)
    values = (rows + test_rows) * columns
    copies = 2 if study.data.lower().endswith(".npz") else 6
    return Work(1 + 2e-7 * values, shared_mb=VALUE_MB * copies * values)


def description_work(study: Dataset) -> Work:
    rows, test_rows, columns = _shape(study)
    seconds, values = _principal_axes(rows, columns)
    seconds += 1 + 3e-6 * rows + rows * (columns + 8) * (3e-8 + 2e-11 * min(rows, 10_000))
    values += (3 * rows + test_rows + 2000) * columns + 15 * rows
    return Work(seconds, shared_mb=VALUE_MB * values)


def table_work(study: Study) -> Work:
    """Making a study's cells and table, or checking the table."""
    cells = _cells(study) * getattr(study, "folds", 1)
    rows = _cells(study) / len(study.seed)
    return Work(2 + 1.5e-3 * rows + 2e-5 * cells, shared_mb=8e-3 * rows + 1.5e-3 * cells)


def require_fit(job: Study, place: str = "Study") -> None:
    """Refuse a job that no ordinary node could run."""
    needed = work(job)
    if needed.mem_mb(1) > MOST_MEMORY_MB:
        raise KnnexpError(
            f"{place}: a job would need {needed.mem_mb(1) / 1000:,.0f} GB of memory; the limit is "
            f"{MOST_MEMORY_MB // 1000} GB. Lower n, K, d, test_points or trials."
        )
    if (hours := needed.minutes(needed.threads) / 60) > MOST_HOURS:
        raise KnnexpError(
            f"{place}: a job would need {hours / 24:,.0f} days; the limit is {MOST_HOURS // 24}. "
            "Lower n, d or trials, or split it with more seeds and axes in fan_out."
        )
