"""Estimators side by side, against plain scikit-learn loops and exact sums."""

import os
import re
import sys
import threading
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info

from knnexp import KnnexpError, run_study
from knnexp.prediction.classes import ManyClasses, TwoClasses
from knnexp.prediction.knn import Knn, plain_vote
from knnexp.problems import PROBLEMS
from knnexp.simulations.registry import parse_study
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import Job
from knnexp.study.partners import planned_rows
from knnexp.study.runner import simulate
from knnexp.targets import friedman1

WEIGHTED = {"use": "knn", "weights": "distance"}
ERROR = {"simulation": "knn_error", "problem": "gaussians", "separation": 2, "d": 3, "n": 60}
EPE = {"simulation": "epe", "target": "friedman1", "d": 5, "n": 40}


def run(settings, **keys):
    return run_study(settings, threads=1, **keys)


def three_blobs(rng, n, d):
    centres = np.eye(3, d) * 2
    x = centres[rng.integers(3, size=n)] + rng.standard_normal((n, d))
    odds = np.exp(x @ centres.T)
    return x, odds / odds.sum(axis=1, keepdims=True)


def two_blobs(rng, n, d):
    x, eta = PROBLEMS["gaussians"].given({"separation": 2}).sample(rng, n, d)
    return x, np.c_[1 - eta, eta]


def assert_agree(row, name, samples):
    assert abs(row[name] - np.mean(samples)) < 4 * np.hypot(row[f"{name}_se"], stats.sem(samples))


def plain_errors(problem, models, trials=150):
    """(models, trials), with every label drawn."""
    rng, errors = np.random.default_rng(5), []
    for _ in range(trials):
        x, odds = problem(rng, 460, 3)
        y = rng.multinomial(1, odds).argmax(axis=1)
        errors.append([1 - model.fit(x[:60], y[:60]).score(x[60:], y[60:]) for model in models])
    return np.transpose(errors)


@pytest.mark.parametrize("problem", [two_blobs, three_blobs])
@pytest.mark.slow
def test_errors_and_differences_agree_with_a_plain_loop(problem):
    models = [KNeighborsClassifier(1), KNeighborsClassifier(9, weights="distance")]
    nearest, weighted, linear = plain_errors(problem, [*models, LogisticRegression()])
    estimators = {"plain": "knn", "weighted": WEIGHTED, "linear": LogisticRegression()}
    keys = {"problem": problem, "K": [1, 9], "trials": 60, "test_points": 300, "d": 3, "n": 60}
    table = run({"simulation": "knn_error"}, estimator=estimators, compare_to="linear", **keys)
    rows = table.set_index(["estimator", "K"])
    assert_agree(rows.loc["plain", 1], "error", nearest)
    assert_agree(rows.loc["weighted", 9], "error", weighted)
    assert_agree(rows.loc["weighted", 9], "error_diff", weighted - linear)
    assert_agree(table.iloc[-1], "error", linear)
    assert (table.error > table.bayes_error).all()


@pytest.mark.parametrize("problem", ["waves", three_blobs])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "l3"])
def test_with_drawn_labels_scikit_learn_makes_the_very_same_mistakes(problem, metric):
    theirs = {"p": 3} if metric == "l3" else {"metric": metric}
    estimators = {"ours": WEIGHTED, "theirs": KNeighborsClassifier(6, weights="distance", **theirs)}
    keys = {"labels": "sampled", "train_error": True, "trials": 2, "test_points": 200}
    settings = {"simulation": "knn_error", "problem": problem, "d": 3, "n": [30, 70], "K": 6}
    table = run(settings, estimator=estimators, metric=metric, compare_to="ours", **keys)
    assert (table[["error_diff", "error_diff_se", "train_error"]] == 0).all(axis=None)
    assert table.error.min() > 0.1


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("classes", [TwoClasses(), ManyClasses(3)])
def test_the_odds_of_a_vote_are_those_of_a_sum_over_all_labels(classes, weights):
    rng, ks, copies = np.random.default_rng(0), np.arange(1, 6), 20_000
    odds, distances = rng.dirichlet(np.ones(classes.count), 5), np.array([1, 1.2, 1.3, 2, 2.1])
    exact = np.zeros((5, classes.count))
    for labels in product(range(classes.count), repeat=5):
        for k in ks:
            winner = plain_vote(labels[:k], 1 / distances if weights == "distance" else np.ones(5))
            exact[k - 1, winner] += odds[range(5), labels].prod()
    coins = np.array([odds[:, 1] if classes.count == 2 else odds] * copies)
    vote = Knn(weights).among(np.array([distances] * copies), 2)
    found = vote.odds(classes, coins, ks, lambda _: rng, [0])
    assert pytest.approx(exact, abs=0.007) == classes.of_each(found).mean(axis=-1).T
    assert pytest.approx(exact[:2]) == classes.of_each(found[:2])[..., 0].T


