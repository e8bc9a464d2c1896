"""The check against theory fires on planted bugs, and not on honest runs."""

import numpy as np
import pytest

from knnexp import KnnexpError, run_study
from knnexp.estimation import majority, voting
from knnexp.estimation.odds import TwoClasses
from knnexp.grid.checking import check_rows
from knnexp.grid.pooling import tabulate
from knnexp.grid.runner import simulate
from knnexp.problems import waves
from knnexp.sampling import one_query
from knnexp.search.fast import engine
from knnexp.simulations import nn_distance
from knnexp.simulations.registry import parse_study
from knnexp.theory.limits import independent_test_points


@pytest.mark.parametrize("simulation", ["nn_distance", "epe", "cube_edge"])
def test_the_wrong_neighbor_is_caught(simulation, monkeypatch):
    search = one_query.nearest_in_each

    def skip_the_nearest(points, queries, k, metric):
        return tuple(found[:, 1:] for found in search(points, queries, k + 1, metric))

    settings = {"simulation": simulation, "d": 3, "n": 100, "trials": 500, "sampling": "full"}
    run_study(settings)
    monkeypatch.setattr(one_query, "nearest_in_each", skip_the_nearest)
    with pytest.raises(KnnexpError, match="d=3, n=100, K=1"):
        run_study(settings)


@pytest.mark.parametrize("d", [2, 5, 50])
@pytest.mark.parametrize("sampling", ["full", "local"])
def test_the_wrong_cube_is_caught(d, sampling, monkeypatch):
    monkeypatch.setattr(nn_distance.NnDistance, "least", -0.5)
    with pytest.raises(KnnexpError, match=f"d={d}, n=100, K=1: distance"):
        run_study(simulation="nn_distance", d=d, n=100, trials=2000, sampling=sampling)


def test_the_wrong_number_of_voters_is_caught(monkeypatch):
    vote = majority.positive_vote_chance
    monkeypatch.setattr(majority, "positive_vote_chance", lambda p, ks: vote(p, ks - 2))
    with pytest.raises(KnnexpError, match="K=3, seed=0: the check failed"):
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
@pytest.mark.slow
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
@pytest.mark.slow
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


def own_problem(rng, n, d):
    x = rng.random((n, d))
    return x, x[:, 0] > 0.5


SEEN = {
    "starter": {"simulation": "knn_error", "problem": "ramp", "d": 8, "n": 100, "K": 15},
    "sampled": {
        "simulation": "knn_error",
        "problem": "waves",
        "labels": "sampled",
        "d": 2,
        "n": 99,
        "K": 5,
    },
    "many voters": {"simulation": "knn_error", "problem": "ramp", "d": 2, "n": 3000, "K": 301},
    "weighted": {
        "simulation": "knn_error",
        "problem": "ramp",
        "d": 2,
        "n": 99,
        "K": 7,
        "estimator": {"use": "knn", "weights": "distance"},
    },
    "own": {"simulation": "knn_error", "problem": own_problem, "d": 3, "n": 500, "K": 5},
    "data": {"simulation": "dataset", "data": "digits", "d": 2, "K": 5},
}


@pytest.mark.parametrize("bug", ["inverted", "two voters short"])
@pytest.mark.parametrize("settings", SEEN.values(), ids=SEEN)
def test_a_planted_bug_in_the_vote_fails_a_study_without_an_exact_error(settings, bug, monkeypatch):
    chance, vote = majority.positive_vote_chance, voting.vote
    if bug == "inverted":
        monkeypatch.setattr(majority, "positive_vote_chance", lambda p, ks: 1 - chance(p, ks))
        monkeypatch.setattr(voting, "vote", lambda *given: 9 - vote(*given))
    else:
        monkeypatch.setattr(majority, "positive_vote_chance", lambda p, ks: chance(p, ks - 2))
        monkeypatch.setattr(
            voting, "vote", lambda y, ks, weights: vote(y, np.array(ks) - 2, weights)
        )
    with pytest.raises(KnnexpError, match="redone by a plain path"):
        run_study(settings)


@pytest.mark.parametrize(
    "bug",
    [
        lambda block, first, queries, metric: (block, first, queries, 1),
        lambda block, first, queries, metric: (block[len(block) // 9 :], first, queries, metric),
        lambda block, first, queries, metric: (block[::-1].copy(), first, queries, metric),
    ],
    ids=["wrong metric", "rows missed", "wrong row numbers"],
)
@pytest.mark.parametrize("settings", SEEN.values(), ids=SEEN)
def test_a_planted_bug_in_the_search_does_too(settings, bug, monkeypatch):
    search = engine.search_block
    monkeypatch.setattr(engine, "search_block", lambda *given: search(*bug(*given[:4]), *given[4:]))
    with pytest.raises(KnnexpError, match="a neighbour's"):
        run_study(settings)


def test_and_in_a_regression_without_theory(monkeypatch):
    search = one_query.nearest_in_each

    def wrong_rows(*given):
        distances, rows = search(*given)
        return distances, rows // 2

    monkeypatch.setattr(one_query, "nearest_in_each", wrong_rows)
    with pytest.raises(KnnexpError, match="a neighbour's value"):
        run_study(simulation="epe", target=lambda x: x[:, 1], d=2, n=50, sampling="full")


@pytest.mark.parametrize("problem", ["waves", lambda rng, n, d: waves(rng, n, d)])
def test_an_error_below_the_bayes_error_fails(problem, monkeypatch):
    monkeypatch.setattr(TwoClasses, "mistake", lambda _, vote, own: own * (1 - vote) / 2)
    with pytest.raises(KnnexpError, match="below the Bayes error"):
        run_study(simulation="knn_error", problem=problem, d=2, n=500, K=15)
