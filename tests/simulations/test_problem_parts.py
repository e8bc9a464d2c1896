"""The keys `distribution`, `eta` and `parameters`, and weights from a function of the user's."""

import re

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from knnexp import KnnexpError, plot, run_study
from knnexp.distributions import DISTRIBUTIONS

ERROR = {"simulation": "knn_error", "d": 3, "n": 60, "K": 5, "trials": 100, "test_points": 200}


def slope(x, steepness=3):
    return expit(steepness * (x[:, 0] - 0.2))


def three(x):
    return softmax(3 * x[:, :3], axis=1)


def sorted_points(rng, n, d, scale=1):
    x = scale * rng.laplace(size=(n, d))
    return x[np.argsort(x[:, 0])]


def in_ball(rng, n, d):
    x = rng.uniform(-1, 1, (20 * n + 99, d))
    return x[np.linalg.norm(x, axis=1) < 1][:n]


PLAIN = {
    "cube": lambda rng, n, d: rng.uniform(-1, 1, (n, d)),
    "unit_cube": lambda rng, n, d: rng.random((n, d)),
    "ball": in_ball,
    "gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    sorted_points: lambda rng, n, d: rng.laplace(size=(n, d)),
}


def by_rank(distances, d):
    return 0 * distances + np.arange(1, distances.shape[1] + 1) ** (d / 7)


def agrees(row, name, values):
    return abs(row[name] - np.mean(values)) < 4 * np.hypot(row[f"{name}_se"], stats.sem(values))


@pytest.mark.parametrize(
    ("distribution", "eta", "sampling", "weights", "k"),
    [
        *((name, slope, "full", "uniform", 5) for name in PLAIN),
        ("gaussian", slope, "local", "uniform", 5),
        ("unit_cube", three, "local", "uniform", 1),
        ("cube", three, "local", by_rank, 5),
        ("cube", slope, "full", by_rank, 2),
    ],
)
def test_the_error_against_scikit_learn(distribution, eta, sampling, weights, k):
    keys = {"distribution": distribution, "eta": eta, "sampling": sampling, "K": [k, 9]}
    row = run_study(ERROR | keys, estimator={"use": "knn", "weights": weights}).iloc[0]
    weigh = weights if weights == "uniform" else lambda distances: weights(distances, 3)
    rng, errors = np.random.default_rng(1), []
    for _ in range(60):
        odds = eta(x := PLAIN[distribution](rng, 460, 3)).reshape(460, -1)
        y = (rng.random((460, 1)) > odds.cumsum(axis=1)).sum(axis=1)
        errors.append(
            1 - KNeighborsClassifier(k, weights=weigh).fit(x[:60], y[:60]).score(x[60:], y[60:])
        )
    assert agrees(row, "error", errors)


@pytest.mark.parametrize("distribution", PLAIN)
def test_the_other_simulations_take_it(distribution):
    x = PLAIN[distribution](np.random.default_rng(2), 21_000, 3).reshape(1000, 21, 3)
    study = {"distribution": distribution, "d": 3, "n": 20, "trials": 1000}
    to_query = np.linalg.norm(x[:, 1:] - x[:, :1], axis=2)
    nearest = x[np.arange(1000), 1 + np.linalg.norm(x[:, 1:], axis=2).argmin(axis=1)]

    row = run_study(study, simulation="nn_distance", query="random").iloc[0]
    assert agrees(row, "distance", to_query.min(axis=1))
    row = run_study(study, simulation="epe", target="linear").iloc[0]
    assert agrees(row, "epe", nearest[:, 0] ** 2)
    assert ("epe_exact" in row) == (distribution in ("cube", "ball"))
    row = run_study(study, simulation="contrast").iloc[0]
    assert agrees(row, "contrast", to_query.max(axis=1) / to_query.min(axis=1) - 1)
    row = run_study(simulation="pair_distance", distribution=distribution, d=3).iloc[0]
    assert agrees(row, "distance", to_query[:, 0])
    middles = row.bins_from + row.bin_width * (np.arange(40) + 0.5)
    assert row.filter(regex=r"bin_\d") @ middles == pytest.approx(row.distance, rel=0.01)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_spread_points_have_the_law_of_drawn_ones(name):
    rng, distribution = np.random.default_rng(0), DISTRIBUTIONS[name]
    drawn, (spread, _) = distribution.draw(rng, 5000, 4), distribution.spread(rng.random((5000, 4)))
    for statistic in (lambda x: x[:, 0], lambda x: np.linalg.norm(x, axis=1)):
        assert stats.ks_2samp(statistic(drawn), statistic(spread)).pvalue > 1e-3


def test_the_median_distance_in_the_ball_is_that_of_the_textbook():
    study = {"simulation": "nn_distance", "distribution": "ball", "d": 10, "n": 500}
    assert run_study(study, radius=0.517792).beyond_exact[0] == pytest.approx(0.5, abs=1e-5)


def test_an_own_target_on_normal_points_at_any_n():
    study = {"simulation": "epe", "distribution": "gaussian", "d": 1, "n": 1e200}
    row = run_study(study, target=lambda x: 1e190 * x[:, 0]).iloc[0]
    assert abs(row.epe - np.pi * 1e-20) < 4 * row.epe_se  # The distance is exponential.