def test_the_limit_and_the_training_error_of_many_classes():
    def constant(rng, n, d):
        return rng.random((n, d)), np.tile([0.5, 0.3, 0.2], (n, 1))

    keys = {"problem": constant, "d": 2, "n": 200, "K": [1, 3], "train_error": True}
    one, three = run({"simulation": "knn_error"}, **keys).to_dict("records")
    assert (one["error"], one["limit_error"]) == pytest.approx((0.62, 0.62))
    assert (one["bayes_error"], one["train_error"]) == pytest.approx((0.5, 0))
    # Two or three of a kind win. Else the nearest does, and each class is that equally often.
    p = np.array([0.5, 0.3, 0.2])
    error = 1 - p @ (p**3 + 3 * p**2 * (1 - p) + 2 * p.prod())
    assert (three["error"], three["limit_error"]) == pytest.approx((error, error), abs=0.003)
    # A training point loses only to two others that agree.
    assert three["train_error"] == pytest.approx(p @ ((p**2).sum() - p**2), abs=0.02)


def test_two_columns_of_odds_are_two_classes():
    def one_column(rng, n, d):
        return PROBLEMS["gaussians"].given({"separation": 2}).sample(rng, n, d)

    tables = [
        run({"simulation": "knn_error"}, problem=p, d=2, n=50, K=5) for p in (one_column, two_blobs)
    ]
    pd.testing.assert_frame_equal(*tables)


def test_odds_must_add_up():
    with pytest.raises(KnnexpError, match=r"adds up to 1\.5"):
        run(
            {"simulation": "knn_error"},
            d=1,
            n=9,
            problem=lambda rng, n, d: (rng.random((n, d)), np.full((n, 3), 0.5)),
        )


@pytest.mark.parametrize(
    "settings",
    [
        ERROR | {"trials": 3, "test_points": 150},
        EPE | {"noise": 1, "trials": 9},
        EPE | {"noise": 1, "trials": 5, "query": "random", "test_points": 20},
        {"simulation": "dataset", "data": "digits", "n": 100, "d": 5, "folds": 2},
    ],
    ids=["error", "origin", "cube", "data"],
)
def test_a_cell_does_not_depend_on_its_company(settings):
    name = "epe" if settings["simulation"] == "epe" else "error"
    tree = {"use": f"sklearn.tree.ExtraTree{'Regressor' if name == 'epe' else 'Classifier'}"}
    estimators = {"a": "knn", "b": WEIGHTED, "c": "least_squares", "d": tree}
    wide = settings | {"K": [3, 8], "n": [20, settings["n"]], "metric": ["manhattan", "euclidean"]}
    table = run(wide, estimator=estimators).query(f"n == {settings['n']}")
    for label, estimator in estimators.items():
        rows = table[table.estimator == label]
        alone = run(settings, estimator=estimator, **({"K": 3} if label in "ab" else {})).iloc[0]
        if label in "ab":
            rows = rows.query("K == 3 and metric == 'euclidean'")
        else:
            assert rows[["K", "metric"]].isna().all(axis=None)
        assert rows[[name, f"{name}_se"]].to_numpy().tolist() == [
            [alone[name], alone[f"{name}_se"]]
        ]


