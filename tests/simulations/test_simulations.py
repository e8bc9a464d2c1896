"""The simulations against scikit-learn and brute force, and the statistical rules."""

import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, pdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from knnexp import run_study
from knnexp.distributions import roll_up, uniform_cube
from knnexp.problems import PROBLEMS
from knnexp.search import paired_distances
from knnexp.simulations.registry import parse_study
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate
from knnexp.targets import cubic
from knnexp.uncertainty.moments import Moments

GRID = {"d": [3, 9], "n": [20, 300, 1500], "K": [1, 4, 15], "seed": [0, 5]}
ERROR = GRID | {"simulation": "knn_error", "trials": 2, "test_points": 120, "train_error": True}
LOCAL, WEIGHTED = {"sampling": "local"}, {"use": "knn", "weights": "distance"}
BY_RANK = {"use": "knn", "weights": lambda r: 0 * r + np.arange(r.shape[1], 0, -1)}


def two_clusters(rng, n, d):
    centres = rng.choice([-1, 1], (n, 1))
    return centres + rng.normal(size=(n, d))


STUDIES = [
    ERROR | {"problem": "gaussians"},
    ERROR | {"problem": "manifold", "labels": "sampled", "metric": "manhattan"},
    ERROR | {"problem": "ramp", "K": [1, 4, 15, 301]},
    GRID | {"simulation": "nn_distance", "query": "random", "trials": 40},
    GRID | {"simulation": "epe", "target": "cubic", "noise": 0.5, "trials": 40},
    GRID | {"simulation": "epe", "estimator": "least_squares", "K": 1, "noise": 1, "trials": 40},
    GRID | {"simulation": "cube_edge", "trials": 40},
    ERROR | LOCAL | {"problem": "gaussians", "labels": "sampled", "train_error": False},
    ERROR | LOCAL | {"problem": "waves", "estimator": WEIGHTED, "train_error": False},
    ERROR | {"problem": "ramp", "n": [20, 2e4, 1e9], "K": [1, 4, 301], "train_error": False},
    GRID | LOCAL | {"simulation": "epe", "query": "random", "trials": 5, "test_points": 30},
    GRID | LOCAL | {"simulation": "cube_edge", "trials": 300, "K": [1, 15, 1200]},
    ERROR
    | LOCAL
    | {
        "problem": "ramp",
        "n": [2e4, 1e15],
        "K": [3, 300, 301, 999],
        "train_error": False,
        "test_points": 10,
    },
    ERROR | {"eta": lambda x: x[:, 0] > 0.2, "distribution": "ball", "estimator": BY_RANK},
    GRID | {"simulation": "epe", "distribution": two_clusters, "trials": 40},
    {"simulation": "pair_distance", "d": [3, 9], "seed": [0, 5], "trials": 70_000},
]


def cells_and_table(settings, threads=None):
    study = parse_study(settings)
    return tabulate(study, simulate(Job(study), threads))


