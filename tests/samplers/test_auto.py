"""`sampling`, as a user meets it."""

import math

import numpy as np
import pandas as pd
import pytest

from knnexp import KnnexpError, run_study
from knnexp.problems import PROBLEMS
from knnexp.samplers.local import factors, nearby, spaces
from knnexp.samplers.local.rungs import POWERS
from knnexp.simulations.registry import parse_study
from knnexp.study.jobs import Job, jobs_of

RAMP = {"simulation": "knn_error", "problem": "ramp", "d": 2, "trials": 4, "test_points": 200}
WEIGHTS = {"even": "knn", "weighted": {"use": "knn", "weights": "distance"}}
BOTH = {"sampling": ["full", "local"], "n": [9, 400], "K": [1, 4, 9]}
# 1-NN on `ramp`, simulated by other code: d, n, the error and its SE, the distance and its SE.
REFERENCE = [
    (10, "1e12", 0.33385, 0.00006, 0.0555874, 4e-05),
    (30, "1e9", 0.36209, 0.00046, 0.813755, 0.0003),
    (30, "1e20", 0.33831, 0.00019, 0.320007, 9.6e-05),
    (100, "1e9", 0.41218, 0.00082, 2.6428, 0.00047),
    (100, "1e30", 0.36006, 0.00044, 1.42864, 0.00022),
    (100, "5^100", 0.33679, 0.00017, 0.520744, 5.8e-05),
    (100, "1e80", 0.33563, 0.00013, 0.408163, 4.3e-05),
    (1000, "1e80", 0.41258, 0.00158, 8.43733, 0.00076),
]


def assert_agree(table, *quantities):
    full, local = (table[table.sampling == way].reset_index() for way in ("full", "local"))
    for name in quantities:
        se = np.hypot(full[f"{name}_se"], local[f"{name}_se"])
        assert (abs(full[name] - local[name]) <= 4.5 * se + 1e-12).all(), name


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_both_ways_give_the_same_errors(problem, metric):
    settings = RAMP | BOTH | {"d": 6, "problem": problem, "trials": 30, "test_points": 100}
    assert_agree(run_study(settings, metric=metric), "error", "distance")


@pytest.mark.parametrize(
    "more",
    [
        {"labels": "sampled", "estimator": WEIGHTS},
        {"estimator": WEIGHTS, "compare_to": "even"},
        {"problem": "gaussians", "separation": 6, "n": 400},
    ],
)
def test_and_with_drawn_labels_weights_and_rare_mistakes(more):
    table = run_study(RAMP | BOTH | {"trials": 60} | more)
    assert_agree(table, "error", *["error_diff"] * ("compare_to" in more))


@pytest.mark.parametrize("query", ["origin", "random"])
@pytest.mark.parametrize("target", ["bump", "friedman1", lambda x: abs(x[:, 1]) + x[:, 0]])
def test_both_ways_give_the_same_epe(target, query):
    size = {"trials": 1500} if query == "origin" else {"trials": 60, "test_points": 300}
    settings = BOTH | size | {"simulation": "epe", "d": 5, "noise": 0.1, "estimator": WEIGHTS}
    assert_agree(run_study(settings, target=target, query=query), "epe", "variance", "bias2")


