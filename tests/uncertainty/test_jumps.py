"""The intervals of `epe` allow for a jump that no test point met, and for nothing else."""

import numpy as np
import pandas as pd
import pytest

from knnexp import run_study
from knnexp.distributions import CENTERED_CUBE
from knnexp.samplers.jumps import Jumps
from knnexp.simulations.registry import parse_study
from knnexp.study.batch import Batch, Place
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate
from knnexp.uncertainty import decomposition

pytestmark = pytest.mark.filterwarnings("error")
ORIGIN = {"simulation": "epe", "d": 2, "trials": 100}
RANDOM = ORIGIN | {"query": "random", "n": 1e14, "trials": 8, "test_points": 100}


def half(x):
    return x[:, 0] > 0


def by_seed(settings, seeds):
    study = parse_study(settings | {"seed": range(seeds)})
    return tabulate(study, simulate(Job(study), 1))[0]


def holds(rows, name, truth):
    return (rows[f"{name}_low"] <= truth) & (truth <= rows[f"{name}_high"])


@pytest.fixture
def unaware(monkeypatch):
    def run(settings):
        with monkeypatch.context() as patch:
            patch.setattr(decomposition, "with_unmet", lambda parts, *_: parts)
            return run_study(settings)

    return run


# Each with its squared height times the length of its boundary.
JUMPING = {
    "straight": (half, 2),
    "diagonal": (lambda x: x[:, 0] > x[:, 1], 8**0.5),
    "on a sine": (lambda x: np.sin(3 * x[:, 0]) + 0.2 * (x[:, 1] > 0.3), 0.08),
    "against the slope": (lambda x: np.sin(3 * x[:, 0]) - 0.003 * (x[:, 0] > 0.3), 1.8e-5),
    "small disc": (lambda x: np.hypot(*(x - 0.3).T) < 0.03, 0.06 * np.pi),
    "near a face": (lambda x: x[:, 0] > 0.9995, 2),
    "stairs": (lambda x: np.floor(200 * x[:, 0]), 798),
    "steeper than the neighbours": (lambda x: np.tanh(1e12 * x[:, 0]), 8),
}


@pytest.mark.parametrize(("target", "extent"), JUMPING.values(), ids=JUMPING)
def test_an_unmet_jump_is_allowed_for_and_no_more(target, extent):
    row, exact = run_study(RANDOM, target=target).iloc[0], extent / (2 * np.pi * 1e7)
    assert row.epe < exact / 10
    assert exact < row.epe_high < 8 * exact and exact / 2 < row.variance_high


@pytest.mark.parametrize("noise", [0, 0.1])
def test_each_part_covers_for_any_k(noise):
    table = run_study(RANDOM, target=half, K=[1, 25], noise=noise)
    # By quadrature, for no noise. `benchmarks/intervals.py` has the formula.
    variance, bias2 = np.array([0.225, 0.036]) * 1e-7, np.array([0.093, 0.387]) * 1e-7
    variance += noise**2 / table.K
    assert holds(table, "variance", variance).all() and holds(table, "bias2", bias2).all()
    assert holds(table, "epe", variance + bias2 + noise**2).all()
    assert (table.bias_low < -1e-8).all() and (table.bias_high > 1e-8).all()
    assert table.variance_high[1] - variance[1] < 1e-7


@pytest.mark.parametrize(("sampling", "n", "points"), [("local", 1e6, 100), ("full", 3000, 10)])
def test_a_jump_that_is_seldom_met_is_covered(sampling, n, points):
    settings = {"target": half, "sampling": sampling, "n": n, "test_points": points}
    cells = by_seed(RANDOM | settings, 30)
    assert (cells.epe == 0).mean() > 0.3
    assert holds(cells, "epe", 1 / (np.pi * n**0.5)).mean() >= 0.9


def test_a_line_is_covered():
    row = run_study(RANDOM, target=half, d=1, n=1e9).iloc[0]
    assert row.epe == 0 and 1 / 2e9 < row.epe_high < 4 / 2e9


