"""Which rows a figure or a table takes, and which requests are refused before the run."""

import subprocess
import sys

import pandas as pd
import pytest

from knnexp import KnnexpError
from knnexp.plotting.choice import for_table
from knnexp.plotting.requests import TableRequest
from knnexp.plotting.sources import of_table
from knnexp.runs.plan import Plan

ERRORS = {"simulation": "knn_error", "problem": "gaussians", "d": [2, 8], "n": [20, 1000]}
STUDIES = {
    "w": ERRORS
    | {"K": [1, 5], "separation": [0, 2], "compare_to": "plain"}
    | {"estimator": {"plain": "knn", "ls": "sklearn.linear_model.RidgeClassifier"}},
    "ramp": ERRORS | {"problem": "ramp", "n": 1000},
    "waves": ERRORS | {"problem": "waves", "n": 1000},
    "edge": {"simulation": "cube_edge", "d": "1..30", "n": 50, "K": [1, 2]},
    "real": {"simulation": "dataset", "data": "digits", "n": [100, "all"]},
}
WHERE = {"n": 1000, "K": 5, "separation": 2}
FIGURE = {"from": "w", "x": "d", "series": "estimator", "where": WHERE}
LS = WHERE | {"estimator": "ls"}


def plan(**config):
    return Plan({"studies": STUDIES} | config)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"from": "wavs"}, "key 'from': unknown study 'wavs'. Did you mean 'waves'"),
        ({"x": "dd"}, "key 'x': unknown axis 'dd'"),
        ({"y": "eror"}, "key 'y': unknown quantity 'eror'. Did you mean 'error'"),
        ({"seris": "K"}, "Did you mean 'series'"),
        ({"series": None}, r"differ in estimator \(plain, ls\)"),
        ({"where": {"K": 5}}, r"differ in n \(20, 1000\) and separation \(0, 2\)"),
        ({"where": WHERE | {"n": 999}}, "no row has n = 999. Choose from: 20, 1000"),
        ({"where": WHERE | {"metric": "cosine"}}, "no row has metric = cosine"),
        ({"where": WHERE | {"n": []}}, "give 'n' a value"),
        ({"where": "n=5"}, "expected axes with their values"),
        ({"panels": "d"}, "d is already in 'x'"),
        ({"y": "K"}, "K is a result only with"),
        ({"y": "error_exact", "where": LS}, "will have no error_exact"),
        ({"y": "distance", "where": LS}, "will have no distance"),
        ({"y": "error_diff", "log": "y"}, "can be negative"),
        ({"y": "error_diff", "where": {"n": 20, "separation": 2}}, r"differ in K \(1, 5\)"),
        ({"x": "separation", "where": {"d": 2, "n": 20, "K": 1}, "log": "x"}, "above 0"),
        ({"log": "z"}, "expected x, y, xy or none"),
        ({"y_range": [1, 0]}, "lower end and the upper"),
        ({"from": ["ramp", "waves"], "where": {}}, r"differ in study \(ramp, waves\)"),
        ({"from": "ramp", "where": {}, "y": "error_diff"}, "needs the key 'compare_to'"),
        ({"from": "ramp", "where": {}, "series": "separation"}, "separation has no effect"),
        ({"from": "edge", "series": [], "where": {"K": "best"}}, "measures no error"),
        ({"from": "edge", "x": "K", "series": "d", "where": {}}, "30 series; the limit is 24"),
    ],
)
def test_a_mistake_is_refused_by_name(change, words):
    with pytest.raises(KnnexpError, match=f"Figure 'f'.*{words}"):
        plan(figures={"f": FIGURE | change})


@pytest.mark.parametrize(
    "change",
    [
        {"where": WHERE | {"n": "1e3", "separation": "2.0"}},
        {"where": WHERE | {"n": "1000", "metric": "euclidean", "d": "1..4"}},
        {"where": WHERE | {"K": [1, "best"]}, "panels": "K"},
        {"y": "error_diff", "series": None},  # The baseline is no curve.
        {"y": ["error", "bayes_error_exact"]},
        {"from": ["ramp", "waves"], "series": "problem", "where": {}},
        {"from": ["ramp", "waves"], "series": None, "where": {"problem": "ramp"}},
        {"from": "real", "x": "K", "series": None, "where": {"n": "all"}},
    ],
)
def test_what_a_user_might_write_is_accepted(change):
    assert "f" in plan(figures={"f": FIGURE | change}).figures


