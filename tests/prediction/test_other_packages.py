"""Other packages' estimators: what ran is what the table says."""

import json
import os
import re

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from knnexp import KnnexpError, run_study
from knnexp.prediction.foreign import Foreign
from knnexp.simulations.registry import parse_study
from knnexp.study.axes import label_of
from knnexp.study.estimator_choice import EstimatorChoice

STUDY = {"simulation": "knn_error", "problem": "waves", "d": 3, "n": 60, "trials": 3}
STUDY |= {"test_points": 100}
KNN, TREE = "sklearn.neighbors.KNeighborsClassifier", "sklearn.tree.DecisionTreeClassifier"
SEARCH = {"use": "sklearn.model_selection.GridSearchCV", "estimator": {"use": KNN}, "cv": 2}
SCALER = {"use": "sklearn.preprocessing.MinMaxScaler"}


def run(**keys):
    return run_study(STUDY | keys, threads=1)


def pipeline(*steps):
    named = [[f"s{place}", step] for place, step in enumerate(steps)]
    return {"use": "sklearn.pipeline.Pipeline", "steps": named}


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "l3"])
def test_every_k_nn_gets_the_studys_k_and_metric(metric):
    estimators = {
        "built in": "knn",
        "theirs": KNN,
        "ours": "knnexp.KNNClassifier",
        "inside": pipeline({"use": "sklearn.preprocessing.FunctionTransformer"}, {"use": KNN}),
        "object": make_pipeline(FunctionTransformer(), KNeighborsClassifier()),
    }
    table = run(estimator=estimators, K=[1, 9, "n/4", 99], metric=metric, labels="sampled")
    errors = table.pivot(index="K", columns="estimator", values="error")
    assert errors.index.tolist() == [1, 9, 15] and (errors.nunique(axis=1) == 1).all()


def test_so_does_a_function_that_names_k_and_a_regressor_and_a_data_set():
    def own(K):
        return KNeighborsClassifier(K)

    table = run(estimator=["knn", own], K=[1, 9], labels="sampled")
    assert table.error[:2].tolist() == table.error[2:].tolist()
    both = ["knn", "sklearn.neighbors.KNeighborsRegressor"]
    for query in ("origin", "random"):
        study = {"simulation": "epe", "d": 2, "n": 30, "K": [2, 7], "trials": 4, "query": query}
        epe = run_study(study, estimator=both, sampling="full", threads=1).epe.to_numpy()
        assert epe[:2] == pytest.approx(epe[2:])
    study = {"simulation": "dataset", "data": "digits", "d": 10, "n": 200, "K": [1, 31]}
    errors = run_study(study, estimator=["knn", KNN], threads=1).error.to_numpy()
    assert errors[:2] == pytest.approx(errors[2:], abs=0.01) and errors[3] > errors[2] + 0.05


@pytest.mark.parametrize(
    ("estimator", "takes"),
    [
        ({"use": KNN, "n_neighbors": 5}, ["metric"]),
        ({"use": KNN, "p": 1}, ["K"]),
        (KNeighborsClassifier(7), ["metric"]),
        (SEARCH | {"param_grid": {"n_neighbors": [1, 3]}}, ["metric"]),
        (pipeline({"use": "sklearn.manifold.Isomap"}, {"use": TREE}), []),
        (lambda: KNeighborsClassifier(), []),
    ],
)
def test_what_an_entry_sets_itself_stays(estimator, takes):
    (setting,) = parse_study(STUDY | {"estimator": estimator}).settings()["estimator"].values()
    assert setting["takes"] == takes


class Fussy(ClassifierMixin, BaseEstimator):
    """It fails in some trials of the smaller n, and warns in all of the larger."""

    def __init__(self, least=50):
        self.least = least

    def fit(self, x, y):
        if len(x) < self.least and (x[0, 0] > 0 or self.least > 50):
            raise ValueError("too\nfew")
        if len(x) >= self.least:
            np.log(np.zeros(1))
        self.rows_ = {"all": np.array([len(x)])}
        return self

    def predict(self, x):
        return x[:, 1] > 0


def test_a_failed_fit_empties_its_cell_and_no_other():
    estimators = {"knn": "knn", "fussy": {"use": lambda: Fussy(), "record": "rows_.all"}}
    with pytest.warns(UserWarning) as caught:
        table = run(estimator=estimators, compare_to="knn", n=[20, 60], K=[1, 3], trials=9)
    knn, small, large = table[:4], table[4:6], table[6:]
    assert knn.error.notna().all() and not knn.failed.any()
    assert (
        small.filter(regex="^(error|excess|all)")
        .drop(columns="error_exact", errors="ignore")
        .isna()
        .all(axis=None)
    )
    assert 0 < small.failed.iloc[0] < 9 and set(small.failure) == {"ValueError: too few"}
    assert large.error_diff.notna().all() and set(large.warned) == {9} and set(large["all"]) == {60}
    assert [str(warning.message) for warning in caught] == [
        f"{small.failed.iloc[0]} fits of 'fussy' failed, in 1 of 2 cells, which has no estimate. "
        "At d=3, n=20: ValueError: too few",
        "9 fits of 'fussy' warned, in 1 of 2 cells. At d=3, n=60: RuntimeWarning: divide by zero "
        "encountered in log",
    ]