@pytest.mark.parametrize(("d", "n", "error", "error_se", "distance", "distance_se"), REFERENCE)
def test_against_values_from_other_code(d, n, error, error_se, distance, distance_se):
    row = run_study(RAMP, d=d, n=n, trials=20, test_points=min(500, 30_000 // d)).iloc[0]
    assert row.sampling == "local"
    assert abs(row.error - error) < 4 * math.hypot(row.error_se, error_se)
    assert abs(row.distance - distance) < 4 * math.hypot(row.distance_se, distance_se)


def test_tiny_distances_and_errors_keep_their_digits():
    table = run_study(simulation="nn_distance", d=[1, 2], n=1e300, trials=4000)
    np.testing.assert_allclose(table.distance, [1e-300, 1e-150], rtol=0.06)
    np.testing.assert_allclose(table.distance_se, [1.58e-302, 8.26e-153], rtol=0.1)
    # In a plane, n π r² / 4 is exponential, and the bump's error is 8 r².
    row = run_study(simulation="epe", d=2, n=1e80, trials=20_000).iloc[0]
    assert row.epe == pytest.approx(2 * (32 / math.pi * 1e-80) ** 2, rel=0.08, abs=0)


def test_an_own_target_admits_what_rounding_hides():
    row = run_study(simulation="epe", target=lambda x: 1 + x[:, 0], d=2, n=1e80, trials=50).iloc[0]
    assert row.epe_low <= 2 / math.pi * 1e-80 <= row.epe_high < 1e-28


def test_the_interval_covers_with_very_few_test_points():
    settings = RAMP | {"problem": "waves", "n": 1e6, "K": 1001, "sampling": "local"}
    truth = run_study(settings, test_points=3000).iloc[0]
    few = pd.concat(run_study(settings, test_points=2, trials=3, seed=seed) for seed in range(20))
    assert ((few.error_low < truth.error_high) & (truth.error_low < few.error_high)).mean() >= 0.9
    assert (few.error_high - few.error_low).max() < 0.1


def test_auto_goes_by_the_cell_and_its_column_says_how():
    table = run_study(RAMP, n=[50, 1e9, 1e80])
    assert table.sampling.tolist() == ["full", "local", "local"]
    for row, n in ((0, 50), (1, 1e9)):
        asked = run_study(RAMP, n=n, sampling=table.sampling[row])
        assert asked.error[0] == table.error[row]


# Each study, with 100 log₁₀ of the first n that is sampled locally at d = 3, 30 and 300.
# The choice decides a cell's random numbers, so retuning a cost must not change these.
TURNS = [
    ({"simulation": "knn_error", "problem": "ramp"}, [494, 459, 477]),
    (
        {"simulation": "knn_error", "problem": "waves", "K": 15, "metric": "manhattan"},
        [572, 591, 614],
    ),
    (
        {"simulation": "knn_error", "problem": "gaussians", "separation": 8, "metric": "chebyshev"},
        [494, 486, 498],
    ),
    ({"simulation": "knn_error", "problem": "manifold", "K": 99}, [494, 585, 473]),
    ({"simulation": "epe", "K": 5}, [269, 296, 295]),
    ({"simulation": "epe", "query": "random", "trials": 9}, [345, 434, 453]),
    ({"simulation": "nn_distance", "metric": "manhattan"}, [200, 221, 229]),
    ({"simulation": "cube_edge", "K": 31}, [334, 292, 282]),
]


@pytest.mark.parametrize(("settings", "turns"), TURNS)
def test_auto_makes_the_choices_that_it_has_always_made(settings, turns):
    ((_, simulation),) = parse_study(settings | {"d": 3, "n": 1e9}).variants
    way, k = simulation.sampler().way, simulation.K[0]
    for d, turn in zip((3, 30, 300), turns, strict=True):
        ways = [way({"d": d, "n": round(10 ** (x / 100)), "K": k}) for x in range(200, 901)]
        assert 200 + ways.index("local") == turn


def test_knn_is_sampled_as_it_would_be_without_its_rivals():
    table = run_study(RAMP, n=3e5, estimator=["knn", "least_squares"])
    assert table.sampling.tolist() == ["local", "full"]
    assert table.error[0] == run_study(RAMP, n=3e5).error[0]


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"problem": lambda rng, n, d: (rng.random((n, d)), rng.random(n))}, "your own problem"),
        ({"metric": ["euclidean", "cosine"]}, "the metric cosine"),
        ({"metric": "l3"}, "the metric l3"),
        ({"estimator": ["knn", "least_squares"]}, "an estimator other than knn"),
        ({"train_error": True}, "train_error"),
    ],
)
def test_where_local_sampling_cannot_apply(more, reason):
    *_, last = parse_study(RAMP | more | {"n": 1e9}).variants
    assert last.simulation.sampler().way({"d": 2, "n": 10**9, "K": 1}) == "full"
    with pytest.raises(KnnexpError, match=f"n = 10⁸⁰ is past the limit of 1,000,000,000.*{reason}"):
        run_study(RAMP | more, n=1e80)
    with pytest.raises(KnnexpError, match=f"does not work with {reason}"):
        run_study(RAMP | more, n=10, sampling="local")


