"""Estimates of the time and the memory of each job. They set its resources, and change no result.

The constants are fitted to benchmarks/resources.py. Memory is counted in values of 8 bytes.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from knnexp.datasets.dataset import AUTO, candidates
from knnexp.datasets.reading.formats import measure
from knnexp.prediction.fits import LeastSquares
from knnexp.prediction.foreign import Foreign
from knnexp.prediction.knn import ROUNDS, Knn
from knnexp.runs.resources import Work, in_turn
from knnexp.samplers import auto
from knnexp.samplers.local.rungs import GROUP, rungs_to
from knnexp.samplers.many_queries import FIRST_BLOCK_ROWS, LARGEST_BLOCK
from knnexp.samplers.one_query import block_values
from knnexp.samplers.pool import INDEPENDENT_POINTS, SOBOL_POINTS, focus_of, pool_size
from knnexp.samplers.regression import HELD_VALUES
from knnexp.search.metrics import Cosine, Minkowski, as_metric
from knnexp.study.batch import Place
from knnexp.study.grid import Study
from knnexp.study.jobs import Job, Run

VALUE_MB = 8e-6
# A worker process, with scikit-learn and numba loaded.
PROCESS_MB = 300
# The seconds that one unit of the fixed prices in `samplers/auto.py` takes.
PRICE_SECONDS = 1e-9


class Cost(NamedTuple):
    """The seconds of one trial, and the values that one batch holds."""

    seconds: float
    values: float


def _slowness(metric: str) -> float:
    """The time of a search, in units of a Euclidean one."""
    found = as_metric(metric)
    if isinstance(found, Minkowski):
        return 1.0 if found.is_classic else 15.0
    return 1.3 if isinstance(found, Cosine) else 100.0


def _search_seconds(d: int, sizes: list[int], k: int, queries: int, metric: str) -> float:
    """For one training set that grows through these sizes."""
    if not sizes:
        return 0.0
    each = PRICE_SECONDS * auto.search_price(d, sizes[-1], k) * _slowness(metric)
    return 3e-9 * sizes[-1] + queries * each + 7e-4 * len(sizes)


def _point_seconds(problem: Any, d: int) -> float:
    return PRICE_SECONDS * auto.point_price(str(problem), d)


def _streamed_values(d: int, n: int) -> float:
    growths = math.floor(math.log(1 + 3 * n / FIRST_BLOCK_ROWS, 4))
    return 4 * min(LARGEST_BLOCK / d, FIRST_BLOCK_ROWS * 4**growths) * (d + 1)


def _cell_count(place: Place) -> int:
    searched = sum(map(len, place.sizes.values())) * max(1, len(place.voters))
    return searched + sum(len(sizes) for _, sizes in place.fits)


def _most_ks(place: Place) -> int:
    return max(map(len, place.sizes.values()), default=1)


def _fits(run: Run, d: int, n: int) -> Cost:
    """One fit of each estimator without neighbours."""
    seconds = values = 0.0
    for variant in run.variants:
        if (choice := variant.estimator) and not choice.has_neighbors:
            rule, usual = choice.rule(), Cost(1e-8 * n * d, 0)
            if isinstance(rule, Foreign):  # Nothing is known of it, so this allows for a forest.
                usual = Cost(0.2 + 3e-5 * n * math.sqrt(d), n * (4 * d + 1000))
            elif isinstance(rule, LeastSquares):
                solving = 1e-10 * min(d, n) ** 3
                usual = Cost(3e-9 * n * (d + 3) * (3 + d / 30) + solving, 3 * min(d, n) * d)
            seconds += (choice.fit_seconds or usual.seconds) * len(variant.simulation.K)
            values = max(values, (choice.fit_mb or 0) / VALUE_MB or usual.values)
    return Cost(seconds, values)


def _all_fits(run: Run, place: Place) -> Cost:
    fits = [_fits(run, place.d, n) for n in place.all_sizes]
    return Cost(sum(fit.seconds for fit in fits), fits[-1].values)


def _pool(simulation: Any, d: int) -> Cost:
    """From which `knn_error` chooses its test points."""
    distribution = simulation.chosen_problem.distribution
    factor = SOBOL_POINTS if distribution and distribution.spread else INDEPENDENT_POINTS
    points = pool_size(simulation.test_points, d, factor)
    return Cost(5e-4 + points * (1.5e-7 + 1e-8 * d), points * (4 * d + 10))


def _local(run: Run, place: Place) -> Cost:
    sampler, d, k = run.simulation.sampler(), place.d, place.largest_k
    queries, price = sampler.queries * sampler.batch_size(d, True), 0.0
    for n, ks in place.sizes.items():
        # Each focus has a draw of its own, in one step. The other values of K share one.
        can_focus = getattr(sampler, "can_focus", False)
        largest = {focus_of(d, n, k) if can_focus else None: k for k in ks.tolist()}
        price += sum(sampler.local_price(d, n, k) / (2 if own else 1) for own, k in largest.items())
    held = 40 * max(GROUP, rungs_to(k)[-1])
    pool = _pool(run.simulation, d) if hasattr(run.simulation, "chosen_problem") else Cost(0, 0)
    held += pool.values + queries * (6 * d + 8 * _cell_count(place))
    return Cost(PRICE_SECONDS * price + pool.seconds, held)


def _one_query(run: Run, place: Place) -> Cost:
    sampler, d, k = run.simulation.sampler(), place.d, place.largest_k
    batch, sizes = sampler.batch_size(d, False), place.all_sizes
    seconds = PRICE_SECONDS * sampler.full_price(d, sizes[-1], k) + 2e-7 * k * len(sizes)
    seconds += 3e-9 * d * sum(sum(own) for _, own in place.fits)
    return Cost(seconds, 4 * block_values(k, batch * d) + 8 * batch * (k + _most_ks(place)))


def _epe(run: Run, place: Place) -> Cost:
    own, d, k, n = run.simulation, place.d, place.largest_k, place.all_sizes[-1]
    batch, fits = own.batch_size(d, False), _all_fits(run, place)
    if own.query == "origin":
        seconds, values = _one_query(run, place)
    else:
        search = _search_seconds(d, [*place.sizes], k, own.test_points, own.metric)
        seconds = 1e-3 + 1e-8 * place.rows * (d + 3) + search
        values = n + _streamed_values(d, n)
        values += own.test_points * (8 * k + 3 * d + 8 * _cell_count(place))
    if place.fits:
        # Blocks have at least 128 rows of each trial. Only least squares at the origin streams.
        is_whole = own.query == "random" or run.needs_processes()
        whole = 3 * max(min(HELD_VALUES, batch * n * (d + 1)), n * (d + 1)) + fits.values
        values = max(values, 6 * 128 * batch * d) + (whole if is_whole else 3 * batch * d**2)
    return Cost(seconds + fits.seconds, values)


def _knn_error(run: Run, place: Place) -> Cost:
    own, d, k, sizes = run.simulation, place.d, place.largest_k, place.all_sizes
    n, fits, is_streamed = sizes[-1], _all_fits(run, place), bool(own.chosen_problem.record)
    queries = own.sampler().queries + own.train_error * min(own.test_points, n)
    seconds = fits.seconds + _point_seconds(own.sampler().kind, d) * (
        n if is_streamed else sum(sizes)
    )
    pool = _pool(own, d)
    seconds += pool.seconds * (1 if is_streamed else len(sizes))
    for grown in [[*place.sizes]] if is_streamed else [[n] for n in place.sizes]:
        seconds += _search_seconds(d, grown, k, queries, own.metric)
    weighted = sum(voter.rule != Knn() for voter in place.voters)
    seconds += 2e-8 * (5 * len(place.voters) + ROUNDS * weighted) * queries * k * len(sizes)
    values = n * (3 if own.labels == "sampled" else 1) + _streamed_values(d, n) + pool.values
    if not is_streamed:  # One call draws all the points, and may copy them once.
        values += (n + queries) * (2 * d + 4)
    if place.fits:
        values += 3 * n * (d + 1) + fits.values
    return Cost(
        seconds, values + queries * ((10 if weighted else 6) * k + 6 * _most_ks(place) + 3 * d)
    )


def _contrast(run: Run, place: Place) -> Cost:
    own, d, sizes = run.simulation, place.d, place.all_sizes
    each = _point_seconds(own.problem, d) + 2e-9 * d * _slowness(own.metric)
    return Cost(6e-5 * len(sizes) + each * sum(sizes), sizes[-1] * (5 * d + 3))


def _hubness(run: Run, place: Place) -> Cost:
    own, d, k, sizes = run.simulation, place.d, place.largest_k + 1, place.all_sizes
    seconds = sum(_search_seconds(d, [n], k, n, own.metric) for n in sizes)
    seconds += sum(sizes) * _point_seconds(own.problem, d)
    return Cost(seconds, sizes[-1] * (5 * d + 8 * k + 4 * _most_ks(place)))


# For cells that are sampled in full. Any other simulation gets `_USUAL`.
_TRIAL_COSTS: dict[str, Callable[[Run, Place], Cost]] = {
    "knn_error": _knn_error,
    "epe": _epe,
    "nn_distance": _one_query,
    "cube_edge": _one_query,
    "pair_distance": lambda run, place: Cost(6e-9 * (place.d + 12), 1e6),
    "contrast": _contrast,
    "hubness": _hubness,
}
_USUAL = Cost(1e-3, 1e7)


def _to_simulate(study: Study, run: Run) -> Work:
    own, seeds = run.simulation, len(run.simulation.seed)
    cost_of = _local if run.is_local else _TRIAL_COSTS.get(study.simulation, lambda *_: _USUAL)
    # A histogram has ten times the usual numbers.
    width = 10 if study.about.bins else 1
    seconds = values = waiting_mb = cells = tasks = 0.0
    for place in run.places:
        cost, batches = cost_of(run, place), len(own.batch_starts(place.d, run.is_local))
        seconds += seeds * (cost.seconds * own.trials + 4e-4 * batches * len(place.all_sizes))
        values = max(values, cost.values)
        waiting_mb = max(waiting_mb, batches * (2e-3 + 4e-4 * width * _cell_count(place)))
        cells, tasks = cells + seeds * width * _cell_count(place), tasks + seeds * batches
    is_apart = run.needs_processes()
    return Work(
        seconds + 1e-5 * cells,
        int(tasks),
        VALUE_MB * values + PROCESS_MB * is_apart,
        2e-3 * cells + waiting_mb,
        shares_search=study.simulation == "knn_error" and not (run.is_local or is_apart),
    )


def _to_tabulate(study: Study) -> Work:
    """Also for the check of the table."""
    automatic = sum(AUTO in study.keys[axis] for axis in study.model.axes())
    cells = study.size() * 8**automatic * max(study.values("folds"), default=1)
    cells *= 10 if study.about.bins else 1
    rows = cells / len(study.keys["seed"])
    return Work(2 + 1.5e-3 * rows + 2e-5 * cells, shared_mb=8e-3 * rows + 1.5e-3 * cells)


class _DataSize(NamedTuple):
    """Of a data set, from the size of its files alone."""

    rows: int
    test_rows: int
    columns: int

    @classmethod
    def of(cls, dataset: Any) -> _DataSize:
        rows, columns = measure(dataset.data)
        return cls(rows, measure(dataset.test)[0] if dataset.test else 0, columns)

    @property
    def values(self) -> int:
        return (self.rows + self.test_rows) * self.columns


def _axes_cost(rows: int, columns: int) -> tuple[float, float]:
    """The seconds and the values that finding the principal axes takes."""
    side = min(rows, columns)
    return 1e-10 * rows * columns * side + 4e-10 * side**3, 6 * side**2 + 3 * side * columns


def _queries(dataset: Any, shape: _DataSize) -> float:
    """In one split, with the training rows that are left out in turn."""
    held_out = shape.test_rows or min(shape.rows, dataset.test_points) / dataset.folds
    return held_out + min(shape.rows, 2000)


def _neighbor_values(dataset: Any, shape: _DataSize) -> float:
    return 6 * _queries(dataset, shape) * min(max(candidates("K", dataset.K)), shape.rows)


def _to_read(shape: _DataSize) -> Work:
    """With the search for copies."""
    seconds = 1 + 3e-7 * shape.values + 5e-6 * shape.rows
    return Work(
        seconds, shared_mb=VALUE_MB * (5 * shape.values + 30 * shape.rows), shares_search=True
    )


def _to_describe(dataset: Any, shape: _DataSize) -> Work:
    rows, _, columns = shape
    seconds, values = _axes_cost(rows, columns)
    seconds += min(20, 1 + 2e-5 * shape.values) + 2e-5 * rows + 6e-7 * rows * (columns + 8)
    values += 4 * shape.values + 2000 * columns + 40 * rows + _neighbor_values(dataset, shape)
    return Work(seconds, shared_mb=VALUE_MB * values, shares_search=True)


def _to_score(run: Run) -> Work:
    dataset = run.simulation
    rows, test_rows, columns = shape = _DataSize.of(dataset)
    # Past the usual K, the search of the whole data takes a few times as long.
    per_pair = 1.2e-11 * _slowness(dataset.metric) * (2 if AUTO in dataset.K else 1)
    per_pair *= dataset.estimator.has_neighbors
    seconds, values = 0.0, 0.0
    for n, cells in dataset.sizes(rows, columns).items():
        axes_seconds, axes_values = _axes_cost(n, columns) if min(cells) < columns else (0, 0)
        fits = [_fits(run, d, n) for d in cells]
        seconds += 0.01 * len(cells) + 5e-7 * rows + 2e-8 * n * columns + axes_seconds
        seconds += per_pair * _queries(dataset, shape) * n * sum(d + 8 for d in cells)
        seconds += sum(fit.seconds for fit in fits)
        values = max(values, axes_values + fits[-1].values)
    values += (rows + test_rows) * (3.5 * columns + 10) + _neighbor_values(dataset, shape)
    splits = len(dataset.seed) * (1 if test_rows else dataset.folds)
    if run.needs_processes():
        task_mb, tasks = VALUE_MB * values + PROCESS_MB, splits * len(dataset.n)
        return Work(seconds * splits, tasks, task_mb, VALUE_MB * shape.values)
    return Work(seconds * splits, shared_mb=VALUE_MB * values, shares_search=True)


def work_of(study: Study, step: str | None = None) -> Work:
    """What one of its steps takes, by default the first. A job's part of a study is one too."""
    match step or study.model.steps[0]:
        case "simulate_cells":
            return in_turn([_to_simulate(study, run) for run in Job(study).sampled_runs()])
        case "score_dataset":
            return in_turn([*map(_to_score, Job(study).runs())])
        case "read_dataset":
            return _to_read(_DataSize.of(study.first_with_neighbors.simulation))
        case "describe_dataset":
            dataset = study.first_with_neighbors.simulation
            return _to_describe(dataset, _DataSize.of(dataset))
    return _to_tabulate(study)
