"""What theory expects of each simulation's cells. Each simulation names its function here."""

import math
from functools import partial
from typing import TYPE_CHECKING

from knnexp.prediction.knn import Knn
from knnexp.problems import CUBE
from knnexp.study.expectations import ROUNDING, UNDERFLOW, Expectation, Row, Theory, mean_of
from knnexp.study.quantities import BELOW_BAYES
from knnexp.study.simulation import FULL, LOCAL, Cell
from knnexp.theory import ball, limits, neighbor
from knnexp.theory.law import Law
from knnexp.theory.prediction import IN_BALL, Prediction, knn_prediction
from knnexp.theory.two_points import LARGEST_KURTOSIS, PAIR_LAWS

if TYPE_CHECKING:  # A table's job loads only its own simulation, so an edit of another spares it.
    from knnexp.simulations.cube_edge import CubeEdge
    from knnexp.simulations.epe import Epe
    from knnexp.simulations.hubness import Hubness
    from knnexp.simulations.knn_error import KnnError
    from knnexp.simulations.nn_distance import NnDistance
    from knnexp.simulations.pair_distance import PairDistance


def cube_edge(simulation: "CubeEdge", cell: Cell) -> Theory:
    return {
        "edge": mean_of(neighbor.cube_edge(cell["d"], cell["n"], cell["K"])),
        "rule_of_thumb": neighbor.edge_for_fraction(cell["K"] / cell["n"], cell["d"]),
    }


def nn_distance(simulation: "NnDistance", cell: Cell) -> Theory:
    if simulation.query != "origin" or simulation.metric not in ball.KNOWN_METRICS:
        return {}
    place = (cell["d"], cell["n"], cell["K"], simulation.metric)
    return {
        "distance": mean_of(neighbor.neighbor_distance(*place)),
        "beyond": mean_of(Law.share(neighbor.share_beyond(simulation.radius, *place))),
    }


def pair_distance(simulation: "PairDistance", cell: Cell) -> Theory:
    low, high = simulation.histogram_range(cell["d"])
    count = len(simulation.about([]).bins)
    bins: Theory = {"bins_from": low, "bin_width": (high - low) / count}
    if simulation.metric not in PAIR_LAWS:
        return bins
    law = PAIR_LAWS[simulation.metric](cell["d"])
    square = law.squared_about(law.mean, 0, LARGEST_KURTOSIS * law.variance**2)

    def gap(row: Row) -> float:
        return row["spread"] ** 2 + (row["distance"] - law.mean) ** 2 - square.mean

    spread = Expectation(math.sqrt(law.variance), square, gap=gap)
    return {"distance": mean_of(law), "spread": spread, **bins}


