"""A table of the config holds its study's numbers, and prints as typed."""

import io
import re
from functools import cache

import pandas as pd
import pytest

from knnexp import run_study
from knnexp.plotting.pivot import Pivot, pivot_of
from knnexp.plotting.requests import TableRequest
from knnexp.plotting.sources import of_table

STUDY = {"simulation": "epe", "target": "cubic", "d": [1, 2], "n": 30, "K": [1, 5], "trials": 20}
STUDY |= {"noise": [0.5, 1], "estimator": {"near": "knn", "a|line": "least_squares"}}
STUDY |= {"sampling": "full"}


@cache
def table():
    return run_study(STUDY, threads=1)


def pivot(**keys):
    return pivot_of({"request": {"from": "s"} | keys, "studies": {"s": STUDY}}, {"s": table()})


def test_the_csv_is_the_pivot_of_the_studys_table():
    keys = {"rows": ["noise", "d"], "columns": "estimator", "where": {"K": 5}}
    found = pd.read_csv(io.StringIO(pivot(**keys).csv()), index_col=["noise", "d"])
    rows = table()[table()["K"].fillna(5) == 5]
    for end in ("", "_se", "_low", "_high"):
        expected = rows.pivot(index=["noise", "d"], columns="estimator", values=f"epe{end}")
        for name in ("near", "a|line"):
            assert found[name + end].to_dict() == expected[name].to_dict()
    assert list(found)[::4] == ["near", "a|line"]


def test_an_estimator_without_k_stands_in_each_column_or_has_one_row():
    where = {"d": 1, "noise": 1}
    wide = pivot(rows="estimator", columns="K", where=where).sheet()
    assert wide.rows[1][1] == wide.rows[1][2] and wide.rows[0][1] != wide.rows[0][2]
    assert "For a|line, K has no effect." in wide.details and r"| a\|line |" in wide.markdown()
    long = pivot(rows=["estimator", "K"], where=where).sheet()
    assert [row[:2] for row in long.rows] == [["near", "1"], ["near", "5"], ["a|line", "–"]]


def test_the_text_has_the_value_its_uncertainty_and_the_least_in_bold():
    keys = {"rows": "d", "columns": "K", "where": {"noise": 1, "estimator": "near"}}
    rows = table().query("noise == 1 and estimator == 'near' and d == 1")
    sheet = pivot(**keys, decimals=3, uncertainty="se", bold="least").sheet()
    assert sheet.rows[0][1:] == [f"{r.epe:.3f} ± {r.epe_se:.3f}" for r in rows.itertuples()]
    assert (0, 1 + rows["epe"].argmin()) in sheet.bold and len(sheet.bold) == 2
    assert "one standard error" in sheet.note and "95%" not in sheet.note
    bare = pivot(**keys, decimals=1, uncertainty="none").sheet()
    assert bare.rows[0][1:] == [f"{epe:.1f}" for epe in rows["epe"]]
    ends = re.findall(r"[\d.]+", pivot(**keys, decimals=4).sheet().rows[0][1])[1:]
    assert list(map(float, ends)) == pytest.approx(rows.iloc[0][["epe_low", "epe_high"]], abs=1e-4)


def test_a_small_value_keeps_two_digits_among_large_ones_unless_decimals_are_given():
    frame = pd.DataFrame({"d": [1, 2], "trials": 2, "error": [0.45, 41.3], "error_se": 9.0})
    sources = [of_table("t", frame.assign(error_low=[0, 20], error_high=[27, 65]))]

    def column(**keys):
        request = TableRequest.model_validate({"from": "t", "rows": "d"} | keys)
        return [row[1] for row in Pivot(request, sources).sheet().rows]

    assert column() == ["0.45 (0 to 27)", "41 (20 to 65)"]
    assert column(uncertainty="none") == ["0.45", "41"]
    assert column(decimals=0) == ["0 (0 to 27)", "41 (20 to 65)"]


def test_a_formula_stays_text_and_a_long_table_goes_on_under_one_label():
    names = [f"=A{row}" for row in range(70)]
    frame = pd.DataFrame({"estimator": names, "trials": 2, "error": -0.5, "error_se": 0.1})
    own = Pivot(
        TableRequest.model_validate({"from": "t", "rows": "estimator"}), [of_table("t", frame)]
    )
    assert own.csv().splitlines()[1] == "'=A0,-0.5,0.1"
    latex = own.sheet().as_float("t")
    assert re.findall(r"=A\d+", latex) == names
    assert (latex.count(r"\begin{table}"), latex.count(r"\label{tab:t}")) == (3, 1)