def test_differences_are_paired_and_repeated_for_each_k_and_metric_of_the_baseline():
    settings = ERROR | {"K": [1, 7], "metric": ["euclidean", "cosine"], "trials": 1, "seed": "0..5"}
    study = parse_study(settings | {"estimator": ["knn", "least_squares"], "compare_to": "knn"})

    cells, table = tabulate(study, simulate(Job(study), 1))
    axes = [*study.axes(), "borrowed"]
    assert table.borrowed.fillna("").tolist() == [""] * 4 + ["K, metric"] * 4
    assert pd.DataFrame(planned_rows(study))[axes].equals(table[axes])
    by_trial = cells.pivot(index=["metric", "K", "seed"], columns="estimator", values="error")
    gaps = (by_trial.least_squares - by_trial.knn).groupby(["metric", "K"])
    linear = table.query("estimator == 'least_squares'").set_index(["metric", "K"]).sort_index()
    assert len(linear) == 4 and linear.error.nunique() == 1
    assert linear.error_diff.tolist() == pytest.approx(gaps.mean().tolist())
    assert linear.error_diff_se.tolist() == pytest.approx(gaps.sem().tolist())
    assert cells.error_diff_se.isna().all()


def test_more_trials_than_groups_keep_the_se_of_a_difference():
    """Against a fit that is exact, the difference is the EPE itself."""
    keys = {"target": "linear", "d": 3, "n": 20, "trials": 3000, "compare_to": "least_squares"}
    row = run({"simulation": "epe"}, estimator=["knn", "least_squares"], **keys).iloc[0]
    assert row.epe_diff == pytest.approx(row.epe)
    assert row.epe_diff_se == pytest.approx(row.epe_se, rel=0.15)


@pytest.mark.parametrize("query", ["origin", "random"])
def test_without_noise_scikit_learn_has_the_very_same_epe(query):
    estimators = {
        "weighted": WEIGHTED,
        "theirs": KNeighborsRegressor(4, weights="distance"),
        "linear": "least_squares",
        "their linear": LinearRegression(),
    }
    table = run(EPE, K=4, query=query, trials=11, estimator=estimators)
    parts = table[["epe", "variance", "bias2", "bias"]].to_numpy()
    assert parts[0] == pytest.approx(parts[1]) and parts[2] == pytest.approx(parts[3])


@pytest.mark.parametrize("query", ["origin", "random"])
@pytest.mark.slow
def test_integrated_noise_agrees_with_drawn_noise(query):
    pairs = [
        ("knn", KNeighborsRegressor(4)),
        (WEIGHTED, KNeighborsRegressor(4, weights="distance")),
    ]
    for ours, theirs in [*pairs, ("least_squares", LinearRegression())]:
        keys = {"estimator": {"ours": ours, "theirs": theirs}, "compare_to": "ours", "noise": 9}
        row = run(EPE, K=1 if ours == "least_squares" else 4, query=query, trials=400, **keys).iloc[
            1
        ]
        assert abs(row.epe_diff) < 4 * row.epe_diff_se < 0.35 * (row.epe - 81)


@pytest.mark.parametrize(("query", "trials"), [("origin", 2), ("random", 2), ("random", 3)])
def test_bias_and_variance_are_unbiased_with_few_trials_and_add_up(query, trials):
    """The mean of all 3 labels has the variance (1/3 + noise²) / 3, and the bias -x₁."""

    keys = {"target": "linear", "d": 1, "n": 3, "K": 3, "noise": 0.5, "seed": "0..399"}
    study = parse_study({"simulation": "epe", "query": query, "trials": trials} | keys)
    cells, table = tabulate(study, simulate(Job(study), 1))
    for name, exact in {"variance": 7 / 36, "bias2": (query == "random") / 3}.items():
        assert abs(cells[name].mean() - exact) < 4 * cells[name].sem() < 0.045
        assert table[f"{name}_low"][0] <= exact <= table[f"{name}_high"][0]
    assert cells.epe.tolist() == pytest.approx((0.25 + cells.variance + cells.bias2).tolist())
    assert (cells.trials == trials).all()


def test_friedman1_is_that_of_scikit_learn():
    x, y = make_friedman1(50, 7, random_state=0)
    assert friedman1(2 * x - 1) == pytest.approx(y)


class OnFirstRows(DecisionTreeRegressor):
    """A few rows of a bootstrap sample from a large pool are a fresh training set."""

    def fit(self, X, y):
        return super().fit(X[:40], y[:40])


@pytest.mark.slow
def test_the_decomposition_agrees_with_mlxtend():
    decompose = pytest.importorskip("mlxtend.evaluate").bias_variance_decomp
    pool = make_friedman1(20_000, 5, noise=1, random_state=1)
    tests = make_friedman1(20_000, 5, random_state=2)
    theirs = decompose(OnFirstRows(max_depth=3), *pool, *tests, "mse", 300, random_seed=0)
    row = run(
        EPE, query="random", noise=1, trials=400, estimator=DecisionTreeRegressor(max_depth=3)
    ).iloc[0]
    assert (row.epe - 1, row.bias2, row.variance) == pytest.approx(theirs, rel=0.05)


