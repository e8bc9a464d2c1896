"""Groups, series and give-away columns, on data where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from conftest_datasets import briefly, frame, without_rivals
from scipy.signal import lfilter
from sklearn.neighbors import KNeighborsRegressor

from knnexp import KnnexpError
from knnexp.datasets.copies import find_groups
from knnexp.datasets.leaks import separated
from knnexp.datasets.reading.loader import load_data
from knnexp.datasets.splits import splits

pytestmark = pytest.mark.slow


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def subjects(rng, jitter, count=80, each=6):
    x = np.repeat(rng.normal(size=(count, 12)), each, axis=0)
    ids = np.repeat(np.arange(count), each)
    return frame(x + jitter * rng.normal(size=x.shape), y=rng.integers(2, size=count)[ids]), ids


def series(rng, rows=1200):
    """The label drifts as the features do, and has nothing to do with them."""
    z = lfilter([0.25], [1, -0.97], rng.normal(size=(rows, 7)), axis=0)
    return frame(z[:, 1:], y=np.where(z[:, 0] > 0, "up", "down"))


def opening(found):
    return found.findings.splitlines()[0]


@pytest.mark.parametrize("jitter", [0, 0.01, 0.2])
def test_copies_and_near_copies_are_found(jitter, rng):
    table, ids = subjects(rng, jitter)
    order = rng.permutation(len(table))
    groups = separated(load_data(table.iloc[order], label="y"), 1).groups
    assert 78 <= len(set(groups)) <= 80 and len({*zip(groups, ids[order], strict=True)}) == 80


def test_the_opening_gives_both_errors_and_independent_settles_it(rng):
    table = subjects(rng, 0.2)[0].sample(frac=1, random_state=0)
    p = (found := without_rivals(table, "y")).profile
    assert p["dependence"] == "groups" and p["ungrouped_error"] < 0.02 and p["knn_helps"] != "yes"
    assert p["best_K_error_low"] < 0.5 < p["best_K_error_high"] and p["best_K_error_se"] > 0.05
    for words in (
        f"{p['best_K_error']:.2f}",
        "draws, its error is 0.0",
        "--group",
        "--independent",
    ):
        assert words in opening(found)
    assert "Bayes" not in found.findings and p["bayes_low"] is None
    settled = without_rivals(table, "y", independent=True)
    assert settled.profile["dependence"] == "none" and "--" not in opening(settled)
    assert settled.profile["best_K_error"] == p["ungrouped_error"]


def test_groups_without_an_effect_leave_the_random_splits(rng):
    x = np.repeat(rng.normal(size=(150, 6)), 4, axis=0)
    table = frame(x + rng.normal(size=x.shape) / 100, y=rng.integers(2, size=600))
    table = table.sample(frac=1, random_state=0)
    found = without_rivals(table, "y")
    assert found.profile["dependence"] == "none" and "changes little" in found.findings
    assert found.table.equals(without_rivals(table, "y", independent=True).table)


def test_a_named_group_that_is_too_loose_to_be_found(rng):
    table, ids = subjects(rng, 0.8, count=40, each=20)
    assert find_groups(load_data(table, label="y"), 1) is None
    found = without_rivals(table.assign(patient_id=ids), "y", group="patient_id")
    p = found.profile
    assert p["groups"] == 40 and p["best_K_error"] > 0.3 and p["knn_helps"] != "yes"
    assert p["ungrouped_error"] < 0.2 and "--independent" not in found.findings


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


@pytest.mark.parametrize("has_dates", [False, True])
def test_a_series_does_not_beat_guessing(has_dates, rng):
    table = series(rng)
    if has_dates:
        table["day"] = pd.date_range("2020-01-01", periods=len(table)).strftime("%Y-%m-%d")
    p = (found := without_rivals(table, "y")).profile
    assert p["dependence"] == "order" and p["knn_helps"] != "yes"
    assert p["ungrouped_error"] < 0.2 and p["best_K_error"] > 0.35
    assert "--time" in opening(found) and ("'day'" in opening(found)) == has_dates


def test_a_series_that_was_recorded_class_after_class(rng):
    table = series(rng).assign(y=np.arange(1200) // 400)
    p = without_rivals(table, "y").profile
    # Blocks of the whole file would hide each class from its own rows, and err nearly always.
    assert p["dependence"] == "order" and p["ungrouped_error"] + 0.2 < p["best_K_error"] < 0.75


@pytest.mark.parametrize("by", [["y"], ["x0"], ["y", "x0"]])
@pytest.mark.parametrize("classes", [0, 2, 40])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_file_that_is_merely_sorted_is_split_at_random(by, classes, columns, rng):
    y = rng.normal(size=400) if not classes else np.arange(400) % classes
    table = frame(y[:, None] + rng.normal(size=(400, columns)) / 5, y=y).sort_values(by)
    task = "classification" if classes else "regression"
    assert separated(load_data(table, label="y", task=task), 1).dependence == "none"


def test_with_time_each_split_trains_on_earlier_rows_alone(rng):
    table = frame(x := rng.normal(size=(400, 2)), y=x[:, 0], year=rng.integers(1980, 2020, 400))
    data, year = separated(load_data(table, label="y", time="year"), 1), table.year.to_numpy()
    parts, losses = [*splits(data, 0, 5, 1000)], []
    for split in parts:
        assert year[split.training].max() < year[split.held_out].min()
        rows = split.training[: min(len(part.training) for part in parts)]
        predicted = KNeighborsRegressor(3).fit(x[rows], x[rows, 0]).predict(x[split.held_out])
        losses += [*(predicted - x[split.held_out, 0]) ** 2]
    found = without_rivals(table, "y", time="year", K=3, scale="none")
    assert len(parts) == 5 and found.profile["best_K_error"] == pytest.approx(np.mean(losses))
    assert found.profile["dependence"] == "order" and "--time" not in found.findings


def test_two_times_are_enough_and_one_is_not(rng):
    table = frame(x := rng.normal(size=(900, 2)), y=x[:, 0] > 0, wave=np.arange(900) // 600)
    p = without_rivals(table, "y", time="wave").profile
    assert p["n"] == 600 and p["best_K_error_low"] < p["best_K_error_high"] < 0.5
    with pytest.raises(KnnexpError, match="same in every row"):
        without_rivals(table.assign(wave=1), "y", time="wave")


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_rows_of_the_training_file_are_not_scored_as_held_out(jitter, rng):
    table = subjects(rng, 0, count=300, each=1)[0]
    again = table[:60] + np.c_[jitter * rng.normal(size=(60, 12)), np.zeros(60)]
    found = without_rivals(table[:200], "y", test=pd.concat([again, table[200:]]), K=1)
    p = found.profile
    assert (94 if jitter else 100) <= p["test_rows"] <= 100 and p["best_K_error"] > 0.35
    assert p["ungrouped_error"] == pytest.approx(p["best_K_error"] / 1.6, abs=0.03)
    assert f"leaving out {160 - p['test_rows']}" in found.findings


def test_the_training_file_is_no_test_file(rng):
    for x in (rng.random((50, 3)), rng.integers(2, size=(50, 3))):
        table = frame(x, y=np.arange(50) % 2)
        with pytest.raises(KnnexpError, match="none is held out"):
            without_rivals(table, "y", test=table[::-1])


@pytest.mark.parametrize("task", ["classes", "amounts"])
def test_a_giveaway_is_named_with_the_error_without_it(task, rng):
    status = rng.integers(6, size=400) if task == "classes" else rng.lognormal(size=400)
    y = status % 2 if task == "classes" else 1.19 * status
    table = frame(rng.normal(size=(400, 3)), status=status, flag=(status > 2) * 1, y=y)
    p = (found := briefly(table, "y")).profile
    assert p["giveaways"] == "status" and "'status'" in opening(found)
    assert "'flag'" in opening(found) and "Bayes" not in found.findings
    alone = without_rivals(table, "y", ignore=["status", "flag"]).profile
    assert p["without_giveaways_error"] == pytest.approx(alone["best_K_error"], rel=0.1)


def test_a_strong_predictor_is_no_giveaway(rng):
    table = frame(x := rng.normal(size=(1000, 3)), y=x[:, 0] + rng.normal(size=1000) / 4 > 0)
    assert without_rivals(table, "y").profile["giveaways"] is None


def test_categories_do_not_make_groups(rng):
    kinds = rng.integers(40, size=800)
    names = {name: np.char.add(name, (kinds % m).astype(str)) for name, m in (("a", 5), ("b", 40))}
    table = frame(rng.normal(size=(800, 2)).cumsum(axis=1) / 9, **names, c=names["b"], y=kinds % 2)
    assert separated(load_data(table, label="y"), 1).dependence == "none"
