"""Which theory applies to which cell of which simulation.

Theory that needs SciPy is imported where it is used: most tables do without, and start sooner.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

from knnexp.simulations.cube_edge import CubeEdge
from knnexp.simulations.epe import Epe
from knnexp.simulations.knn_error import KnnError
from knnexp.simulations.nn_distance import NnDistance
from knnexp.simulations.pair_distance import BINS, PairDistance
from knnexp.studies.study import Study
from knnexp.theory import limits
from knnexp.theory.law import Law

# A row of the table, or just its coordinates.
Cell = dict[Hashable, Any]


@dataclass(frozen=True)
class Expectation:
    """An exact value, and the law of the independent numbers whose mean is held against it."""

    value: float
    law: Law
    # How many such numbers a trial holds.
    copies: float = 1
    variance_is_exact: bool = True
    # From a row of the table, that mean less `law.mean`, where the quantity is not itself it.
    gap: Callable[[Cell], float] | None = None

    @property
    def trial_variance(self) -> float:
        return self.law.variance / self.copies if self.variance_is_exact else math.nan


def _mean_of(law: Law, copies: float = 1) -> Expectation:
    return Expectation(law.mean, law, copies)


# A plain number, such as a bound, goes into the table unchecked.
Known = dict[str, Expectation | float]


@singledispatch
def expectations(study: Study, cell: Cell) -> Known:
    return {}


@expectations.register
def _nn_distance(study: NnDistance, cell: Cell) -> Known:
    from knnexp.theory import neighbor

    if study.query != "origin":
        return {}
    place = (cell["d"], cell["n"], cell["K"], study.metric)
    return {
        "distance": _mean_of(neighbor.neighbor_distance(*place)),
        "beyond": _mean_of(Law.share(neighbor.share_beyond(study.radius, *place))),
    }


@expectations.register
def _cube_edge(study: CubeEdge, cell: Cell) -> Known:
    from knnexp.theory import neighbor

    return {
        "edge": _mean_of(neighbor.cube_edge(cell["d"], cell["n"], cell["K"])),
        "rule_of_thumb": neighbor.edge_for_fraction(cell["K"] / cell["n"], cell["d"]),
    }


@expectations.register
def _pair_distance(study: PairDistance, cell: Cell) -> Known:
    from knnexp.theory import pairs

    law = pairs.pair_distance(cell["d"], study.metric)
    square = law.squared_about(law.mean, 0, pairs.LARGEST_KURTOSIS * law.variance**2)

    def gap(row: Cell) -> float:
        return row["spread"] ** 2 + (row["distance"] - law.mean) ** 2 - square.mean

    low, high = study.histogram_range(cell["d"])
    return {
        "distance": _mean_of(law),
        "spread": Expectation(math.sqrt(law.variance), square, gap=gap),
        "bins_from": low,
        "bin_width": (high - low) / BINS,
    }


@expectations.register
def _epe(study: Epe, cell: Cell) -> Known:
    noise2 = study.noise**2
    from knnexp.theory.prediction import IN_BALL, knn_prediction

    is_euclidean = study.metric == "euclidean" or cell["d"] == 1
    if study.estimator != "knn" or not is_euclidean or study.target not in IN_BALL:
        return {"noise2": noise2}

    exact = knn_prediction(str(study.target), cell["d"], cell["n"], cell["K"], study.noise)
    bias, square = exact.bias, exact.squared_error
    variance = exact.law.variance

    # The sample's variance and bias² are not means of trials, but these two are tied to them.
    def variance_gap(row: Cell) -> float:
        return row["variance"] + (row["bias"] - bias) ** 2 - variance

    def bias_size_gap(row: Cell) -> float:
        return math.sqrt(row["bias2"]) - abs(bias)

    return {
        "epe": Expectation(square.mean + noise2, square),
        "variance": Expectation(variance, exact.squared_deviation, gap=variance_gap),
        "bias2": Expectation(bias**2, exact.law, gap=bias_size_gap),
        "bias": Expectation(bias, exact.law),
        "noise2": noise2,
    }


def independent_test_points(d: int, n: int, k: int, test_points: int) -> float:
    """A cautious count of the independent mistakes that one training set is worth.

    Two test points are tied when they share neighbours. In low d a few times K/n of the pairs do;
    in high d, where some points are everyone's neighbour, fewer than √(K/n).
    """
    tied = min(2.0 ** min(d, 30) * k / n, math.sqrt(k / n))
    return 1 / (tied + (1 - tied) / test_points)


@expectations.register
def _knn_error(study: KnnError, cell: Cell) -> Known:
    d, n, k = cell["d"], cell["n"], cell["K"]
    nodes = limits.eta_nodes(str(study.problem), **study.problem_options())
    if nodes is None:
        return {}
    eta, weights = nodes
    bayes = Law.of(limits.bayes_error(eta), weights)
    limit = Law.of(limits.limit_error(eta, k), weights)
    known: Known = {
        # Weighted test points vary less than plain ones.
        name: Expectation(law.mean, law, study.test_points, not study.mistakes_are_rare())
        for name, law in (("bayes_error", bayes), ("limit_error", limit))
    }

    def error_of(exact: float) -> Expectation:
        copies = independent_test_points(d, n, k, study.test_points)
        return replace(_mean_of(Law.share(exact), copies), variance_is_exact=False)

    if study.problem == "constant":
        known["error"] = error_of(limit.mean) if study.labels == "sampled" else _mean_of(limit)
    if k <= 2:  # Two neighbours vote as one does.
        known["twice_bayes_bound"] = 2 * bayes.mean
        known["cover_hart_bound"] = limits.cover_hart_bound(bayes.mean)
        if study.train_error:
            known["train_error"] = _mean_of(Law.share(0.0))
        if study.problem == "ramp" and study.metric == "euclidean":
            known["finite_sample_bound"] = limits.finite_sample_bound(bayes.mean, d, n)
        if study.problem == "ramp" and d == 1:
            known["error"] = error_of(limits.ramp_one_dimension(n))
    return known
