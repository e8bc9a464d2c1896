"""What theory expects of each simulation's cells. Each simulation names its function here."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from knnexp.distributions import CENTERED_CUBE, CUBE, UNIT_BALL, UNIT_CUBE
from knnexp.prediction.knn import Knn
from knnexp.simulations.shared_keys import distribution_of
from knnexp.study.expectations import ROUNDING, UNDERFLOW, Expectation, Row, Theory, mean_of
from knnexp.study.quantities import BELOW_BAYES
from knnexp.study.simulation import FULL, LOCAL, Cell
from knnexp.theory import ball, limits, neighbor
from knnexp.theory.law import Law
from knnexp.theory.prediction import IN_BALL, Prediction, knn_prediction
from knnexp.theory.two_points import LARGEST_KURTOSIS, PAIR_LAWS
lazy from knnexp.theory import gaussians

if TYPE_CHECKING:  # A table's job loads only its own simulation, so an edit of another spares it.
    from knnexp.simulations.cube_edge import CubeEdge
    from knnexp.simulations.epe import Epe
    from knnexp.simulations.hubness import Hubness
    from knnexp.simulations.knn_error import KnnError
    from knnexp.simulations.nn_distance import NnDistance
    from knnexp.simulations.pair_distance import PairDistance

# A trial's excess is nearly normal if it is worth so many independent parts of equal size.
_MANY_PARTS = 5


def cube_edge(simulation: CubeEdge, cell: Cell) -> Theory:
    return {
        "edge": mean_of(neighbor.cube_edge(cell["d"], cell["n"], cell["K"])),
        "rule_of_thumb": neighbor.edge_for_fraction(cell["K"] / cell["n"], cell["d"]),
    }


def _as_in_cube(simulation: NnDistance | Epe, d: int) -> str | None:
    """The metric under which the cube has the same shares around its origin, if theory knows one.

    A radius r holds the share r^d of the unit ball, as it does of the cube under Chebyshev's.
    """
    points, metric = distribution_of(simulation), simulation.metric
    if simulation.query != "origin" or points not in (CENTERED_CUBE, UNIT_BALL):
        return None
    if points is UNIT_BALL:
        return "chebyshev" if metric == "euclidean" or d == 1 else None
    return metric if metric in ball.KNOWN_METRICS else "chebyshev" if d == 1 else None


def nn_distance(simulation: NnDistance, cell: Cell) -> Theory:
    if not (metric := _as_in_cube(simulation, cell["d"])):
        return {}
    place = (cell["d"], cell["n"], cell["K"], metric)
    return {
        "distance": mean_of(neighbor.neighbor_distance(*place)),
        "beyond": mean_of(Law.share(neighbor.share_beyond(simulation.radius, *place))),
    }


def pair_distance(simulation: PairDistance, cell: Cell) -> Theory:
    if simulation.metric not in PAIR_LAWS or distribution_of(simulation, UNIT_CUBE) != UNIT_CUBE:
        return {}
    law = PAIR_LAWS[simulation.metric](cell["d"])
    square = law.squared_about(law.mean, 0, LARGEST_KURTOSIS * law.variance**2)

    def gap(row: Row) -> float:
        return row["spread"] ** 2 + (row["distance"] - law.mean) ** 2 - square.mean

    spread = Expectation(math.sqrt(law.variance), square, gap=gap)
    return {"distance": mean_of(law), "spread": spread}


def hubness(simulation: Hubness, cell: Cell) -> Theory:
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
        "excess": Expectation(square.mean + noise2 / k, square, lost=lost),
        "variance": Expectation(variance, deviation, gap=variance_gap, lost=lost),
        "bias2": Expectation(bias**2, exact.law, gap=bias_size_gap, lost=max(lost, UNDERFLOW**0.5)),
        "bias": Expectation(bias, exact.law, lost=lost),
        "noise2": noise2,
    }


def epe(simulation: Epe, cell: Cell) -> Theory:
    noise2, k, rule = simulation.noise**2, cell["K"], simulation.estimator.rule()
    is_even = rule == Knn() or (isinstance(rule, Knn) and k == 1)
    is_euclidean = simulation.metric == "euclidean" or cell["d"] == 1
    metric = _as_in_cube(simulation, cell["d"])
    if not (is_even and is_euclidean and metric and simulation.target in IN_BALL):
        return {"noise2": noise2}
    exact = knn_prediction(str(simulation.target), cell["d"], cell["n"], k, metric)
    return expected_parts(exact, noise2, k, subtracts=simulation.sampler().way(cell) == FULL)


def _chance_below(bayes: float, points: float, row: Row) -> float:
    """No rule beats Bayes. Given the training sets, the test points are independent."""
    if math.isnan(bayes + row["error"]):
        return math.nan
    shortfall = bayes - row["error"] - ROUNDING
    return Law.share(bayes).chance_of_gap(shortfall, row["trials"] * points)


def _plain_points(simulation: KnnError, cell: Cell) -> float:
    """The weighted test points are worth at least so many plain ones: 1 over the top weight."""
    is_weighted = simulation.chosen_problem.name == "gaussians"
    return simulation.even_points(cell) / (1 + is_weighted * simulation.separation / 2)


def knn_error(simulation: KnnError, cell: Cell) -> Theory:
    points, estimator = _plain_points(simulation, cell), simulation.estimator
    problem, record = simulation.chosen_problem.known_as, simulation.chosen_problem.record
    if not (record and problem in limits.ETA_NODES):
        return {BELOW_BAYES: lambda row: _chance_below(row["bayes_error"], points, row)}
    laws = {"bayes_error": limits.limit_law(problem, None, **record.values)[1]}
    if simulation.has_limit():
        laws["limit_error"] = limits.limit_law(problem, cell["K"], **record.values)[1]
    known: Theory = {name: _at_most(law, points) for name, law in laws.items()}
    bayes = laws["bayes_error"].mean
    # Two neighbours vote as one does, unless the farther one has more weight.
    nearest_wins = cell["K"] <= 1 + (estimator.rule() == Knn("distance"))
    if estimator.rule() == Knn() or (estimator.has_neighbors and nearest_wins):
        known |= _of_even_vote(simulation, cell, bayes)
    return known | {BELOW_BAYES: partial(_chance_below, bayes, points)}


def _at_most(law: Law, copies: float) -> Expectation:
    """For a weighted mean, which varies no more than a plain one of so many copies."""
    if not law.sd:
        return mean_of(law)
    about_zero = Law(law.mean, math.hypot(law.sd, law.mean), 0.0, law.high)
    return mean_of(about_zero, copies, variance_is_exact=False)


def _exact_excess(simulation: KnnError, cell: Cell, bayes: float) -> Law | None:
    """At one test point."""
    d, n, k = cell["d"], cell["n"], cell["K"]
    problem, metric = simulation.chosen_problem.known_as, simulation.metric
    is_euclidean = metric == "euclidean" or (d == 1 and metric != "cosine")
    if problem == "constant":
        excess = limits.limit_law(problem, k, eta=simulation.eta)[0] - bayes
        return Law(excess, 0.0, excess, excess)
    if problem == "ramp" and d == 1 and k <= 2 and is_euclidean:
        return Law.share(limits.ramp_one_dimension(n) - bayes)
    if problem == "gaussians" and is_euclidean:
        return gaussians.excess(d, n, k, simulation.separation)
    return None


def _of_even_vote(simulation: KnnError, cell: Cell, bayes: float) -> Theory:
    d, n, k, metric = cell["d"], cell["n"], cell["K"], simulation.metric
    known: Theory = {}
    if excess := _exact_excess(simulation, cell, bayes):
        coins = _plain_points(simulation, cell)
        if simulation.sampler().way(cell) != LOCAL:  # There no two share a training set.
            # Under cosine on a line, all test points on one side share their neighbours.
            is_tied = metric == "cosine" and d == 1
            coins = 1 if is_tied else limits.independent_test_points(d, n, k, coins)
        error = bayes + excess.mean
        if simulation.labels == "sampled":
            known["error"] = sampled = mean_of(Law.share(error), coins, variance_is_exact=False)
            known["excess"] = replace(sampled, value=excess.mean)
        else:
            known["excess"] = replace(
                mean_of(excess, coins, variance_is_exact=not excess.sd),
                is_nearly_normal=coins * excess.mean**2 > _MANY_PARTS * excess.variance,
            )
            known["error"] = _at_most(Law(error, excess.sd, 0, 1), coins)
    if k <= 2 and metric != "cosine":
        known["twice_bayes_bound"] = 2 * bayes
        known["cover_hart_bound"] = limits.cover_hart_bound(bayes)
        if simulation.train_error:
            known["train_error"] = mean_of(Law.share(0.0))
        if simulation.chosen_problem.name == "ramp" and metric == "euclidean":
            known["finite_sample_bound"] = limits.finite_sample_bound(bayes, d, n)
    return known
