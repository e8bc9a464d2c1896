"""The check against theory fires on planted bugs, and not on honest runs."""

import re
from dataclasses import replace

import numpy as np
import pytest

from knnexp import KnnexpError, run_study
from knnexp.distributions import CENTERED_CUBE
from knnexp.prediction import knn, votes
from knnexp.prediction.classes import TwoClasses
from knnexp.problems import PROBLEMS
from knnexp.report.article import check_table
from knnexp.runs import summary
from knnexp.samplers import one_query
from knnexp.search.fast import engine
from knnexp.simulations import nn_distance
from knnexp.simulations.registry import parse_study
from knnexp.study.checks import check_rows, what_chance_gives
from knnexp.study.csv_files import write_table
from knnexp.study.estimates import tabulate, with_theory
from knnexp.study.expectations import theory_of
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate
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
    monkeypatch.setattr(nn_distance, "distribution_of", lambda _: replace(CENTERED_CUBE, low=-0.5))
    with pytest.raises(KnnexpError, match=f"d={d}, n=100, K=1: distance"):
        run_study(simulation="nn_distance", d=d, n=100, trials=2000, sampling=sampling)


def test_the_wrong_number_of_voters_is_caught(monkeypatch):
    vote = votes.positive_vote_chance
    monkeypatch.setattr(knn, "positive_vote_chance", lambda p, ks: vote(p, ks - 2))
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
    for seed in (trials, trials + 100):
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
    row = tabulate(study, simulate(Job(study)))[1].iloc[0].to_dict()
    unlucky = row | {"edge_chance": 1e-7}
    assert check_rows([unlucky]).failures
    assert not check_rows([unlucky, *[row] * 99]).failures


SMALL = {"simulation": "knn_error", "d": 2, "n": 50, "K": [1, 3], "trials": 4, "test_points": 50}


@pytest.mark.parametrize(
    ("settings", "main", "certain", "side"),
    [
        ({"problem": "ramp"}, 0, 0, 2),
        ({"problem": "ramp", "d": [1, 2]}, 1, 0, 3),
        ({"problem": "waves", "train_error": True}, 0, 0, 2),
        ({"problem": "constant", "labels": "sampled"}, 2, 0, 0),
        ({"problem": "constant"}, 0, 2, 0),
        ({"problem": "constant", "trials": 1}, 0, 2, 0),
        ({"problem": "constant", "labels": ["sampled", "integrated"]}, 2, 2, 0),
    ],
)
def test_only_a_measured_main_result_counts_as_checked(settings, main, certain, side, tmp_path):
    table = run_study(SMALL | settings)
    write_table(tmp_path / "table.csv", table)
    text = "\n".join(summary._theory({"mine": tmp_path / "table.csv"}))
    assert f"main result against an exact value in {main} of {len(table)} cells" in text
    assert ("agrees with it" in text) == bool(main)
    assert (f"(error in {certain}) where every trial gives the exact" in text) == bool(certain)
    assert (f"(error in {side}) where the main result has no exact" in text) == bool(side)

    entry, check = {"title": "Mine", "settings": SMALL | settings}, check_rows(records(table))
    (row,) = check_table({"mine": entry}, {"mine": check}).rows
    assert row[4] == f"{main}" + f", and {certain} exact in every trial" * bool(certain)
    assert "test error" not in row[5] and "Bayes error" in row[5]


def records(table):
    return table.to_dict("records")


def test_normal_gaps_stay_under_what_the_summary_says():
    row = records(run_study(simulation="cube_edge", d=2, n=10))[0]
    text = what_chance_gives([check_rows([row] * 150), check_rows([row] * 50)])
    reach = float(re.search(r"With 200 comparisons .* under ([\d.]+) SE", text)[1])
    largest = abs(np.random.default_rng(0).standard_normal((10_000, 200))).max(axis=1)
    assert 0.95 < np.mean(largest < reach) < 0.97
    for chance, words in ((1e-3, "no sign of a fault"), (1e-5, "at most 1 in 100 runs")):
        unlucky = row | {"edge_gap": 9, "edge_chance": chance * 0.999}
        assert words in what_chance_gives([check_rows([row] * 999), check_rows([unlucky])])


def test_what_the_summary_says_of_long_tails_is_true():
    """Each seed is a run with 2 trials of a rare event, which the normal reach does not fit."""
    study = parse_study(
        {"simulation": "nn_distance", "d": 2, "n": 9, "radius": 0.7, "trials": 2, "seed": "0..999"}
    )
    cells = tabulate(study, simulate(Job(study), 1))[0]
    ((_, simulation),) = study.variants
    runs = records(
        with_theory(cells, [theory_of(simulation, next(simulation.cells()))] * len(cells))
    )
    checks = [check_rows([row]) for row in runs]
    texts = [what_chance_gives([check]) for check in checks]
    reach = float(re.search(r"under ([\d.]+) SE", texts[0])[1])
    assert np.mean([check.largest_gap > reach for check in checks]) > 0.02
    said = [re.search(r"at most 1 in ([\d,]+) runs", text) for text in texts]
    rarities = np.array([int(found[1].replace(",", "")) if found else 1 for found in said])
    assert rarities.max() > 3
    for rarity in (2, 4, 10, 100):
        assert np.mean(rarities >= rarity) <= 1 / rarity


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
    chance, vote = votes.positive_vote_chance, votes.vote
    if bug == "inverted":
        monkeypatch.setattr(knn, "positive_vote_chance", lambda p, ks: 1 - chance(p, ks))
        monkeypatch.setattr(knn, "vote", lambda *given: 9 - vote(*given))
    else:
        monkeypatch.setattr(knn, "positive_vote_chance", lambda p, ks: chance(p, ks - 2))
        monkeypatch.setattr(knn, "vote", lambda y, ks, weights: vote(y, np.array(ks) - 2, weights))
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


@pytest.mark.parametrize(
    "problem", ["waves", lambda rng, n, d: PROBLEMS["waves"].sample(rng, n, d)]
)
def test_an_error_below_the_bayes_error_fails(problem, monkeypatch):
    monkeypatch.setattr(TwoClasses, "mistake", lambda _, vote, own: own * (1 - vote) / 2)
    with pytest.raises(KnnexpError, match="below the Bayes error"):
        run_study(simulation="knn_error", problem=problem, d=2, n=500, K=15)
