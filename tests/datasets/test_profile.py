"""What `diagnose` says of data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from conftest_datasets import briefly, frame, without_rivals
from scipy import stats
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from knnexp.datasets.profile import tabulate_scores
from knnexp.datasets.records import Data
from knnexp.datasets.split_scores import score
from knnexp.simulations.registry import parse_study
from knnexp.study.jobs import Job
from knnexp.theory.limits import bayes_range

pytestmark = pytest.mark.slow


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_the_bayes_range_of_a_settled_problem(rng):
    x = rng.normal(size=(3000, 1))
    found = briefly(x, rng.random(3000) < expit(2 * x[:, 0]))
    bayes = stats.norm.expect(lambda z: expit(-2 * abs(z)))
    assert (
        bayes / 2 < found.profile["bayes_low"] < bayes < found.profile["bayes_high"] < bayes + 0.05
    )
    assert f"lies between {found.profile['bayes_low']:.3f} and" in found.findings


def test_a_rare_class_is_judged_by_its_auc(rng):
    y = rng.random(2000) < 0.05
    found = without_rivals(rng.normal(size=(2000, 4)) + np.outer(y, [1.4, 0, 0, 0]), y)
    assert found.profile["knn_helps"] == "yes" and 0.7 < found.profile["auc"] < 0.87
    assert "AUC" in found.findings.splitlines()[0]
    assert found.profile["bayes_high"] < y.mean() + 0.01


@pytest.mark.parametrize("y", [np.arange(600) % 2, np.arange(600) % 12 == 0, np.arange(600) / 7])
def test_labels_that_are_noise(y, rng):
    assert without_rivals(rng.normal(size=(600, 3)), y).profile["knn_helps"] == "no"


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_gaps_categories_and_scores_are_those_of_a_scikit_learn_pipeline(classes, rng):
    table = frame(rng.normal(size=(500, 2)) * [1, 50], kind=rng.choice(list("abcd"), 500))
    signal = table.x0 + (table.kind == "b") + rng.normal(size=500)
    y = pd.qcut(signal, classes, labels=False) if classes else signal
    # A mean that had seen the test rows would be far off.
    table.loc[300:, "x1"] += 60
    table.loc[rng.random(500) < 0.2, "x1"] = np.nan
    both = table.assign(y=y)
    found = without_rivals(both[:300], "y", test=both[300:], K=9)

    spread = np.sqrt(1 - (table.kind[:300].value_counts(normalize=True) ** 2).sum())
    category = make_pipeline(
        OneHotEncoder(sparse_output=False), FunctionTransformer(lambda x: x / spread)
    )
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["x0", "x1"]), (category, ["kind"])
    )
    model = make_pipeline(columns, (KNeighborsClassifier if classes else KNeighborsRegressor)(9))
    model.fit(table[:300], y[:300])
    if classes:
        shares = model.predict_proba(table[300:])
        auc = roc_auc_score(y[300:], shares[:, 1] if classes == 2 else shares, multi_class="ovr")
        assert found.profile["auc"] == pytest.approx(auc)
    else:
        predicted = model.predict(table[300:])
        assert found.profile["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - y[300:]) ** 2)))
        assert found.profile["r2"] == pytest.approx(r2_score(y[300:], predicted), abs=0.02)
    assert (found.profile["columns"], found.profile["d"]) == (3, 6)


@pytest.mark.parametrize("classes", [2, 3, 40])
@pytest.mark.parametrize("bayes", [0, 0.01, 0.2, 0.45])
def test_the_lower_end_is_reached_when_wrong_classes_are_equally_likely(classes, bayes):
    shares = np.array([1 - bayes, *[bayes / (classes - 1)] * (classes - 1)])
    one_nn = 1 - np.sum(shares**2)
    assert bayes_range(one_nn, classes) == pytest.approx((bayes, one_nn))


def test_bayes_range_stops_at_guessing():
    assert bayes_range(0.6, 2) == (0.5, 0.5)
    assert bayes_range(1, 4) == (0.75, 0.75)


TARGETS = {
    "square": lambda x, noise: x[:, 0] ** 2 + x[:, 1] + noise / 10,
    "prices": lambda x, noise: np.exp(0.8 * x[:, 0] + noise / 10),
    "skewed noise": lambda x, noise: np.exp(0.5 * x[:, 0] + 0.7 * noise),
}


@pytest.mark.parametrize("target", TARGETS)
def test_intervals_for_regression_cover_and_are_of_use(target, rng):
    def draw(rows):
        return (x := rng.normal(size=(rows, 3))), TARGETS[target](x, rng.normal(size=rows))

    def fresh_error():
        x, y = draw(2000)
        return np.mean((KNeighborsRegressor(5).fit(*draw(400)).predict(x) - y) ** 2)

    truth, rows = np.mean([fresh_error() for _ in range(60)]), []
    study = parse_study({"simulation": "dataset", "data": "digits", "K": 5})
    for _ in range(100):
        data = Data(*draw(500), task="regression")
        facts = {"numbers": study.variants[0].simulation.counts(data), "evidence": {}}
        rows.append(tabulate_scores(study, score(Job(study), data, 1), facts).table)
    table = pd.concat(rows)
    assert ((table.error_low <= truth) & (truth <= table.error_high)).mean() >= 0.92
    assert (table.error_high / table.error).median() < 8 and (table.error_low > 0).all()


def test_the_curse_applies_where_fewer_columns_do_much_better(rng):
    x = rng.lognormal(0, 2, (600, 12))
    assert briefly(frame(x)).profile["curse"] == "mild"
    found = briefly(frame(x, y=np.log(x[:, 0]) + rng.normal(size=600) > 0), "y")
    assert found.profile["curse"] == "applies" and "in fewer dimensions" in found.findings
