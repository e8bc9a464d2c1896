"""The excess is measured, without bias and to a few per cent, and a bug in that fails the run."""

import numpy as np
import pytest
import yaml
from conftest import ROOT
from scipy import stats

from knnexp import KnnexpError, run_study
from knnexp.problems import PROBLEMS, waves_eta
from knnexp.samplers import classification, pool
from knnexp.samplers.local import nearby
from knnexp.search.fast import engine
from knnexp.theory import limits

ERROR = {"simulation": "knn_error", "d": 2}
LECTURES = yaml.safe_load((ROOT / "config/config.yaml").read_bytes())["studies"]


@pytest.mark.parametrize("focus", [None, pool.Focus(10**4, 0.01)])
@pytest.mark.parametrize("classes", [2, 4])
def test_a_weighted_sum_over_the_test_points_is_unbiased(classes, focus):
    rng = np.random.default_rng(classes)
    eta = rng.dirichlet(np.ones(classes), 300).round(1)  # With many ties.
    weights, values = rng.exponential(size=(2, 300))
    own = pool.Pool.of(eta[:, 0] if classes == 2 else eta, weights)
    sums = [
        (values[rows] * w).sum() for rows, w in (own.choose(rng, 7, focus) for _ in range(9000))
    ]
    assert abs(np.mean(sums) - (values * weights).mean()) < 4 * stats.sem(sums) < 0.1


def test_a_tiny_excess_is_precise_and_ignores_the_theory(monkeypatch):
    study = ERROR | {"problem": "ramp", "n": 1e30, "K": 100_001, "test_points": 20}
    row = run_study(study).iloc[0]
    exact = 1 / (4 * 100_003)
    assert abs(row.excess - exact) < 4 * row.excess_se < 0.2 * exact
    assert row.error == pytest.approx(row.bayes_error + row.excess, abs=1e-11)

    monkeypatch.setitem(limits.ETA_NODES, "ramp", lambda: (np.array([0.8]), np.ones(1)))
    for cached in (limits.limit_law, limits.eta_nodes):
        monkeypatch.setattr(limits, cached.__name__, cached.__wrapped__)
    with pytest.raises(KnnexpError, match=r"bayes_error is 0\.25, exactly 0\.2\b"):
        run_study(study)


def test_the_excess_on_waves_agrees_with_a_quadrature():
    study = ERROR | {"problem": "waves", "n": [1e4, 1e5], "K": "n^(2/3)", "sampling": "local"}
    table = run_study(study, test_points=300)
    assert (abs(table.excess - [0.003581, 0.00074213]) < 4 * table.excess_se).all()
    assert (table.excess_se < 0.1 * table.excess).all()


@pytest.mark.parametrize("sampling", ["full", "local"])
def test_an_own_eta_gives_the_numbers_of_the_same_problem_built_in(sampling):
    study = ERROR | {"n": 2000, "K": [1, 101], "sampling": sampling, "test_points": 200}
    built_in, own = run_study(study, problem="waves"), run_study(study, eta=waves_eta)
    assert own[["error", "error_se", "excess"]].equals(built_in[["error", "error_se", "excess"]])
    assert own.excess_high.to_numpy() == pytest.approx(built_in.excess_high, rel=1e-4)


def test_a_problem_that_draws_x_and_eta_together_is_precise_too():
    study = ERROR | {"n": 1e5, "K": 51}
    built_in = run_study(study, problem="waves").iloc[0]
    own = run_study(study, problem=lambda *given: PROBLEMS["waves"].sample(*given)).iloc[0]
    assert abs(own.error - built_in.error) < 4 * own.error_se < 1e-3
    assert own.excess_low < built_in.excess < own.excess_high < own.excess_low * 1.05


def step(x):
    return np.where(x[:, 0] > 0.1, 1.0, 0.001)


def with_points(eta):
    return lambda rng, n, d: (x := rng.uniform(-1, 1, (n, d)), eta(x))


@pytest.mark.parametrize("keys", [{"eta": step}, {"problem": with_points(step)}])
def test_the_interval_allows_for_a_jump_that_no_test_point_met(keys):
    """On a line, 1-NN errs on a share 1/(2n) of the points beside the jump."""
    row = run_study(ERROR | keys, d=1, n=1e5, test_points=100).iloc[0]
    without_jump = 0.55 * 0.001 * 0.998
    assert row.excess_high - row.excess > 0.5e-5 and row.excess_high > without_jump + 0.5e-5


def test_that_allowance_shrinks_with_n():
    row = run_study(ERROR, eta=lambda x: x[:, 0] > 0, n=1e14, test_points=100).iloc[0]
    assert row.excess == 0 and 1 < row.excess_high * np.pi * 1e7 < 10


def test_the_excess_of_a_regression_keeps_its_digits_beside_the_noise():
    study = {"simulation": "epe", "target": "linear", "d": 1, "n": 1e20, "K": 10_000, "trials": 4}
    row = run_study(study, noise=1e6).iloc[0]
    assert row.excess == pytest.approx(1e8) and row.epe == pytest.approx(1e12 + 1e8)


def weights_off_by_a_twentieth(monkeypatch):
    choose = pool.Pool.choose

    def heavier(*given):
        rows, weights = choose(*given)
        return rows, 1.05 * weights

    monkeypatch.setattr(pool.Pool, "choose", heavier)


def unweighted(monkeypatch):
    choose = pool.Pool.choose

    def evenly(self, rng, count, focus=None):
        rows, _ = choose(self, rng, count, focus)
        return rows, self.weights[rows] / count

    monkeypatch.setattr(pool.Pool, "choose", evenly)


def too_few_nearby(monkeypatch):
    binomial = nearby.binomial
    monkeypatch.setattr(nearby, "binomial", lambda rng, n, chance: binomial(rng, n, chance / 10))


def a_quarter_of_the_rows(monkeypatch):
    """The plain search that would catch it is switched off."""
    search = engine.search_block

    def skipping(block, *others):
        return search(block[: len(block) // 4], *others)

    monkeypatch.setattr(engine, "search_block", skipping)
    monkeypatch.setattr(classification.Batch, "points_to_redo", lambda *_: 0)


@pytest.mark.parametrize(
    ("plant", "cells"),
    [
        (weights_off_by_a_twentieth, {"d": 2, "n": 1e7, "K": 9}),
        (unweighted, {"d": 2, "n": 1e7, "K": 9}),
        (too_few_nearby, {"d": 16, "n": 1e7, "K": 1}),
        (a_quarter_of_the_rows, {"d": 16, "n": 1e4, "K": 1}),
    ],
)
@pytest.mark.slow
def test_a_planted_bug_fails_the_default_runs_check_on_gaussians(plant, cells, monkeypatch):
    study = LECTURES["gaussians_any_n"] | cells
    plant(monkeypatch)
    with pytest.raises(KnnexpError, match=r"excess is .*, exactly"):
        run_study(study)
