"""Captions, levels and floats go into a paper untouched."""

import re
import shutil
import subprocess
from functools import cache

import pytest
from conftest_figures import described

from knnexp import run_study
from knnexp.plotting.latex import figure_environment
from knnexp.plotting.pivot import pivot_of
from knnexp.plotting.printed_table import PrintedTable
from knnexp.simulations.registry import parse_study


def flip(rng, n, d):
    x = rng.random((n, d))
    return x, 0.1 + 0.8 * (x[:, 0] > 0.5)


GRID = {"simulation": "knn_error", "d": [2, 8], "n": 100, "K": [1, 5], "test_points": 50}
STUDIES = {
    "gauss": GRID | {"problem": "gaussians", "separation": 2},
    "step": GRID | {"problem": f"{__file__}:flip"},
    "blocks": GRID | {"problem": "ramp", "metric": "manhattan"},
}


@cache
def tables():
    return {name: run_study(study, threads=1) for name, study in STUDIES.items()}


def figure(**keys):
    studies = {name: parse_study(study).settings() for name, study in STUDIES.items()}
    return described(("knnexp.plotting.requested", tables(), studies), {"x": "d"} | keys)


def test_a_caption_says_what_is_plotted_what_is_fixed_and_what_the_bars_are():
    canvas, caption = figure(**{"from": "blocks"}, series="K", theory=False)
    assert caption == (
        "Test error against d, by K, for K-NN on the ramp problem with Manhattan distance and "
        "n = 100. Bars are 95% intervals from 8 training sets."
    )
    assert "Each trial has 50 test points." in canvas.details


def test_the_config_goes_into_the_details_of_a_figure_and_of_a_table():
    keys = {"from": ["gauss", "step"], "where": {"K": "best"}}
    canvas, caption = figure(**keys, series="study")
    request = keys | {"rows": "d", "columns": "study"}
    sheet = pivot_of({"request": request, "studies": STUDIES}, tables()).sheet()
    for short, details in ((caption, canvas.details), (sheet.note, sheet.details)):
        assert len(short.split()) <= 55 and not re.search("[:;]", short)
        assert "slightly optimistic" in short and "A K larger than those tried" in short
        assert f"In step, the problem is {__file__}:flip." in details
        assert "In gauss, the separation is 2." in details
        assert all(sentence[0].isupper() and sentence.endswith(".") for sentence in details)


@pytest.mark.parametrize("y", ["error_exact", "bayes_error_exact"])
def test_a_caption_says_that_its_values_are_exact(y):
    _, caption = figure(**{"from": "gauss"}, y=y, series="K")
    assert caption.startswith("Exact ") and "Bars" not in caption


@pytest.mark.parametrize("series", ["study", ["study", "K"]])
def test_each_studys_level_has_its_name_and_its_colour(series):
    where = {"K": 5} if series == "study" else {}
    canvas, _ = figure(**{"from": ["gauss", "step"]}, series=series, where=where)
    (axes,) = canvas.figure.axes
    keys = {line.get_label(): line.get_color() for line in axes.lines}
    levels = [line for line in axes.lines if list(line.get_xdata()) == [0, 1]]
    colors = {round(line.get_ydata()[0], 2): line.get_color() for line in levels}
    assert len(levels) == 2 and colors[0.16] == keys["Bayes error, gauss"] != colors[0.1]
    assert colors[0.1] == keys["Bayes error, estimated, step"]


def test_a_level_that_only_one_studys_panel_has_names_that_study():
    canvas, _ = figure(**{"from": ["gauss", "step"]}, series="K", panels="study")
    labels = canvas.figure.axes[0].get_legend_handles_labels()[1]
    assert {"Bayes error, gauss", "Bayes error, estimated, step"} <= set(labels)


def sheet(columns):
    rows = [["gauss", *(f"0.{2000 + column} ± 0.0011" for column in range(columns))]]
    headings = [
        ("", "Study"),
        *((f"n = {column // 2}", f"K = {column}") for column in range(columns)),
    ]
    return PrintedTable(headings, rows, "Errors.", stubs=1, bold=frozenset({(0, columns)}))


def test_only_what_is_wider_than_a_column_spans_both():
    for width, has_columns, is_starred in ((3.25, True, 0), (6.75, True, 1), (6.5, False, 0)):
        assert (
            figure_environment("f", "f", width, "", has_columns).count("{figure*}")
            == 2 * is_starred
        )
    for columns, has_columns, is_starred in ((2, True, 0), (3, True, 1), (3, False, 0)):
        assert sheet(columns).as_float("t", has_columns).count("{table*}") == 2 * is_starred


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
@pytest.mark.parametrize("columns", [2, 4, 6, 15])
def test_a_table_of_any_width_keeps_readable_type(layout, columns, tmp_path):
    latex = sheet(columns).as_float("t", has_columns=layout == "twocolumn")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs,graphicx}}"
        rf"\setlength{{\textwidth}}{{6.75in}}\begin{{document}}Text {latex}\end{{document}}"
    )
    log = subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path)
    page = subprocess.check_output(
        ["pdftotext", "-bbox", "paper.pdf", "-"], cwd=tmp_path, text=True
    )
    boxes = re.findall(r'xMin="(\S+)" \S+ xMax="(\S+)" \S+>0\.2\d+<', page)
    assert len(boxes) == columns and b"Overfull" not in log
    assert latex.count(r"\textbf") == 1 and rf"\textbf{{0.{1999 + columns}" in latex
    # In 10 pt type, a value is 27.8 pt wide.
    assert min(float(right) - float(left) for left, right in boxes) > 0.8 * 27.8