def test_own_weights_in_a_regression():
    estimator = {"use": "knn", "weights": by_rank}
    study = {"simulation": "epe", "target": "linear", "d": 3, "n": 20, "K": [3, 9], "noise": 0.5}
    row = run_study(study, estimator=estimator).iloc[0]
    rng, model = np.random.default_rng(0), KNeighborsRegressor(3, weights=lambda r: by_rank(r, 3))
    sets = rng.uniform(-1, 1, (400, 20, 3))
    misses = [model.fit(x, x[:, 0] + rng.normal(0, 0.5, 20)).predict([[0] * 3])[0] for x in sets]
    assert agrees(row, "excess", np.square(misses))


def test_each_function_gets_the_parameters_that_it_names():
    study = ERROR | {"eta": slope, "distribution": sorted_points, "trials": 2}
    table = run_study(study, parameters={"steepness": ["1e1", 2], "scale": 3})
    assert table.steepness.tolist() == [2, 10] and "scale" not in table
    fixed = {"eta": lambda x: slope(x, 10), "distribution": lambda *given: sorted_points(*given, 3)}
    assert run_study(study | fixed).error[0] == table.error[1]
    assert plot(table, x="steepness").axes[0].get_xlabel() == "Steepness"


def test_a_parameter_may_have_the_name_of_another_problems_key():
    study = ERROR | {"eta": lambda x, separation: slope(x, separation), "trials": 2}
    table = run_study(study, parameters={"separation": [1, 200]})
    assert table.separation.tolist() == [1, 200] and table.bayes_error[1] < 0.01


def drawn_centre(rng, n, d):
    return rng.normal(rng.normal(size=d), size=(n, d))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "'problem' is required, or else 'eta'"),
        ({"distribution": "ball"}, "'problem' is required, or else 'eta'"),
        ({"problem": "ramp", "distribution": "ball"}, "Give 'problem' or 'distribution'"),
        ({"problem": "ramp", "eta": slope}, "Give 'problem' or 'eta'"),
        ({"problem": "constant", "eta": slope}, "needs a number"),
        ({"eta": "odds"}, "a number from 0 to 1, or FILE.py:FUNCTION"),
        ({"eta": 0.5, "distribution": "gausian"}, "Did you mean 'gaussian'?"),
        ({"eta": lambda x: x[:, 0]}, "outside [0, 1]"),
        ({"eta": lambda x: expit(x[:, 0] - x.mean())}, "its own row"),
        ({"eta": slope, "distribution": drawn_centre}, "another distribution in each call"),
        (
            {"eta": slope, "distribution": "ball", "n": 1e10},
            "needed for uniform points of the unit",
        ),
        ({"eta": slope, "parameters": {"steepnes": 1}}, "'steepnes'. Did you mean 'steepness'?"),
        ({"problem": "ramp", "parameters": {"a": 1}}, "no function of yours takes"),
        ({"eta": slope, "parameters": {"error": [1]}}, "name of a key or a column"),
        ({"eta": slope, "parameters": {"n": 1}}, "name of a key or a column"),
        ({"eta": slope, "parameters": [1]}, "expected names with their values"),
        ({"eta": 0.5, "estimator": {"use": "knn", "weights": lambda r: -r}}, "0 or more"),
        ({"eta": 0.5, "estimator": {"use": "knn", "weights": lambda r: r[0]}}, "of shape (5,)"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(KnnexpError, match=re.escape(message)):
        run_study(ERROR | keys)


OWN = """
import numpy as np

def odds(x, steepness):
    return 1 / (1 + np.exp(-steepness * x[:, 0]))

def weights(distances, width):
    return np.exp(-distances / distances[:, -1:] / width)
"""


def test_a_config_with_all_of_them_runs_and_verifies(project):
    (project.folder / "my.py").write_text(OWN)
    study = {
        "simulation": "knn_error",
        "eta": "my.py:odds",
        "parameters": {"steepness": [2, 5], "width": 0.5},
        "estimator": {"soft": {"use": "knn", "weights": "my.py:weights"}, "line": "least_squares"},
        "compare_to": "soft",
        "d": 2,
        "n": [25, 400],
        "K": [5, "sqrt(n)"],
        "test_points": 100,
        "fan_out": ["K"],
    }
    where = {"steepness": 5, "estimator": "soft"}
    figure = {"from": "s", "x": "n", "y": "excess", "series": "K_rule", "where": where}
    best = {"from": "s", "rows": "n", "value": "K", "where": where | {"K": "best"}}
    config = {"studies": {"s": study}, "figures": {"f": figure | {"slopes": True}}}
    project.write_config(config | {"tables": {"best": best}, "formats": "svg"})
    project.run()
    table = project.table("s")
    assert [*table][:7] == ["d", "n", "K_rule", "K", "estimator", "steepness", "trials"]
    assert len(table) == 16 and table.query("n == 25").error.nunique() == 4
    assert project.table("best")["K"].tolist() == [5, 20]
    caption = (project.results / "captions/f.txt").read_text("utf-8")
    assert "width = 0.5" in caption and "for K = sqrt(n)" in caption and " or " not in caption
    assert "Reproduced" in project.knnexp("verify", "results/manifest.json")
