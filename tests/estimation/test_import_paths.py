"""An import path in a config reaches estimator classes, and runs nothing else."""

import sys

import pytest

from knnexp import KnnexpError, run_study
from knnexp.estimation import import_paths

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
def test_only_estimator_classes_are_called(path, is_nested, tmp_path):
    estimator = {"use": path, "file": str(tmp_path / "made"), "arr": [1]}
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


def test_a_cache_of_pickles_is_refused():
    with pytest.raises(KnnexpError, match="would load pickles"):
        run_study(STUDY, estimator={"use": "sklearn.pipeline.Pipeline", "memory": "cache"})


def test_our_own_classes_and_scikit_learns_are_found():
    assert import_paths.estimator_class("knnexp.KNNClassifier").__name__ == "KNNClassifier"
    assert import_paths.estimator_class("sklearn.svm.SVC").__name__ == "SVC"