TABLE = {"from": "ramp", "rows": "d"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"figures": {"Ramp": FIGURE}}, "the study 'ramp' writes a file of this name"),
        ({"tables": {"ramp": TABLE}}, "the study 'ramp' writes a file of this name"),
        ({"tables": {"t": TABLE, "T": TABLE}}, "would be those of 't'"),
        ({"tables": {"../t": TABLE}}, "becomes a file name"),
        ({"tables": {"claims": TABLE}, "lectures": True}, "the lectures use"),
        ({"figures": {"knn_vote": FIGURE}, "lectures": True}, "the lectures use"),
        ({"figures": {"knn_vot": {"title": "A"}}, "lectures": True}, "Did you mean 'knn_vote'"),
        ({"tables": {"t": {"from": "ramp"}}}, "differ in d .* `rows` or `columns`"),
        ({"figures": ["f"]}, "expected names"),
        ({"figures": {"f": None}}, "expected indented keys"),
        (
            {"figures": {"knn_vote": {"y_label": "A"}}, "lectures": True},
            "a lecture figure does not take the key 'y_label', only 'title'",
        ),
        ({"figures": {"ramp": {"log": "x"}}}, "own plot does not take the key 'log'"),
        ({"figures": {"new": {"x": "d"}}}, "needs the keys 'from' and 'x'"),
        ({"wording": {"n = {1}": "N = {2}"}}, r"has \{2\}, which the original lacks"),
        ({"wording": {"a": ["b"]}}, "text to put in their place"),
    ],
)
def test_a_clash_or_a_wrong_shape_is_refused(config, words):
    with pytest.raises(KnnexpError, match=words):
        plan(**config)


def test_off_drops_any_figure_and_a_waiting_study_holds_back_its_own():
    assert "ramp" not in plan(figures={"ramp": "off"}).figures
    waiting = Plan({"studies": {"ramp": STUDIES["ramp"] | {"on_request": True}}})
    assert waiting.wanted({"t": ["ramp"]}, []) == []
    assert waiting.wanted({"t": ["ramp"]}, ["results/tables/ramp.csv"]) == ["t"]


def test_checking_a_figure_loads_neither_matplotlib_nor_pandas():
    config = {"studies": {"r": STUDIES["ramp"]}, "figures": {"f": {"from": "r", "x": "d"}}}
    code = f"import sys; from knnexp.runs.plan import Plan; Plan({config}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas"} & set(loaded)


def test_the_best_k_of_each_and_of_the_baseline_for_one_without():
    errors = {"plain": [0.3, 0.2, 0.25], "weighted": [0.3, 0.22, 0.1], "line": [0.15] * 3}
    table = pd.DataFrame(
        {"K": k, "estimator": name, "trials": 5, "error": error, "error_se": 0.01}
        | {"borrowed": "K" if name == "line" else None}
        | {"error_diff": error - base, "error_diff_se": 0.01}
        for name, own in errors.items()
        for k, error, base in zip((1, 5, 9), own, errors["plain"], strict=True)
    )
    keys = {"rows": "estimator", "value": ["error", "error_diff", "K"], "where": {"K": "best"}}
    request = TableRequest.model_validate(keys | {"from": "t"})
    points = for_table(request, [of_table("t", table)]).points
    found = {(p.at["estimator"], p.quantity): p.number() for p in points if p.has()}
    assert found == pytest.approx(
        {("plain", "error"): 0.2, ("plain", "K"): 5}
        | {("weighted", "error"): 0.1, ("weighted", "K"): 9, ("weighted", "error_diff"): -0.15}
        | {("line", "error"): 0.15, ("line", "error_diff"): -0.05}
    )
