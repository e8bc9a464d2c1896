"""Theory for n up to 1e300, against closed forms and values from mpmath at 25 digits."""

import math

import numpy as np
import pytest
from scipy import special, stats

from knnexp.theory import limits
from knnexp.theory.ball import KNOWN_METRICS, ball
from knnexp.theory.neighbor import neighbor_distance, share_beyond
from knnexp.theory.prediction import IN_BALL, knn_prediction

pytestmark = pytest.mark.filterwarnings("error")


def near(value, rel):
    return pytest.approx(value, rel=rel, abs=0)


def mean_radius_to(power, d, n, k, p=2):
    """For a ball of the norm p inside the cube, among so many points that the Beta is a Gamma."""
    log_unit_share = d * math.lgamma(1 + 1 / p) - math.lgamma(1 + d / p)
    return special.poch(k, power / d) * math.exp(-power / d * (math.log(n) + log_unit_share))


@pytest.mark.parametrize("k", [1, 30, 1000, 10**7])
@pytest.mark.parametrize("others", [0, 999, 10**9, 10**15, 10**24, 5**100, 10**300])
def test_on_a_line_the_distance_is_a_beta(k, others):
    n = k + others
    law, mean = neighbor_distance(1, n, k), k / (n + 1)
    sd = mean * math.sqrt((others + 1) / (k * (n + 2)))
    assert abs(law.mean - mean) < 1e-6 * sd
    assert law.sd == near(sd, 1e-6)


@pytest.mark.parametrize(("metric", "p"), list(zip(KNOWN_METRICS, (2, 1, math.inf), strict=True)))
@pytest.mark.parametrize(("d", "n"), [(2, 10**300), (30, 10**80), (100, 10**200)])
@pytest.mark.parametrize("k", [1, 1000, 10**6])
def test_a_ball_inside_the_cube(metric, p, d, n, k):
    mean = mean_radius_to(1, d, n, k, p)
    assert neighbor_distance(d, n, k, metric).mean == near(mean, 1e-10)
    too_few = stats.poisson.cdf(k - 1, special.poch(k, 1 / d) ** d)
    assert share_beyond(mean, d, n, k, metric) == near(too_few, 1e-6)


@pytest.mark.parametrize(
    ("d", "radius", "log_share"),
    [
        (100, 1.5, -120.0094799044826),
        (1000, 11.0, -338.5656581249627),
        (1000, 14.0, -125.553456393445),
        (100_000, 175.0, -425.4796863670139),
    ],
)
def test_a_ball_that_sticks_out(d, radius, log_share):
    n, k = 10**7 * math.exp(-log_share), 10**7
    law = neighbor_distance(d, n, k)
    assert abs(law.mean - radius) < 1e-3 * law.sd
    assert share_beyond(radius, d, n, k) == near(stats.poisson.cdf(k - 1, k), 1e-5)


@pytest.mark.parametrize(("d", "radius"), [(6, 2), (100, 3), (1000, 200), (1000, 400)])
def test_the_fine_manhattan_ball_is_irwin_hall(d, radius):
    volume = sum((-1) ** j * math.comb(d, j) * (radius - j) ** d for j in range(radius))
    log_share = math.log(volume) - math.log(math.factorial(d))
    assert ball(d, "manhattan", True).radius(np.array([log_share])) == near(radius, 1e-9)


def test_the_nearest_of_a_googol_in_1000_dimensions():
    assert neighbor_distance(1000, 10**100, 1).mean == near(12.3496080371165, 1e-10)


@pytest.mark.parametrize(
    ("d", "n", "bias", "epe"),
    [
        (100, 10**100, -0.8593043127495, 0.7384553402972),
        (100, 10**120, -0.5420762084112, 0.2939301771414),
        (100, 10**140, -0.2672786604353, 0.0714713671954),
        (30, 10**80, -0.0002932212052232, 8.655356259695e-8),
        (2, 10**40, -1.018591635788e-39, 2.075057840995e-78),
    ],
)
def test_one_neighbor_on_the_bump(d, n, bias, epe):
    exact = knn_prediction("bump", d, n, 1)
    assert (exact.bias, exact.squared_error.mean) == near((bias, epe), 1e-7)


@pytest.mark.parametrize(("d", "n"), [(1, 10**150), (2, 10**290), (20, 10**40), (300, 10**300)])
@pytest.mark.parametrize("k", [1, 10**7])
def test_the_first_coordinate_in_a_small_ball(d, n, k):
    square = mean_radius_to(2, d, n, k + 1) / (d + 2)
    linear, cubic = (knn_prediction(target, d, n, k) for target in ("linear", "cubic"))
    assert (linear.bias, linear.law.variance) == near((0, square / k), 1e-9)
    assert cubic.bias == near(1.5 * square, 1e-9)


@pytest.mark.parametrize("target", IN_BALL)
@pytest.mark.parametrize("d", [1, 9, 1000])
def test_the_two_tables_meet(target, d):
    coarse, fine = (knn_prediction(target, d, n, 10**7) for n in (10**9, 10**9 + 1))
    assert (fine.bias, fine.law.sd) == near((coarse.bias, coarse.law.sd), 1e-5)


@pytest.mark.parametrize("k", [10**6, 10**7 - 1])
def test_limits_and_bounds(k):
    eta, weights = limits.eta_nodes("ramp")
    odd = k - 1 + k % 2
    assert weights @ limits.limit_error(eta, k) - 1 / 4 == near(1 / (4 * (odd + 2)), 1e-5)
    assert limits.ramp_one_dimension(10**300) == 1 / 3
    assert limits.finite_sample_bound(0.25, 99, 10**300) == near(0.5 + 4e-3 * math.sqrt(99), 1e-12)
    assert limits.independent_test_points(1000, 10**300, k, 200) == near(200, 1e-12)
