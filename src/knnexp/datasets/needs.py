"""The time and memory that each step on a data set takes, from the size of its files alone."""

from typing import TYPE_CHECKING, NamedTuple

from knnexp.datasets.grids import AUTO, candidates
from knnexp.grid.cost import PROCESS_MB, VALUE_MB, Work
from knnexp.search.metrics import as_metric

if TYPE_CHECKING:
    from knnexp.datasets.dataset import Dataset


class Shape(NamedTuple):
    rows: int
    test_rows: int
    columns: int

    @property
    def values(self) -> int:
        return (self.rows + self.test_rows) * self.columns


def _axes_cost(rows: int, columns: int) -> tuple[float, float]:
    """The seconds and the values that finding the principal axes takes."""
    side = min(rows, columns)
    return 1e-10 * rows * columns * side + 4e-10 * side**3, 6 * side**2 + 3 * side * columns


def _queries(study: "Dataset", shape: Shape) -> float:
    """In one split, with the training rows that are left out in turn."""
    held_out = shape.test_rows or min(shape.rows, study.test_points) / study.folds
    return held_out + min(shape.rows, 2000)


def _neighbor_values(study: "Dataset", shape: Shape) -> float:
    return 6 * _queries(study, shape) * min(max(candidates("K", study.K)), shape.rows)


def to_read(shape: Shape) -> Work:
    """With the search for copies."""
    seconds = 1 + 3e-7 * shape.values + 5e-6 * shape.rows
    return Work(
        seconds, shared_mb=VALUE_MB * (5 * shape.values + 30 * shape.rows), shares_search=True
    )


def to_describe(study: "Dataset", shape: Shape) -> Work:
    rows, _, columns = shape
    seconds, values = _axes_cost(rows, columns)
    seconds += min(20, 1 + 2e-5 * shape.values) + 2e-5 * rows + 6e-7 * rows * (columns + 8)
    values += 4 * shape.values + 2000 * columns + 40 * rows + _neighbor_values(study, shape)
    return Work(seconds, shared_mb=VALUE_MB * values, shares_search=True)


def to_score(study: "Dataset", shape: Shape) -> Work:
    rows, test_rows, columns = shape
    # Past the usual K, the search of the whole data takes a few times as long.
    per_pair = 1.2e-11 * as_metric(study.metric).effort * (2 if AUTO in study.K else 1)
    per_pair *= study.has_neighbors()
    seconds, values = 0.0, 0.0
    for n, cells in study.sizes(rows, columns).items():
        axes_seconds, axes_values = _axes_cost(n, columns) if min(cells) < columns else (0, 0)
        fits = [study.fit_cost(d, n) for d in cells]
        seconds += 0.01 * len(cells) + 5e-7 * rows + 2e-8 * n * columns + axes_seconds
        seconds += per_pair * _queries(study, shape) * n * sum(d + 8 for d in cells)
        seconds += sum(fit[0] for fit in fits)
        values = max(values, axes_values + fits[-1][1])
    values += (rows + test_rows) * (3.5 * columns + 10) + _neighbor_values(study, shape)
    splits = len(study.seed) * (1 if test_rows else study.folds)
    if study.needs_processes():
        task_mb, tasks = VALUE_MB * values + PROCESS_MB, splits * len(study.n)
        return Work(seconds * splits, tasks, task_mb, VALUE_MB * shape.values)
    return Work(seconds * splits, shared_mb=VALUE_MB * values, shares_search=True)