def test_compared_estimators_share_whole_training_sets_in_jobs_too():
    settings = RAMP | {"n": 1e8, "estimator": WEIGHTS, "compare_to": "even"}
    (job,) = jobs_of(parse_study(settings)).values()
    assert not any(run.is_local for run in Job(parse_study(job.part.settings())).sampled_runs())
    with pytest.raises(KnnexpError, match=r"`compare_to`\. Give `sampling: local`"):
        run_study(settings, n=1e80)
    with pytest.raises(KnnexpError, match="Give `sampling: auto`"):
        run_study(RAMP, n=1e80, sampling="full")
    assert run_study(settings, n=1e80, K=3, sampling="local").error_diff[1] > 0


def test_groups_and_blocks_of_any_size_serve_every_k_alike(monkeypatch):
    monkeypatch.setattr(nearby, "GROUP", 256)
    settings = RAMP | {"n": 1e20, "labels": "sampled", "estimator": WEIGHTS["weighted"]}
    settings |= {"trials": 2, "test_points": 60}
    whole = run_study(settings, K=[1, 3, 5, 40, 400])
    for row, k in ((1, 3), (3, 40)):
        alone = run_study(settings, K=k).iloc[0].dropna()
        pd.testing.assert_series_equal(whole.iloc[row].dropna(), alone, check_names=False, rtol=0)


def test_a_sampler_that_miscounts_is_caught_by_theory(monkeypatch):
    def too_many(rng, trials, chance):
        return factors.binomial(rng, trials, 1.3 * chance)

    monkeypatch.setattr(nearby, "binomial", too_many)
    with pytest.raises(KnnexpError, match="n=1e300, K=1: distance"):
        run_study(simulation="nn_distance", d=2, n=1e300, trials=4000)


def test_a_wrong_distance_is_caught_by_the_plain_path(monkeypatch):
    monkeypatch.setattr(spaces.Sheet, "_chord_over", staticmethod(np.ones_like))
    with pytest.raises(KnnexpError, match="a neighbour's distance"):
        run_study(RAMP, problem="manifold", d=5, n=1000, sampling="local")


@pytest.mark.parametrize("separation", [20, 100])
def test_far_gaussians_keep_their_tiny_bayes_error(separation):
    row = run_study(RAMP, problem="gaussians", separation=separation, n=1e80).iloc[0]
    exact = math.erfc(separation / math.sqrt(8)) / 2
    assert row.bayes_error_exact == pytest.approx(exact, rel=1e-6, abs=1e-300)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_odd_cells_end_with_an_interval_and_no_warning(seed):
    rng = np.random.default_rng(seed)
    n = float(rng.choice([1, 2, 19, 21, 1e4, 1e16, 1e19, 1e300]))
    settings = {"n": n, "K": min(n, rng.choice([1, 2, 6, 40])), "d": rng.choice([3, 4, 6, 300])}
    settings |= {"metric": str(rng.choice([*POWERS])), "problem": str(rng.choice([*PROBLEMS]))}
    if settings["problem"] == "gaussians":
        settings["separation"] = float(rng.choice([0, 12, 100]))
    row = run_study(RAMP | settings, sampling="local", test_points=3, seed=seed).iloc[0]
    assert 0 <= row.error_low <= row.error <= row.error_high <= 1 and row.distance > 0


def test_a_set_for_each_test_point_narrows_the_interval_on_tiny_sets():
    table = run_study(RAMP, d=1, n=2, trials=16, test_points=500, sampling=["full", "local"])
    full, local = table.error_high - table.error_low
    assert local < full / 5 and table.error_low[1] < table.error_exact[1] < table.error_high[1]
