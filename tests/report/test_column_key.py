"""The key explains every column that a run writes."""

import json

import pandas as pd
import pytest

from knnexp.report.column_key import AS_ABOVE, key

pytest_plugins = ["conftest_awkward"]


def key_of(folder, columns, settings=None):
    pd.DataFrame(columns=columns).to_csv(folder / "s.csv", index=False)
    studies = {"s": {"settings": settings}} if settings else {}
    return dict(key(["s"], {"tables/s.csv": folder / "s.csv"}, studies))


@pytest.mark.slow
@pytest.mark.parametrize("run", ["lectures", "awkward"])
def test_no_column_is_left_unexplained(request, run):
    results = request.getfixturevalue(run).results
    settings = json.loads((results / "manifest.json").read_bytes())["config"]["studies"]
    studies = {name: {"settings": one} for name, one in settings.items()}
    files = {file.relative_to(results).as_posix(): file for file in results.glob("tables/**/*.csv")}
    tables = [name.removeprefix("tables/").removesuffix(".csv") for name in files]
    assert [names for names, meaning in key(tables, files, studies) if meaning == AS_ABOVE] == []


def test_a_study_explains_its_own_axes_and_quantities(tmp_path):
    settings = {"simulation": "epe", "d": 1, "n": 9, "noise": [0, 1]}
    found = key_of(tmp_path, ["noise", "epe", "epe_se", "bias2", "bias2_se"], settings)
    assert [*found] == ["noise", "epe", "bias2", "…_se"]
    assert found["epe"].startswith("EPE at the origin. Expected prediction error")


def test_an_ending_needs_the_column_that_it_follows(tmp_path):
    assert "95%" not in key_of(tmp_path, ["bayes_low"])["bayes_low"]
