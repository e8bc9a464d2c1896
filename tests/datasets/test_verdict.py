"""What `diagnose` says of data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from knnexp import KnnexpError, diagnose

pytestmark = pytest.mark.slow


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def briefly(data, label=None, **options):
    return diagnose(data, label, threads=1, **{"d": "all", "n": "all", "seed": 0} | options)


def frame(x, **more):
    return pd.DataFrame(x).add_prefix("x").assign(**more)


@pytest.mark.parametrize(
    ("draw", "curse"),
    [
        (lambda rng: rng.normal(size=(90, 4)), "mild"),
        (lambda rng: rng.random((500, 2)) @ rng.normal(size=(2, 80)), "mild"),
        (lambda rng: rng.integers(2, size=(900, 6)), "mild"),
        (lambda rng: rng.random((500, 12)) @ rng.normal(size=(12, 80)), "softened"),
        (lambda rng: rng.exponential(size=(100, 30)), "applies"),
        (lambda rng: rng.lognormal(size=(500, 100)), "applies"),
    ],
)
def test_the_curse_needs_no_label(draw, curse, rng):
    found = diagnose(draw(rng))
    assert found.profile["curse"] == curse and found.profile["knn_helps"] is None
    assert found.table.empty and "--label" in found.findings.splitlines()[0]


def test_the_geometry_against_a_distance_matrix(rng):
    x = rng.exponential(size=(400, 25))
    p, distances = diagnose(x).profile, squareform(pdist(x)) + np.diag(np.full(400, np.inf))
    ratio = np.median(distances.min(axis=1)) / np.median(pdist(x))
    assert p["neighbor_ratio"] == pytest.approx(ratio, rel=0.01)
    assert p["shuffled_ratio"] == pytest.approx(1, abs=0.03)
    counts = np.bincount(distances.argsort(axis=1)[:, :5].ravel(), minlength=400)
    assert p["hubness"] == pytest.approx(stats.skew(counts))


def test_noise_columns_get_advice_and_no_lower_end(rng):
    x = rng.normal(size=(700, 60))
    found = briefly(frame(x, y=x[:, :3].sum(axis=1) > 0), "y")
    p, answer = found.profile, found.findings.splitlines()[0]
    assert (p["curse"], p["knn_helps"], p["bayes_low"]) == ("applies", "yes", None)
    assert p["selected_error"] < 0.07 < 0.15 < p["best_K_error"] and p["bayes_high"] < 0.1
    assert "on all 60 columns and" in answer and "x0, x1 and x2, so use fewer" in answer
    assert 51 <= p["best_K"] < found.table.K.max() and answer.count(". ") == 1


def test_trees_are_advised_for_a_board_and_more_rows_still_help(rng):
    x = rng.random((1500, 5))
    text = briefly(x, (x[:, :5] > [0.3, 0.2, 0.2, 0.1, 0.1]).all(axis=1)).findings
    assert "try boosted trees" in text.splitlines()[0] and "More rows are still helping" in text


def test_the_bayes_range_of_a_settled_problem(rng):
    x = rng.normal(size=(3000, 1))
    found = briefly(x, rng.random(3000) < expit(2 * x[:, 0]))
    bayes = stats.norm.expect(lambda z: expit(-2 * abs(z)))
    assert (
        bayes / 2 < found.profile["bayes_low"] < bayes < found.profile["bayes_high"] < bayes + 0.05
    )
    assert "More rows show no clear gain" in found.findings


def test_a_rare_class_is_judged_by_its_auc(rng):
    y = rng.random(2000) < 0.05
    found = briefly(rng.normal(size=(2000, 4)) + np.outer(y, [1.4, 0, 0, 0]), y)
    assert found.profile["knn_helps"] == "yes" and 0.7 < found.profile["auc"] < 0.87
    assert "AUC" in found.findings.splitlines()[0]
    assert found.profile["bayes_high"] < y.mean() + 0.01


@pytest.mark.parametrize("y", [np.arange(600) % 2, np.arange(600) % 12 == 0, np.arange(600) / 7])
def test_labels_that_are_noise(y, rng):
    assert briefly(rng.normal(size=(600, 3)), y).profile["knn_helps"] == "no"


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_gaps_categories_and_scores_are_those_of_a_scikit_learn_pipeline(classes, rng):
    table = frame(rng.normal(size=(500, 2)) * [1, 50], kind=rng.choice(list("abcd"), 500))
    signal = table.x0 + (table.kind == "b") + rng.normal(size=500)
    y = pd.qcut(signal, classes, labels=False) if classes else signal
    # A mean that had seen the test rows would be far off.
    table.loc[300:, "x1"] += 60
    table.loc[rng.random(500) < 0.2, "x1"] = np.nan
    both = table.assign(y=y)
    found = briefly(both[:300], "y", test=both[300:], K=9)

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


def subjects(rng, jitter, count=80, each=6):
    x = np.repeat(rng.normal(size=(count, 12)), each, axis=0)
    ids = np.repeat(np.arange(count), each)
    return frame(x + jitter * rng.normal(size=x.shape), y=rng.integers(2, size=count)[ids]), ids


@pytest.mark.parametrize("jitter", [0, 0.01, 0.2])
def test_copies_and_near_copies_are_found_and_both_errors_shown(jitter, rng):
    found = briefly(subjects(rng, jitter)[0].sample(frac=1, random_state=0), "y")
    p = found.profile
    assert 78 <= p["groups"] <= 80 and p["ungrouped_error"] < 0.02 and p["knn_helps"] != "yes"
    assert p["best_K_error_low"] < 0.5 < p["best_K_error_high"] and p["best_K_error_se"] > 0.05
    assert "ignore the groups give 0.0" in found.findings


def test_a_few_near_copies_are_found_too(rng):
    x = rng.normal(size=(600, 8))
    assert diagnose(np.r_[x, x[:15] + 1e-3]).profile["groups"] == 600


def test_a_named_group_that_is_too_loose_to_be_found(rng):
    table, ids = subjects(rng, 0.8, count=40, each=20)
    assert briefly(table, "y").profile["best_K_error"] < 0.2
    p = briefly(table.assign(patient_id=ids), "y", group="patient_id").profile
    assert p["groups"] == 40 and p["best_K_error"] > 0.3 and p["knn_helps"] != "yes"


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, y: rng.random((len(y), 3)) < np.where(y % 2, 0.85, 0.15)[:, None],
        lambda rng, y: (rng.normal(size=(len(y), 12)) / 3 + rng.normal(size=(len(y), 1))) > 0,
        lambda rng, y: rng.normal(size=(len(y), 2)).round(1),
        lambda rng, y: rng.normal(size=(30, 10))[y] + rng.normal(size=(len(y), 10)) / 20,
    ],
    ids=["symptoms", "related symptoms", "rounded", "tight classes"],
)
def test_chance_repeats_and_classes_are_no_groups(draw, rng):
    y = np.arange(600) % 30
    assert briefly(draw(rng, y) * 1.0, y, K=1).profile["groups"] == 0


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_rows_of_the_training_file_are_not_scored_as_held_out(jitter, rng):
    table = subjects(rng, 0, count=300, each=1)[0]
    again = table[:60] + np.c_[jitter * rng.normal(size=(60, 12)), np.zeros(60)]
    found = briefly(table[:200], "y", test=pd.concat([again, table[200:]]), K=1)
    assert found.profile["test_rows"] == 100 and found.profile["best_K_error"] > 0.35
    assert "Not scored: 60 of the test file's 160 rows" in found.findings


def test_the_training_file_is_no_test_file(rng):
    for x in (rng.random((50, 3)), rng.integers(2, size=(50, 3))):
        table = frame(x, y=np.arange(50) % 2)
        with pytest.raises(KnnexpError, match="none is held out"):
            briefly(table, "y", test=table[::-1])


def test_a_row_number_changes_nothing_and_the_headline_explains_the_table(rng):
    table = frame(x := rng.normal(size=(120, 3)), y=x[:, 0] + rng.normal(size=120) > 0)
    found = diagnose(table, "y", threads=1)
    pd.testing.assert_frame_equal(diagnose(table.assign(id=range(120)), "y").table, found.table)
    row = found.table.query(f"d == 3 and n == 96 and K == {found.profile['best_K']}").iloc[0]
    assert (
        f"The table has {row.error:.2f}" in found.findings
        or f"{row.error:.2f}" == f"{found.profile['best_K_error']:.2f}"
    )


def test_a_diagnosis_shows_itself_and_writes_nothing(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = briefly(pd.DataFrame({"<b>": rng.random(40), "y": np.arange(40) % 2}), "y")
    page = found._repr_html_()
    assert "&lt;b&gt;" in page and "<img" in page and repr(found) in found.findings
    assert len(found.figure().axes) == 5 and not any(tmp_path.iterdir())


@pytest.mark.parametrize("rows", [5, 6, 11])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_handful_of_rows_is_unclear(rows, task, rng):
    found = diagnose(rng.random((rows, 2)), np.arange(rows) % 2, task=task)
    assert found.profile["knn_helps"] != "yes" and "nan" not in found.findings
    found.figure()


def test_the_command_and_python_agree_with_or_without_a_label(project, rng):
    table = frame(x := rng.normal(size=(60, 3)), y=np.where(x[:, 0] > 0, "a", "b"))
    table.to_csv(file := project.folder / "t.csv", index=False)
    for label in ("y", None):
        output = project.knnexp("data", "t.csv", *(["--label", label] if label else []))
        found = diagnose(file, label)
        assert found.findings in output and list(project.table("t/profile")) == list(found.profile)
        pd.testing.assert_frame_equal(project.table("t"), found.table, check_dtype=False)
    assert "byte for byte" in project.knnexp("verify", "results/manifest.json")