class Unruly(BaseEstimator):
    """It draws from the global stream, writes to its input and wants every core."""

    def __init__(self, n_jobs=-1):
        self.n_jobs = n_jobs

    def fit(self, X, y):
        assert self.n_jobs == 1 and {pool["num_threads"] for pool in threadpool_info()} == {1}
        X[:], y[:] = 0, 0

    def predict(self, X):
        X[:] = 0
        return np.random.randint(2, size=len(X))  # noqa: NPY002


@pytest.mark.slow
def test_randomness_comes_from_the_seed_on_any_number_of_processes(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    forest, before = RandomForestClassifier(3, n_jobs=-1), np.random.get_state()[1].copy()  # noqa: NPY002
    settings = ERROR | {"estimator": {"unruly": Unruly(), "forest": forest}, "test_points": 50}
    table = run(settings)
    pd.testing.assert_frame_equal(run_study(settings, threads=2), table, check_exact=True)
    assert run(settings, estimator=forest).error[0] == table.error[1]
    assert (run(settings, seed=1).error != table.error).all()
    assert np.array_equal(np.random.get_state()[1], before) and not hasattr(forest, "estimators_")  # noqa: NPY002


@pytest.mark.slow
def test_what_cannot_be_pickled_runs_in_this_process():
    lock = threading.Lock()

    def make():
        with lock:
            return LogisticRegression()

    assert run_study(ERROR, estimator=make, threads=2).equals(run(ERROR, estimator=make))


def test_a_training_set_of_one_class_predicts_that_class():
    settings = {"simulation": "knn_error", "problem": "constant", "eta": 1, "d": 1, "n": 3}
    assert run(settings, estimator=LogisticRegression()).error[0] == 0


class Restless(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.random.default_rng().integers(2, size=len(X))


class Halves(Restless):
    def predict(self, X):
        return np.full(len(X), 0.5)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Restless(), "Restless: it does not repeat"),
        (Halves(), "predicted 0.5, which is not a class"),
        ("sklearn.linear_model.Ridge", "it is a regressor, and this study needs a classifier"),
        ("sklearn.cluster.KMeans", "it is a clusterer"),
        ("sklearn.decomposition.PCA", "is not an estimator with `fit` and `predict`"),
        ({"use": "sklearn.svm.SVC", "c": 1}, "unexpected keyword argument 'c'"),
        ({"use": "sklearn.svm.SVC", "C": [1, 2]}, "The 'C' parameter of SVC"),
        ({"use": "knn", "n_neighbors": 3}, "takes only weights"),
        ({"use": "knn", "weights": "far"}, "'uniform', 'distance' or a function"),
        ({"use": "knn", "fit_mb": "lots"}, "fit_mb must be a positive number"),
        ("least_sqares", "Did you mean 'least_squares'"),
        ("absent.py:make", "there is no file absent.py"),
        ({"=1+1": "knn"}, "must not be empty, or start with ="),
        ([LogisticRegression(), LogisticRegression(alpha=2)], "Name each"),
        (
            {"big": KNeighborsClassifier(61)},
            "'big' failed, in 1 of 1 cell, which has no estimate. At d=3, n=60: ValueError",
        ),
    ],
)
def test_a_bad_estimator_is_named(estimator, message):
    with pytest.raises(KnnexpError, match=re.escape(message)):
        run(ERROR, estimator=estimator)


def test_parameters_as_yaml_leaves_them_and_estimators_inside_others():
    steps = [
        ["scale", {"use": "sklearn.preprocessing.StandardScaler", "with_mean": "false"}],
        [
            "fit",
            {"use": "sklearn.linear_model.LogisticRegression", "alpha": "1e2", "max_iter": "50"},
        ],
    ]
    model = make_pipeline(
        StandardScaler(with_mean=False), LogisticRegression(alpha=100, max_iter=50)
    )
    settings = ERROR | {"estimator": {"a": {"use": "sklearn.pipeline.Pipeline", "steps": steps}}}
    written_back = parse_study(settings).settings()
    assert run(written_back).equals(run(ERROR, estimator={"a": model}))
