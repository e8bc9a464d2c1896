"""Estimates and the check against theory do not depend on the unit of what is measured."""

import numpy as np
import pytest
from scipy import stats

from knnexp.simulations.exact import expected_parts
from knnexp.study.expectations import compare_with, mean_of
from knnexp.theory.neighbor import neighbor_distance
from knnexp.theory.prediction import knn_prediction
from knnexp.uncertainty import decomposition, error_intervals
from knnexp.uncertainty.intervals import columns_of, of_size, of_square, of_variance
from knnexp.uncertainty.moments import Moments

pytestmark = pytest.mark.filterwarnings("error")
TRIALS = 40_000


def pooled(*groups):
    return Moments(*np.stack([Moments.of(group[None]) for group in groups], axis=-1)).pooled()


@pytest.mark.parametrize("unit", [1e-80, 1e-150, 1e-300, 1e100])
def test_estimates_scale_with_the_values(unit):
    rng = np.random.default_rng(0)
    groups = [rng.exponential(size=size) for size in (1, 30, 7)] + [np.zeros(3)]
    plain, scaled = pooled(*groups), pooled(*(unit * group for group in groups))
    values = np.concatenate(groups)
    assert scaled.mean_se / unit == pytest.approx(stats.sem(values), rel=1e-12)
    assert scaled.skewness == pytest.approx(stats.skew(values), rel=1e-12)
    assert np.divide(of_size(scaled), unit) == pytest.approx(np.array(of_size(plain)), rel=1e-12)
    for square in (of_variance, lambda moments: of_square(of_size(moments))):
        expected = unit**2 * np.array(square(plain))
        assert np.array(square(scaled)) == pytest.approx(expected, rel=1e-12, abs=0)


def chances(theory, estimates):
    row = {"trials": TRIALS}
    for name, estimate in estimates.items():
        row |= {column: value[0] for column, value in columns_of(name, estimate).items()}
    found = compare_with(theory, row)
    return {name: found[f"{name}_chance"] for name in estimates}


def nearest_on_a_line(n):
    rng = np.random.default_rng(1)
    return rng.choice([-1, 1], TRIALS) * rng.exponential(1 / n, TRIALS)


@pytest.mark.parametrize("n", [10**20, 10**150, 10**300])
def test_a_tiny_distance_is_checked(n):
    theory = {"distance": mean_of(neighbor_distance(1, n, 1))}
    honest, wrong = (
        chances(theory, {"distance": of_size(pooled(factor * abs(nearest_on_a_line(n))))})
        for factor in (1, 1.05)
    )
    assert wrong["distance"] < 1e-12 < 0.01 < honest["distance"]


@pytest.mark.parametrize("noise2", [0, 1])
@pytest.mark.parametrize("n", [10**20, 10**75, 10**150, 10**160, 10**300])
@pytest.mark.parametrize("target", ["linear", "bump"])
def test_tiny_errors_are_checked(target, n, noise2):
    x = nearest_on_a_line(n)[None]
    errors = x if target == "linear" else np.expm1(-8 * x * x)
    theory = expected_parts(knn_prediction(target, 1, n, 1), noise2, 1, subtracts=False)
    sds = {name: np.array([theory[name].trial_sd]) for name in ("excess", "variance", "bias")}

    def least_chance(errors):
        parts = decomposition.at_one_point(errors, np.full(errors.shape, noise2))
        measured = {name: Moments.of(values) for name, values in parts.items()}
        estimates = decomposition.of_one_point(measured, sds | {"K": 1}, True)
        estimates["epe"] = estimates["excess"].shifted(noise2)
        return min(chances(theory, estimates).values())

    assert least_chance(errors) > 0.01
    if errors.std() > 1e-151 or target == "linear":
        assert least_chance(errors + 0.2 * abs(errors)) < 1e-12


@pytest.mark.parametrize("n", [10**10, 1e300])
def test_no_class_starves_among_very_many_points(n):
    distance = pooled(np.random.default_rng(0).random(8))
    wide, plain = (
        error_intervals.of_distance(distance, *np.array([[2], [n], [10**6]]), gap, 1, 100)
        for gap in (8, 0)
    )
    assert np.array_equal(wide, plain)
