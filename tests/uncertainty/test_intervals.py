"""The intervals cover, stay in range, and are about as tight as Student's t."""

import numpy as np
import pytest
from independent_values import truths
from scipy import stats

from knnexp import run_study
from knnexp.datasets.profile import tabulate_scores
from knnexp.datasets.records import Data
from knnexp.datasets.split_scores import score
from knnexp.problems import PROBLEMS
from knnexp.simulations.registry import parse_study
from knnexp.study.csv_files import rounded
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate
from knnexp.uncertainty.intervals import of_share

ERROR = {"simulation": "knn_error", "d": 2, "test_points": 200}
FAR_APART = ERROR | {"problem": "gaussians", "separation": 8}
BUMP = {"simulation": "epe", "n": 100, "trials": 100}
CASES = {
    "ramp": (ERROR | {"problem": "ramp", "d": 1, "n": 5}, 0.93),
    "waves": (ERROR | {"problem": "waves", "n": 100, "K": 5, "train_error": True}, 0.93),
    "nn_distance": ({"simulation": "nn_distance", "d": 4, "n": 50, "trials": 100}, 0.93),
    "epe": (BUMP | {"d": 3, "target": "cubic", "noise": 1}, 0.93),
    "cube_edge": ({"simulation": "cube_edge", "d": 9, "n": 20, "trials": 8}, 0.93),
    "pair_distance": ({"simulation": "pair_distance", "d": 3, "trials": 200}, 0.93),
    "rare mistakes": (FAR_APART | {"n": [30, 200], "K": 15}, 0.9),
    "rare labels": (ERROR | {"problem": "constant", "labels": "sampled", "n": 10, "K": 9}, 0.9),
    "heavy tail": (BUMP | {"d": [10, 20]}, 0.9),
    "heavy tail, no theory": (BUMP | {"d": [10, 20], "metric": "chebyshev"}, 0.9),
    "few trials, no theory": (BUMP | {"d": 2, "metric": "manhattan", "trials": 10}, 0.9),
    "shares near 0 and 1": ({"simulation": "nn_distance", "d": [2, 9], "n": 30, "trials": 50}, 0.9),
}


@pytest.mark.parametrize(("settings", "least"), CASES.values(), ids=CASES)
@pytest.mark.slow
def test_intervals_cover_the_truth_over_400_seeds(settings, least):
    """The truth is an exact value or comes from other code, so a bias would show."""
    study = parse_study(settings | {"seed": "0..399"})
    cells, table = map(rounded, tabulate(study, simulate(Job(study), 1)))
    for (_, seeds), (_, pooled) in zip(
        cells.groupby(list(study.axes())), table.iterrows(), strict=True
    ):
        names = [key.removesuffix("_se") for key in cells if key.endswith("_se")]
        known = {name: (pooled[f"{name}_exact"], 0) for name in names if f"{name}_exact" in pooled}
        if len(known) < len(names):
            known = truths(settings, pooled) | known
        for name in names:
            truth, truth_se = known[name]
            reach = max(pooled[f"{name}_high"] - pooled[name], pooled[name] - pooled[f"{name}_low"])
            assert abs(pooled[name] - truth) <= 2 * np.hypot(reach, 2 * truth_se), name
            low, value, high = (seeds[name + end] for end in ("_low", "", "_high"))
            assert np.mean((low <= truth) & (truth <= high)) >= least, name
            value = (
                value.clip(0) if name in ("bias2", "excess") else value
            )  # Being unbiased, it may be under 0.
            assert ((low <= value) & (value <= high)).all() and (name == "bias" or low.min() >= 0)
            by_t = 2 * stats.t.ppf(0.975, study.keys["trials"] - 1) * seeds[f"{name}_se"].mean()
            assert least < 0.93 or (high - low).mean() < 1.5 * by_t, name


@pytest.mark.parametrize("separation", [8, 10, 14])
def test_rare_mistakes_are_measured_to_a_few_percent(separation):
    row = run_study(FAR_APART, separation=separation, n=1000, K=15, test_points=2000).iloc[0]
    bayes = stats.norm.sf(separation / 2)
    assert row.bayes_error == pytest.approx(bayes, rel=0.01)
    assert bayes < row.error < 3 * bayes and row.error_low >= 0


def test_weighted_test_points_agree_with_plain_ones():
    settings = ERROR | {"d": 30, "n": 20, "trials": 300}
    weighted = run_study(settings, problem="gaussians", separation=5).iloc[0]
    problem = PROBLEMS["gaussians"].given({"separation": 5}).sample
    plain = run_study(settings, problem=problem).iloc[0]
    for name in ("error", "distance"):
        se = np.hypot(weighted[f"{name}_se"], plain[f"{name}_se"])
        assert abs(weighted[name] - plain[name]) < 4 * se < 0.2 * plain[name]


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_a_share_has_the_exact_interval(hits):
    *_, low, high = of_share(np.array([hits / 20]), np.zeros(1), np.array([20.0]))
    assert (low[0], high[0]) == pytest.approx(tuple(stats.binomtest(hits, 20).proportion_ci()))


def test_one_training_set_has_no_interval():
    for settings, _ in CASES.values():
        ends = run_study(settings, trials=1).filter(regex="_(low|high)$")
        assert ends.shape[1] > 0 and ends.isna().all().all()


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.slow
def test_a_data_sets_interval_covers(task):
    study, covered = parse_study({"simulation": "dataset", "data": "digits", "K": 1}), []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        # The labels ignore x, so 1-NN's error is that of one label as a guess at another.
        y, truth = (rng.random(150) < 0.1).astype(int), 0.18
        if task == "regression":
            y, truth = rng.normal(size=150), 2
        data = Data(rng.random((150, 2)), y, task=task)
        facts = {"numbers": study.variants[0].simulation.counts(data), "evidence": {}}
        row = tabulate_scores(study, score(Job(study), data, 1), facts)[1].iloc[0]
        covered.append(row.error_low <= truth <= row.error_high)
    assert np.mean(covered) >= 0.93
