"""`knnexp.diagnose`, as a notebook uses it and beside the command."""

import numpy as np
import pandas as pd
import pytest
from conftest_datasets import briefly, frame

from knnexp import KnnexpError, diagnose

pytestmark = pytest.mark.slow


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.mark.parametrize("options", [{"task": "clustering"}, {"decimal": ";"}])
def test_bad_options_are_refused_before_the_file_is_read(options):
    with pytest.raises(KnnexpError, match=next(iter(options))):
        diagnose("missing.csv", **options)


def test_a_diagnosis_shows_itself_and_writes_nothing(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = briefly(pd.DataFrame({"<b>": np.arange(400) % 2, "y": np.arange(400) % 2}), "y")
    page = found._repr_html_()
    assert (
        "&lt;b&gt;" in page
        and "<img" in page
        and "<table" in page
        and repr(found) in found.findings
    )
    assert len(found.figure().axes) == 5 and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rows", "task"),
    [(5, "classification"), (5, "regression"), (6, "regression"), (11, "classification")],
)
def test_a_handful_of_rows_is_unclear(rows, task, rng):
    found = diagnose(rng.random((rows, 2)), np.arange(rows) % 2, task=task, seed=0, threads=1)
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