def hubness(simulation: "Hubness", cell: Cell) -> Theory:
    """On a line, a point is no one's nearest if both its gaps are wider than the next ones."""
    distribution = simulation.chosen_problem.distribution
    is_line = cell["d"] == 1 and distribution and distribution.shape == CUBE
    if not (is_line and simulation.metric != "cosine" and cell["K"] == 1 and cell["n"] >= 4):
        return {}
    # Points five apart share no gap.
    return {"antihubs": mean_of(Law.share(1 / 4), max(1, cell["n"] // 5), False)}


def expected_parts(exact: Prediction, noise2: float, k: int, subtracts: bool) -> Theory:
    """A simulation that `subtracts` the truth from a prediction loses errors under its rounding."""
    bias, variance = exact.bias, exact.law.variance + noise2 / k
    lost = ROUNDING if subtracts else UNDERFLOW

    # The variance and bias² are not means of trials. These gaps are, or are no larger than one.
    def variance_gap(row: Row) -> float:
        return row["variance"] - row["bias_se"] ** 2 + (row["bias"] - bias) ** 2 - variance

    def bias_size_gap(row: Row) -> float:
        return math.sqrt(max(row["bias2"] + row["bias_se"] ** 2, 0)) - abs(bias)

    square, deviation = exact.squared_error, exact.squared_deviation
    return {
        "epe": Expectation(square.mean + noise2 / k + noise2, square, lost=lost),
        "variance": Expectation(variance, deviation, gap=variance_gap, lost=lost),
        "bias2": Expectation(bias**2, exact.law, gap=bias_size_gap, lost=max(lost, UNDERFLOW**0.5)),
        "bias": Expectation(bias, exact.law, lost=lost),
        "noise2": noise2,
    }


def epe(simulation: "Epe", cell: Cell) -> Theory:
    noise2, k, rule = simulation.noise**2, cell["K"], simulation.estimator.rule()
    is_even = rule == Knn() or (isinstance(rule, Knn) and k == 1)
    is_euclidean = simulation.metric == "euclidean" or cell["d"] == 1
    is_known = simulation.query == "origin" and simulation.target in IN_BALL
    if not (is_even and is_euclidean and is_known):
        return {"noise2": noise2}
    exact = knn_prediction(str(simulation.target), cell["d"], cell["n"], k)
    return expected_parts(exact, noise2, k, subtracts=simulation.sampler().way(cell) == FULL)


def _chance_below(bayes: float, test_points: int, row: Row) -> float:
    """No rule beats Bayes. Given the training sets, the test points are independent."""
    if math.isnan(bayes):
        return math.nan
    shortfall = bayes - row["error"] - ROUNDING
    return Law.share(bayes).chance_of_gap(shortfall, row["trials"] * test_points)


def knn_error(simulation: "KnnError", cell: Cell) -> Theory:
    problem, points, estimator = simulation.problem, simulation.test_points, simulation.estimator
    record = simulation.chosen_problem.record
    if not (record and problem in limits.ETA_NODES):
        return {BELOW_BAYES: lambda row: _chance_below(row["bayes_error"], points, row)}
    keys = record.values
    laws = {"bayes_error": limits.limit_law(problem, None, **keys)[1]}
    if simulation.has_limit():
        laws["limit_error"] = limits.limit_law(problem, cell["K"], **keys)[1]
    # Weighted test points vary less than plain ones.
    are_plain = not simulation.mistakes_are_rare()
    known: Theory = {name: mean_of(law, points, are_plain) for name, law in laws.items()}
    bayes = laws["bayes_error"].mean
    # Two neighbours vote as one does, whatever their weights.
    if estimator.rule() == Knn() or (estimator.has_neighbors and cell["K"] <= 2):
        known |= _of_even_vote(simulation, cell, bayes)
    return known | {BELOW_BAYES: partial(_chance_below, bayes, points)}


def _of_even_vote(simulation: "KnnError", cell: Cell, bayes: float) -> Theory:
    d, n, k = cell["d"], cell["n"], cell["K"]
    problem, metric = simulation.problem, simulation.metric
    known: Theory = {}
    coins = limits.independent_test_points(d, n, k, simulation.test_points)
    if metric == "cosine" and d == 1:  # All test points on one side share their neighbours.
        coins = 1
    if simulation.sampler().way(cell) == LOCAL:  # No two share a training set.
        coins = simulation.test_points
    if problem == "constant":
        limit = limits.limit_law(problem, k, eta=simulation.eta)[1]
        sampled = mean_of(Law.share(limit.mean), coins, variance_is_exact=False)
        known["error"] = sampled if simulation.labels == "sampled" else mean_of(limit)
    if k <= 2 and metric != "cosine":
        known["twice_bayes_bound"] = 2 * bayes
        known["cover_hart_bound"] = limits.cover_hart_bound(bayes)
        if simulation.train_error:
            known["train_error"] = mean_of(Law.share(0.0))
        if problem == "ramp" and metric == "euclidean":
            known["finite_sample_bound"] = limits.finite_sample_bound(bayes, d, n)
        if problem == "ramp" and d == 1:
            on_a_line = Law.share(limits.ramp_one_dimension(n))
            known["error"] = mean_of(on_a_line, coins, variance_is_exact=False)
    return known