def test_a_difference_allows_for_it_but_not_that_of_the_baseline():
    estimators = {"even": "knn", "weighted": {"use": "knn", "weights": "distance"}}
    settings = {"estimator": estimators, "compare_to": "even", "sampling": "local", "K": 5}
    table = run_study(RANDOM | settings, target=half)
    even, weighted = (row for _, row in table.iterrows())
    assert even.epe_diff_low == even.epe_diff_high == weighted.epe_diff == 0
    assert weighted.epe_diff_low < -2.6e-8 < 2.6e-8 < weighted.epe_diff_high < 1e-6
    assert "unmet" not in table


def test_a_jump_near_the_origin_counts_while_a_neighbor_may_reach_it():
    table = run_study(ORIGIN, target=lambda x: x[:, 0] > 0.003, n=[7e5, 1e9])
    near, far = (row for _, row in table.iterrows())
    assert near.epe == 0
    for name in ("epe", "variance", "bias"):  # The neighbour is beyond it 1 time in 1,200.
        assert 1 / 1200 < near[f"{name}_high"] < 0.05 and far[f"{name}_high"] < 1e-14
    assert near.bias2_high > 1200**-2


def test_the_variance_of_an_error_with_two_values_is_covered():
    settings = {"target": lambda x: x[:, 0] > 0.003, "n": 1e4, "sampling": "local"}
    assert holds(by_seed(ORIGIN | settings, 60), "variance", 0.353 * 0.647).mean() > 0.93


SMOOTH = {
    "steep": lambda x: np.tanh(50 * x[:, 0]),
    "waves": lambda x: np.sin(20 * x[:, 0]) * x[:, 1],
    "float32": lambda x: np.sin(3 * x[:, 0].astype(np.float32)),
    "kinks": lambda x: abs(x[:, 0]) + np.maximum(x[:, 1], 0.3),
    "flat": lambda x: 0 * x[:, 0],
}


@pytest.mark.parametrize("settings", [RANDOM, ORIGIN], ids=["random", "origin"])
@pytest.mark.parametrize("target", SMOOTH.values(), ids=SMOOTH)
def test_a_function_without_jumps_keeps_its_intervals(target, settings, unaware):
    settings = settings | {"target": target, "n": [100, 1e6, 1e12], "K": [1, 9]}
    table, plain = run_study(settings), unaware(settings)
    for name in ("epe", "variance", "bias2", "bias"):
        own, other = (x[f"{name}_high"] - x[f"{name}_low"] for x in (table, plain))
        assert (own <= 1.2 * other).all(), name


def test_only_the_intervals_change(unaware):
    settings = RANDOM | {"target": half, "n": [100, 1e6]}
    table, plain = run_study(settings), unaware(settings)
    changed = [name for name in table if not table[name].equals(plain[name])]
    assert changed and all(name.endswith(("_low", "_high")) for name in changed)


@pytest.mark.parametrize("settings", [RANDOM, ORIGIN], ids=["random", "origin"])
def test_a_cell_does_not_depend_on_the_others(settings):
    settings = settings | {"target": lambda x: x[:, 0] > 0.003, "n": 1e6, "K": 3}
    grid = run_study(settings, d=[1, 2], n=[50, 1e6, 1e20], K=[1, 3, 40])
    own = grid.query("d == 2 and n == 1e6 and K == 3").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, run_study(settings, threads=1), False, check_exact=True)


def test_a_pole_that_the_search_runs_into_fails_no_study():
    def pole(x):
        return np.log(abs(x[:, 0].astype(np.float32) - np.float32(0.3)))

    assert run_study(RANDOM, target=pole, n=100).epe_high[0] < 10


@pytest.mark.parametrize("d", [1, 3, 20])
def test_the_rate_of_crossing_is_unbiased(d):
    searches = (
        Jumps(lambda x: 3.0 * half(x), CENTERED_CUBE, Batch(Place({}), {"d": d, "seed": s}, 0, 2))
        for s in range(10)
    )
    found = np.mean([one.over_cube(1, np.array([1]), False)[:, 0] for one in searches], axis=0)
    assert found == pytest.approx([3, 3, 9], rel=0.15)
