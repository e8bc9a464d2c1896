"""Copies, near-copies and groups, on data where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from conftest_datasets import frame, without_rivals

from knnexp import KnnexpError, diagnose
from knnexp.datasets.leaks import separated
from knnexp.datasets.reading.loader import load_data

pytestmark = pytest.mark.slow


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def subjects(rng, jitter, count=80, each=6):
    x = np.repeat(rng.normal(size=(count, 12)), each, axis=0)
    ids = np.repeat(np.arange(count), each)
    return frame(x + jitter * rng.normal(size=x.shape), y=rng.integers(2, size=count)[ids]), ids


@pytest.mark.parametrize("jitter", [0, 0.01, 0.2])
def test_copies_and_near_copies_are_found(jitter, rng):
    table, ids = subjects(rng, jitter)
    order = rng.permutation(len(table))
    groups = separated(load_data(table.iloc[order], label="y"), 1).groups
    assert 78 <= len(set(groups)) <= 80 and len({*zip(groups, ids[order], strict=True)}) == 80


def test_the_errors_with_and_without_the_groups_are_both_shown(rng):
    found = without_rivals(subjects(rng, 0.2)[0].sample(frac=1, random_state=0), "y")
    p = found.profile
    assert 78 <= p["groups"] <= 80 and p["ungrouped_error"] < 0.02 and p["knn_helps"] != "yes"
    assert p["best_K_error_low"] < 0.5 < p["best_K_error_high"] and p["best_K_error_se"] > 0.05
    assert "ignore the groups give 0.0" in found.findings


def test_a_few_near_copies_are_found_too(rng):
    x = rng.normal(size=(600, 8))
    assert diagnose(np.r_[x, x[:15] + 1e-3]).profile["groups"] == 600


def test_a_named_group_that_is_too_loose_to_be_found(rng):
    table, ids = subjects(rng, 0.8, count=40, each=20)
    assert separated(load_data(table, label="y"), 1).groups is None
    p = without_rivals(table.assign(patient_id=ids), "y", group="patient_id").profile
    assert p["groups"] == 40 and p["best_K_error"] > 0.3 and p["knn_helps"] != "yes"
    assert p["ungrouped_error"] < 0.2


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
    assert separated(load_data(draw(rng, y) * 1.0, label=y), 1).groups is None


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_rows_of_the_training_file_are_not_scored_as_held_out(jitter, rng):
    table = subjects(rng, 0, count=300, each=1)[0]
    again = table[:60] + np.c_[jitter * rng.normal(size=(60, 12)), np.zeros(60)]
    found = without_rivals(table[:200], "y", test=pd.concat([again, table[200:]]), K=1)
    assert found.profile["test_rows"] == 100 and found.profile["best_K_error"] > 0.35
    assert "Not scored: 60 of the test file's 160 rows" in found.findings


def test_the_training_file_is_no_test_file(rng):
    for x in (rng.random((50, 3)), rng.integers(2, size=(50, 3))):
        table = frame(x, y=np.arange(50) % 2)
        with pytest.raises(KnnexpError, match="none is held out"):
            without_rivals(table, "y", test=table[::-1])
