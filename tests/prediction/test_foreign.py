"""An import path in a config reaches estimator classes, and runs nothing else."""

import sys

import pytest

from knnexp import KnnexpError, run_study
from knnexp.prediction import packages

STUDY = {"simulation": "knn_error", "problem": "ramp", "d": 2, "n": 20, "trials": 1}


@pytest.mark.parametrize(
    "path",
    [
        "pathlib.Path",
        "this.s",
        "numpy.save",
        "sklearn.datasets.dump_svmlight_file",
        "sklearn.utils.Bunch",
        "sklearn.base.np.save",
        "knnexp.__main__.main",
        "sklearn.tests.test_base.K",
        "sklearn.absent.Thing",
    ],
)
@pytest.mark.parametrize("is_nested", [False, True])
def test_only_estimator_classes_are_called(path, is_nested, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    estimator = {"use": path, "f": "made", "arr": [1]}
    if is_nested:
        estimator = {"use": "sklearn.ensemble.BaggingClassifier", "estimator": estimator}
    with pytest.raises(KnnexpError, match=r"is not|cannot be imported|unknown estimator"):
        run_study(STUDY, estimator=estimator)
    assert not any(tmp_path.iterdir()) and "this" not in sys.modules


def test_a_module_that_is_not_installed_is_not_even_imported(tmp_path, monkeypatch):
    (tmp_path / "stray.py").write_text(f"import sklearn\nopen({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(KnnexpError, match="not in an installed package"):
        run_study(STUDY, estimator="stray.Model")
    assert not (tmp_path / "ran").exists()


PIPELINE = {"use": "sklearn.pipeline.Pipeline", "steps": [["svc", {"use": "sklearn.svm.SVC"}]]}
SEARCH = {"use": "sklearn.model_selection.GridSearchCV", "estimator": PIPELINE, "cv": 2}


@pytest.mark.parametrize(
    "estimator",
    [
        PIPELINE | {"memory": "cache"},
        SEARCH | {"estimator": PIPELINE | {"memory": "cache"}},
        SEARCH | {"param_grid": {"memory": ["cache"]}},
        SEARCH | {"param_grid": [{"svc__C": [1]}, {"step__memory": [None, "cache"]}]},
        {"use": lambda **keys: None, "memory": "cache"},
    ],
)
def test_a_cache_of_pickles_is_refused_at_any_depth(estimator):
    with pytest.raises(KnnexpError, match="would load pickles"):
        run_study(STUDY, estimator=estimator)


@pytest.mark.parametrize(
    "grid", [{"svc__model_path": ["m"]}, {"svc__kernel": ["k.pkl"]}, {"svc__kernel": ["../k"]}]
)
def test_another_package_is_not_handed_a_file(grid):
    with pytest.raises(KnnexpError, match="names a file or a folder"):
        run_study(STUDY, estimator=SEARCH | {"param_grid": grid})


def test_an_ordinary_search_is_not_taken_for_either():
    grid = {"svc__kernel": ["linear", "rbf"], "svc__C": ["1.0e-3", 0.5], "memory": [None]}
    assert len(run_study(STUDY, estimator=SEARCH | {"param_grid": grid})) == 1


def test_our_own_classes_and_scikit_learns_are_found():
    assert packages.estimator_class("knnexp.KNNClassifier").__name__ == "KNNClassifier"
    assert packages.estimator_class("sklearn.svm.SVC").__name__ == "SVC"