def test_an_estimator_that_fails_everywhere_fails_the_run():
    with pytest.raises(KnnexpError, match=r"failed everywhere.* 'Fussy' .*ValueError: too few"):
        run(estimator=["knn", Fussy(999)])


def test_record_keeps_what_a_search_chose():
    grid = {"param_grid": {"n_neighbors": [1, 21]}, "record": ["best_params_.n_neighbors"]}
    table = run(problem="constant", n=200, estimator=SEARCH | grid)
    assert table.n_neighbors[0] == 21 and table.n_neighbors_se[0] == 0


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SEARCH | {"param_grid": {"n_neighbours": [1]}}, "Did you mean 'n_neighbors'?"),
        ({"use": TREE, "record": "tree_.depth"}, "tree_.depth cannot be recorded"),
        ({"use": TREE, "record": "classes_"}, "as one number"),
        ({"use": TREE, "record": "__class__"}, "must be a list such as"),
        ({"use": TREE, "record": "tree_.n"}, "name of a key or a column"),
        ({"use": "knn", "record": "a"}, "nothing to record"),
    ],
)
def test_refusals(estimator, message):
    with pytest.raises(KnnexpError, match=re.escape(message)):
        run(estimator=estimator)


@pytest.mark.parametrize("written", [[0, 2], "(0, 2)"])
def test_a_tuple_can_be_written_and_a_label_shows_nested_parameters(written):
    estimator = pipeline(SCALER | {"feature_range": written}, {"use": TREE, "max_depth": 2})
    grid = {"s0__feature_range": [[0, 1], [-1, 1]]}
    assert run(estimator=SEARCH | {"estimator": estimator, "param_grid": grid}).failed[0] == 0
    assert label_of(EstimatorChoice.read(estimator).setting()) == (
        "sklearn.pipeline.Pipeline, steps=[[s0, MinMaxScaler(feature_range=[0, 2])], "
        "[s1, DecisionTreeClassifier(max_depth=2)]]"
    )


BOOSTERS = {"xgboost": "xgboost.XGBClassifier", "lightgbm": "lightgbm.LGBMClassifier"}


@pytest.fixture(params=BOOSTERS)
def booster(request):
    pytest.importorskip(request.param)
    return {"use": BOOSTERS[request.param], "n_estimators": 3}


def test_a_booster_gets_one_thread_and_classes_without_a_gap(booster, capsys):
    def outer_classes(x):
        return np.where(x[:, :1] > 0, [0.9, 0, 0.1], [0.1, 0, 0.9])

    assert Foreign(EstimatorChoice.read(booster).build)._fresh(0).n_jobs == 1
    study = {key: value for key, value in STUDY.items() if key != "problem"}
    row = run_study(study, eta=outer_classes, n=300, estimator=booster, threads=1).iloc[0]
    assert row.failed == 0 and row.error < 0.15 and capsys.readouterr().out == ""


@pytest.mark.parametrize("quiet", [{}, {"verbosity": 0}])
def test_a_boosters_misspelt_parameter_is_refused_and_an_extra_one_is_not(booster, quiet):
    quiet = {"verbosity": -1} if quiet and "lightgbm" in booster["use"] else quiet
    with pytest.raises(KnnexpError, match=r"no parameter 'max_dept'\. Did you mean 'max_depth'"):
        run(estimator=booster | quiet | {"max_dept": 2})
    with pytest.raises(KnnexpError, match="no parameter 'max_dept'"):
        run(estimator=SEARCH | {"estimator": booster | quiet, "param_grid": {"max_dept": [2]}})
    assert run(estimator=booster | quiet | {"max_bin": 15}).warned[0] == 0


def test_a_run_says_what_failed_in_its_summary_and_its_report(project):
    wine = load_wine(as_frame=True).frame
    wine.to_csv(project.folder / "wine.csv", index=False)
    qda = "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis"
    flags = ["--label", "target", "--estimator", f"knn,{qda}", "--seed", "0", "--d", "1,all"]
    output = project.knnexp("data", "wine.csv", *flags)
    (said,) = re.findall(r"fits? of .* failed, in \d+ of \d+ cells, .*? At d=\d+, n=10", output)
    assert said.split("failed")[1] in (project.results / "report.html").read_text("utf-8")
    table = project.table("wine").query("estimator != 'knn'")
    assert (table.error.isna() == (table.failed > 0)).all() and table.error.iloc[-1] < 0.05


MODEL = """
from sklearn.dummy import DummyClassifier

class Model(DummyClassifier):
    def predict(self, x):
        return x[:, {}] > 0
"""


def test_an_editable_package_is_accepted_and_an_edit_reruns_its_jobs(project, tmp_path):
    """The files are those that `pip install -e` leaves."""
    code, site = tmp_path / "lab" / "src", tmp_path / "site"
    (code / "lab_models").mkdir(parents=True)
    (info := site / "lab-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    (info / "RECORD").write_text("_lab.pth,,\n")
    origin = {"url": code.parent.as_uri(), "dir_info": {"editable": True}}
    (info / "direct_url.json").write_text(json.dumps(origin))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (site, code)))}
    project.write_config({"studies": {"s": STUDY | {"estimator": "lab_models.Model"}}})
    errors = []
    for column in ("0", "1 + 0"):
        (code / "lab_models" / "__init__.py").write_text(MODEL.format(column))
        project.run("results/tables/s.csv", env=env)
        errors.append(project.table("s").error[0])
    assert errors[0] > 0.4 and errors[1] < 0.3