@pytest.mark.parametrize("settings", STUDIES)
def test_a_cell_depends_on_nothing_but_its_own_coordinates(settings):
    whole, _ = cells_and_table(settings, threads=2)
    axes = [*parse_study(settings).model.axes(), "seed"]
    for row in (0, len(whole) // 2, len(whole) - 1):
        alone = {axis: int(whole[axis][row]) for axis in axes}
        cell, _ = cells_and_table(settings | alone, threads=1)
        expected = whole[row : row + 1].reset_index(drop=True)
        pd.testing.assert_frame_equal(cell, expected, check_exact=True)
    assert (
        not whole[whole.seed == 0]
        .drop(columns="seed")
        .reset_index(drop=True)
        .equals(whole[whole.seed == 5].drop(columns="seed").reset_index(drop=True))
    )


@pytest.mark.parametrize("settings", STUDIES)
def test_one_training_set_has_no_standard_error(settings):
    _, table = cells_and_table(settings | {"seed": 0, "trials": 1})
    errors = table.filter(regex="_se$")
    assert errors.shape[1] > 0 and errors.isna().all().all()


def test_the_standard_error_comes_from_training_sets():
    cells, table = cells_and_table(
        STUDIES[2] | {"d": 3, "n": 300, "K": 4, "seed": "0..9", "trials": 1}
    )
    assert table.error_se[0] == pytest.approx(stats.sem(cells.error))


@pytest.mark.parametrize("seed", range(5))
def test_pooled_moments_are_those_of_all_the_values(seed):
    rng = np.random.default_rng(seed)
    groups = [1e6 + rng.exponential(size=rng.integers(1, 30)) + rng.normal() for _ in range(6)]
    pooled = Moments(*np.stack([Moments.of(group) for group in groups], axis=-1)).pooled()
    values = np.concatenate(groups)
    central = [len(values) * stats.moment(values / pooled.unit, order) for order in (2, 3, 4)]
    assert list(pooled[:5]) == pytest.approx([len(values), values.mean(), *central], rel=1e-7)


def test_moments_of_a_share():
    assert np.allclose(Moments.of_share(np.array(3), 10), Moments.of(np.arange(10) < 3))


@pytest.mark.parametrize("noise", [0, 0.7])
def test_epe_is_the_sum_of_its_parts(noise):
    table = run_study(GRID, simulation="epe", noise=noise, trials=3)
    assert np.allclose(table.epe, noise**2 + table.variance + table.bias2, rtol=0, atol=1e-10)


def test_standard_errors_of_variance_and_bias_match_their_scatter():
    cells, _ = cells_and_table(
        {"simulation": "epe", "d": 3, "n": 50, "seed": "0..149", "trials": 200}
    )
    for quantity in ("epe", "variance", "bias2"):
        assert cells[f"{quantity}_se"].mean() == pytest.approx(cells[quantity].std(), rel=0.2)


@pytest.mark.parametrize(
    ("problem", "metric", "labels"),
    [
        ("ramp", "euclidean", "integrated"),
        ("ramp", "euclidean", "sampled"),
        ("waves", "manhattan", "sampled"),
        ("gaussians", "chebyshev", "integrated"),
        ("manifold", "euclidean", "integrated"),
    ],
)
@pytest.mark.slow
def test_errors_against_scikit_learn_with_sampled_labels(problem, metric, labels):
    settings = {"simulation": "knn_error", "problem": problem, "metric": metric, "labels": labels}
    settings |= {"d": 4, "n": 60, "K": 5, "trials": 100, "test_points": 200, "train_error": True}
    ours = run_study(settings).iloc[0]
    draw, rng, errors = (
        PROBLEMS[problem].given({"separation": 4}).sample,
        np.random.default_rng(3),
        [],
    )
    for _ in range(100):
        x, eta = draw(rng, 260, 4)
        y = rng.random(260) < eta
        wrong = KNeighborsClassifier(5, metric=metric).fit(x[:60], y[:60]).predict(x) != y
        errors.append((wrong[60:].mean(), wrong[:60].mean()))
    for name, theirs in zip(("error", "train_error"), np.transpose(errors), strict=True):
        assert abs(ours[name] - theirs.mean()) < 4 * np.hypot(ours[f"{name}_se"], stats.sem(theirs))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_regression_against_scikit_learn(metric):
    ours = run_study(simulation="epe", target="cubic", metric=metric, d=6, n=30, K=3, trials=4000)
    sets = np.random.default_rng(0).uniform(-1, 1, (400, 30, 6))
    model, origin = KNeighborsRegressor(3, metric=metric), np.zeros((1, 6))
    errors = [(model.fit(x, cubic(x)).predict(origin)[0] - 0.5) ** 2 for x in sets]
    assert abs(ours.epe[0] - np.mean(errors)) < 4 * np.hypot(ours.epe_se[0], stats.sem(errors))


def test_least_squares():
    settings = {"simulation": "epe", "estimator": "least_squares", "d": 4, "n": 400, "trials": 2000}
    assert run_study(settings, target="linear").epe[0] < 1e-25
    noisy = run_study(settings, target="linear", noise=1).iloc[0]
    # The intercept's variance is 1/n, and a little more because the points' mean is not 0.
    assert abs(noisy.variance - 1.01 / 400) < 4 * noisy.variance_se
    # The best plane through the cubic is at its mean, 1, where the truth is 1/2.
    assert run_study(settings, target="cubic").bias2[0] == pytest.approx(0.25, abs=0.005)


def test_a_random_query_on_a_line():
    row = run_study(simulation="nn_distance", query="random", d=1, n=5, trials=20_000).iloc[0]
    assert abs(row.distance - (5 + 3) / ((5 + 1) * (5 + 2))) < 4 * row.distance_se


def test_histogram_of_pair_distances():
    row = run_study(simulation="pair_distance", d=1, trials=100_000).iloc[0]
    edges = row.bins_from + row.bin_width * np.arange(41)
    assert row.filter(regex=r"bin_\d").to_numpy() == pytest.approx(
        -np.diff((1 - edges) ** 2), abs=0.003
    )


@pytest.mark.parametrize("low", [0, -1])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_points_are_uniform_and_their_coordinates_independent(low, d):
    x = uniform_cube(np.random.default_rng(d), (50_000, d), low)
    assert stats.kstest(x.ravel(), stats.uniform(low, 1 - low).cdf).pvalue > 1e-3
    assert stats.chisquare(np.histogramdd(x, 6, [(low, 1)] * d)[0].ravel()).pvalue > 1e-3


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("shape", [(1, 1), (13, 2), (16, 19)])
def test_paired_distances_are_the_diagonal_of_a_distance_matrix(shape, metric):
    a, b = np.random.default_rng(0).normal(size=(2, *shape))
    expected = cdist(a, b, metric.replace("manhattan", "cityblock")).diagonal()
    assert np.array_equal(paired_distances(a, b, metric), expected)


@pytest.mark.parametrize("d", [3, 4, 50])
def test_the_sheet_is_placed_without_stretching(d):
    x, _ = PROBLEMS["manifold"].sample(np.random.default_rng(0), 40, d)
    sheet = uniform_cube(np.random.default_rng(0), (40, 2))
    assert pdist(x) == pytest.approx(pdist(roll_up(sheet)))
    step = 1e-6 * np.array([0.6, 0.8])
    assert np.linalg.norm(roll_up(sheet + step) - roll_up(sheet), axis=1) == pytest.approx(1e-6)


@pytest.mark.parametrize("work", [{"sampling": "full"}, {"sampling": "local", "K": 1e7}])
def test_after_ctrl_c_the_work_stops(work):
    main = threading.main_thread().ident
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    calls = []

    def target(x):
        calls.append(len(x))
        if len(calls) == 50:
            signal.pthread_kill(main, signal.SIGINT)
        return x[:, 0]

    with pytest.raises(KeyboardInterrupt):
        run_study(work, simulation="epe", target=target, d=2, n=1e8, trials=4, threads=2)
    signal.signal(signal.SIGINT, previous)
    at_interrupt = len(calls)
    time.sleep(0.5)
    assert len(calls) <= at_interrupt + 4
