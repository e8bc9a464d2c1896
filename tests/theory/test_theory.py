"""Theory against values computed elsewhere, closed forms, and brute force."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from knnexp.problems import PROBLEMS
from knnexp.targets import TARGETS
from knnexp.theory import limits, neighbor, two_points
from knnexp.theory.ball import ball
from knnexp.theory.law import Law
from knnexp.theory.limits import majority_chance
from knnexp.theory.prediction import IN_BALL, knn_prediction, samples_needed

# d, n, K, distance, share beyond 0.5, EPE, variance, bias²
ORIGIN = [
    (1, 100, 1, 0.009901, 0.000000, 0.000014, 0.000011, 0.000002),
    (2, 100, 1, 0.099627, 0.000000, 0.015295, 0.006889, 0.008406),
    (3, 100, 1, 0.238166, 0.001149, 0.171437, 0.035578, 0.135858),
    (4, 100, 1, 0.384023, 0.142776, 0.475078, 0.038532, 0.436546),
    (5, 100, 1, 0.523809, 0.597281, 0.739196, 0.020087, 0.719109),
    (6, 100, 1, 0.654348, 0.881399, 0.890078, 0.007099, 0.882979),
    (7, 100, 1, 0.775599, 0.971570, 0.958306, 0.002022, 0.956284),
    (8, 100, 1, 0.888418, 0.993826, 0.985215, 0.000511, 0.984704),
    (9, 100, 1, 0.993880, 0.998743, 0.994980, 0.000121, 0.994859),
    (10, 100, 1, 1.093046, 0.999757, 0.998343, 0.000028, 0.998315),
    (1, 1000, 1, 0.000999, 0.000000, 0.000000, 0.000000, 0.000000),
    (2, 1000, 1, 0.031611, 0.000000, 0.000201, 0.000099, 0.000101),
    (3, 1000, 1, 0.110767, 0.000000, 0.014781, 0.004238, 0.010543),
    (4, 1000, 1, 0.216255, 0.000000, 0.119379, 0.018445, 0.100934),
    (5, 1000, 1, 0.330857, 0.005778, 0.352699, 0.025965, 0.326735),
    (6, 1000, 1, 0.446192, 0.282961, 0.615101, 0.018681, 0.596420),
    (7, 1000, 1, 0.558596, 0.749448, 0.808033, 0.008746, 0.799288),
    (8, 1000, 1, 0.666627, 0.939946, 0.916065, 0.003088, 0.912977),
    (9, 1000, 1, 0.769862, 0.987496, 0.966637, 0.000906, 0.965730),
    (10, 1000, 1, 0.868340, 0.997571, 0.987617, 0.000236, 0.987381),
    (1, 100, 5, 0.049505, 0.000000, 0.000215, 0.000101, 0.000114),
    (2, 100, 5, 0.245176, 0.000005, 0.068948, 0.009469, 0.059480),
    (3, 100, 5, 0.445948, 0.209266, 0.391488, 0.014589, 0.376899),
    (4, 100, 5, 0.621599, 0.955324, 0.722042, 0.006618, 0.715424),
    (5, 100, 5, 0.774399, 0.999820, 0.896171, 0.001894, 0.894277),
    (6, 100, 5, 0.909347, 1.000000, 0.964759, 0.000456, 0.964303),
    (7, 100, 5, 1.030630, 1.000000, 0.988547, 0.000104, 0.988443),
    (8, 100, 5, 1.141722, 1.000000, 0.996350, 0.000023, 0.996327),
    (9, 100, 5, 1.245114, 1.000000, 0.998847, 0.000005, 0.998842),
    (10, 100, 5, 1.342324, 1.000000, 0.999637, 0.000001, 0.999636),
]
# d, n, K, edge
EDGES = [
    (2, 1000, 10, 0.098721),
    (10, 1000, 10, 0.628053),
    (30, 1000, 10, 0.856279),
    (100, 1000, 10, 0.954507),
    (2, 10000, 10, 0.031229),
    (10, 10000, 10, 0.498905),
    (30, 10000, 10, 0.793028),
    (100, 10000, 10, 0.932784),
]
# K, constant with eta = 0.8, ramp
LIMITS = [
    (1, 0.320000, 0.333333),
    (2, 0.320000, 0.333333),
    (3, 0.262400, 0.300000),
    (4, 0.262400, 0.300000),
    (5, 0.234752, 0.285714),
    (15, 0.202544, 0.264706),
    (101, 0.200000, 0.252427),
]
PAIRS = [
    (1, 0.333333),
    (2, 0.521405),
    (3, 0.661707),
    (10, 1.267474),
    (100, 4.075309),
    (1000, 12.907684),
    (10000, 40.824115),
]


@pytest.mark.parametrize("row", ORIGIN)
def test_neighbor_of_the_origin(row):
    exact = knn_prediction("bump", *row[:3])
    computed = [
        neighbor.neighbor_distance(*row[:3]).mean,
        neighbor.share_beyond(0.5, *row[:3]),
        exact.squared_error.mean,
        exact.law.variance,
        exact.bias**2,
    ]
    assert computed == pytest.approx(row[3:], abs=1e-5)


@pytest.mark.parametrize(("d", "n", "k", "edge"), EDGES)
def test_cube_edge(d, n, k, edge):
    assert neighbor.cube_edge(d, n, k).mean == pytest.approx(edge, abs=1e-6)


@pytest.mark.parametrize(("n", "k"), [(1, 1), (7, 7), (10**9, 1), (10**7, 10**7), (10**8, 10**6)])
@pytest.mark.parametrize("d", [1, 3, 1000])
def test_cube_edge_at_the_ends_of_the_grid(d, n, k):
    closed_form = special.poch(k, 1 / d) / special.poch(n + 1, 1 / d)
    assert neighbor.cube_edge(d, n, k).mean == pytest.approx(closed_form, rel=1e-8)


@pytest.mark.parametrize(("k", "constant", "ramp"), LIMITS)
def test_limit_error(k, constant, ramp):
    eta, weights = limits.eta_nodes("ramp")
    assert limits.limit_error(np.array([0.8]), k)[0] == pytest.approx(constant, abs=1e-6)
    assert weights @ limits.limit_error(eta, k) == pytest.approx(ramp, abs=1e-6)


@pytest.mark.parametrize("k", [1, 7, 255, 257, 10_001, 999_999])
def test_limit_on_the_ramp_has_a_closed_form(k):
    eta, weights = limits.eta_nodes("ramp")
    assert weights @ limits.limit_error(eta, k) == pytest.approx((k + 3) / (4 * (k + 2)), abs=1e-11)


@pytest.mark.parametrize("k", [1, 3, 51, 255, 257])
def test_majority_chance_is_a_binomial_tail(k):
    p = np.linspace(0, 0.5, 41)
    assert majority_chance(p, k) == pytest.approx(stats.binom.sf(k // 2, k, p), abs=1e-14)


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        ("waves", {}),
        ("manifold", {}),
        ("gaussians", {"separation": 0.5}),
        ("gaussians", {"separation": 4}),
    ],
)
def test_law_of_eta_is_that_of_the_samples(problem, options):
    _, sampled = PROBLEMS[problem].given(options).sample(np.random.default_rng(0), 400_000, 3)
    eta, weights = limits.eta_nodes(problem, **options)
    for k in (1, 15):
        errors = limits.limit_error(sampled, k)
        assert abs(errors.mean() - weights @ limits.limit_error(eta, k)) < 4 * stats.sem(errors)


def test_bayes_error_of_gaussians_is_a_normal_tail():
    eta, weights = limits.eta_nodes("gaussians", separation=3.0)
    assert weights @ limits.bayes_error(eta) == pytest.approx(stats.norm.sf(1.5), abs=1e-12)


@pytest.mark.parametrize(("n", "error"), [(1, 0.5), (2, 0.425), (10, 0.343531), (100, 0.333477)])
def test_ramp_in_one_dimension(n, error):
    assert limits.ramp_one_dimension(n) == pytest.approx(error, abs=1e-6)


@pytest.mark.parametrize(("d", "distance"), PAIRS)
def test_pair_distance(d, distance):
    assert two_points.PAIR_LAWS["euclidean"](d).mean == pytest.approx(distance, abs=1e-6)


@pytest.mark.parametrize("d", [1, 2, 10, 300])
@pytest.mark.parametrize(
    ("metric", "order"), [("euclidean", 2), ("manhattan", 1), ("chebyshev", np.inf)]
)
def test_pair_law_fits_a_sample(d, metric, order):
    x, y = np.random.default_rng(d).random((2, 20_000, d))
    distances, law = np.linalg.norm(x - y, order, axis=1), two_points.PAIR_LAWS[metric](d)
    assert abs(distances.mean() - law.mean) < 4 * stats.sem(distances)
    assert distances.var() == pytest.approx(law.variance, rel=0.05)
    assert stats.kurtosis(distances, fisher=False) < two_points.LARGEST_KURTOSIS + 0.1
    assert law.low <= distances.min() and distances.max() <= law.high


def test_disc_that_leaves_the_square():
    r = np.linspace(1.001, 1.414, 60)
    share = np.sqrt(r**2 - 1) + r**2 * (np.pi / 4 - np.arccos(1 / r))
    assert special.expit(ball(2, "euclidean").log_odds(r)) == pytest.approx(share, abs=3e-5)


@pytest.mark.parametrize("d", [2, 3, 7, 40, 200])
def test_manhattan_ball_is_irwin_hall_far_into_the_tails(d):
    r = np.linspace(0.03, 0.97, 30) * d
    odds = np.log(stats.irwinhall.cdf(r, d)) - np.log(stats.irwinhall.cdf(d - r, d))
    assert ball(d, "manhattan").log_odds(r) == pytest.approx(odds, rel=1e-4, abs=1e-4)
    assert ball(d, "manhattan").radius(special.log_expit(odds)) == pytest.approx(r, rel=1e-4)


@pytest.mark.parametrize("d", [2, 3, 4, 5, 9, 50, 1000, 100_000])
def test_a_single_point_has_the_moments_of_the_cube(d):
    law = neighbor.neighbor_distance(d, 1, 1)
    assert law.variance + law.mean**2 == pytest.approx(d / 3, rel=2e-5)


@pytest.mark.parametrize("d", [1, 2, 10, 50, 200])
def test_averaging_every_point_gives_the_mean_of_the_target(d):
    one_axis = integrate.quad(lambda x: math.exp(-8 * x * x), 0, 1)[0]
    squared = integrate.quad(lambda x: math.exp(-16 * x * x), 0, 1)[0]
    bump = knn_prediction("bump", d, 5, 5)
    assert 1 + bump.bias == pytest.approx(one_axis**d, rel=1e-4, abs=1e-15)
    variance = (squared**d - one_axis ** (2 * d)) / 5
    assert bump.law.variance == pytest.approx(variance, rel=1e-3, abs=0)
    cubic = knn_prediction("cubic", d, 5, 5)
    assert (cubic.bias, cubic.law.variance) == pytest.approx((0.5, (16 / 7 - 1) / 5))


@pytest.mark.parametrize("target", IN_BALL)
@pytest.mark.parametrize(("d", "n", "k"), [(1, 9, 1), (2, 4, 3), (5, 20, 2)])
def test_prediction_against_brute_force(target, d, n, k):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (60_000, n, d))
    nearest = np.take_along_axis(x, np.argsort((x**2).sum(axis=2))[:, :k, None], axis=1)
    y = TARGETS[target].f(nearest.reshape(-1, d)).reshape(-1, k)
    exact = knn_prediction(target, d, n, k)
    error = y.mean(axis=1) - TARGETS[target].f(np.zeros((1, d)))
    samples = error, error**2, (error - exact.bias) ** 2
    laws = exact.law, exact.squared_error, exact.squared_deviation
    for sample, law in zip(samples, laws, strict=True):
        for seen, moment in ((sample, law.mean), ((sample - law.mean) ** 2, law.variance)):
            assert abs(seen.mean() - moment) < 4.5 * stats.sem(seen)


@pytest.mark.parametrize("d", [2, 6, 30])
def test_samples_needed_sits_on_the_threshold(d):
    n = samples_needed(0.1, d)
    assert knn_prediction("bump", d, n, 1).squared_error.mean == pytest.approx(0.1, rel=1e-6)


@pytest.mark.parametrize("p", [1e-4, 0.3])
@pytest.mark.parametrize("count", [1, 10, 1000])
def test_chance_of_gap_bounds_the_binomial_tails(p, count):
    hits = np.arange(count + 1)
    gaps, chances = np.abs(hits / count - p), stats.binom.pmf(hits, count, p)
    for gap in gaps[:50]:
        bound = Law.share(p).chance_of_gap(gap * (1 - 1e-12), count)
        assert chances[gaps >= gap].sum() <= bound * (1 + 1e-9)


def test_seven_standard_errors_are_not_chance():
    assert Law(0, 1, -8, 8).chance_of_gap(0.07, 10_000) < 1e-8
