"""The check against theory fires on planted bugs, and not on honest runs."""

import numpy as np
import pytest

import knnexp.search
from knnexp import KnnexpError, run_study
from knnexp.simulations import majority, nn_distance
from knnexp.simulations.runner import simulate
from knnexp.studies.parsing import parse_study
from knnexp.tables.checking import check_rows
from knnexp.tables.expectations import independent_test_points
from knnexp.tables.pooling import tabulate


@pytest.mark.parametrize("simulation", ["nn_distance", "epe", "cube_edge"])
def test_the_wrong_neighbor_is_caught(simulation, monkeypatch):
    search = knnexp.search.nearest_in_each

    def skip_the_nearest(points, queries, k, metric):
        return tuple(found[:, 1:] for found in search(points, queries, k + 1, metric))

    settings = {"simulation": simulation, "d": 3, "n": 100, "trials": 500}
    run_study(settings)
    monkeypatch.setattr(knnexp.search, "nearest_in_each", skip_the_nearest)
    with pytest.raises(KnnexpError, match="d=3, n=100, K=1"):
        run_study(settings)


@pytest.mark.parametrize("d", [1, 5, 50])
def test_the_wrong_cube_is_caught(d, monkeypatch):
    monkeypatch.setattr(nn_distance, "centered_cube", lambda rng, shape: rng.random(shape) - 0.5)
    with pytest.raises(KnnexpError, match=f"d={d}, n=100, K=1: distance"):
        run_study(simulation="nn_distance", d=d, n=100, trials=1000)


def test_the_wrong_number_of_voters_is_caught(monkeypatch):
    vote = majority.positive_vote_chance
    monkeypatch.setattr(majority, "positive_vote_chance", lambda p, ks: vote(p, ks - 2))
    with pytest.raises(KnnexpError, match="K=3: error"):
        run_study(
            simulation="knn_error",
            problem="constant",
            labels="sampled",
            d=2,
            n=5000,
            K=3,
            trials=16,
        )


@pytest.mark.parametrize("trials", [1, 2, 3, 30])
@pytest.mark.parametrize(
    "settings",
    [
        {"simulation": "epe", "d": [1, 4, 12, 50, 1000], "K": [1, 2]},
        {"simulation": "epe", "target": "cubic", "noise": 1, "d": [1, 50], "K": [1, 2]},
        {"simulation": "nn_distance", "d": [1, 4, 50], "K": [1, 2]},
        {"simulation": "nn_distance", "metric": "manhattan", "radius": 3, "d": [2, 10, 50]},
        {"simulation": "cube_edge", "d": [1, 50], "K": [1, 2, 100]},
        {"simulation": "knn_error", "problem": "ramp", "d": [1, 50], "test_points": 1},
        {
            "simulation": "knn_error",
            "problem": "gaussians",
            "separation": 12,
            "d": 1,
            "test_points": 100,
        },
        {
            "simulation": "knn_error",
            "problem": "constant",
            "labels": "sampled",
            "d": [1, 50],
            "K": [1, 15],
            "test_points": 200,
        },
        {"simulation": "pair_distance", "d": [1, 50]},
    ],
)
def test_honest_runs_are_far_from_failing(settings, trials):
    for seed in range(4):
        sizes = {} if settings["simulation"] == "pair_distance" else {"n": [2, 15, 100]}
        table = run_study(settings | sizes, trials=trials, seed=seed, threads=1)
        # A run fails at about 1e-8.
        assert table.filter(regex="_chance$").min().min() > 1e-4


def test_a_heavy_tail_does_not_inflate_the_gap():
    row = run_study(simulation="epe", d=30, n=100, trials=20).iloc[0]
    assert abs(row.bias - row.bias_exact) > 10 * row.bias_se or row.bias_se == 0
    assert abs(row.bias_gap) < 1


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("d", [1, 2, 4, 100])
def test_a_training_set_is_worth_at_least_the_test_points_that_the_check_counts(d, metric):
    settings = {"simulation": "knn_error", "problem": "constant", "labels": "sampled", "eta": 0.95}
    table = run_study(
        settings, metric=metric, d=d, n=[5, 50, 1000], K=[1, 5], trials=60, test_points=500
    )
    worth = [independent_test_points(d, row.n, row.K, 500) for row in table.itertuples()]
    allowed = table.error_exact * (1 - table.error_exact) / np.array(worth)
    assert (60 * table.error_se**2 < 1.5 * allowed).all()


def test_a_limit_is_not_taken_for_an_exact_value():
    table = run_study(simulation="knn_error", problem="ramp", d=50, n=10, trials=200)
    assert table.error[0] > table.limit_error_exact[0] + 0.1
    assert "error_exact" not in table


def test_more_cells_allow_a_larger_gap():
    study = parse_study({"simulation": "cube_edge", "d": 2, "n": 10})
    row = tabulate(study, simulate(study))[1].iloc[0].to_dict()
    unlucky = row | {"edge_chance": 1e-7}
    assert check_rows([unlucky]).failures
    assert not check_rows([unlucky, *[row] * 99]).failures
