"""The figures of studies and data sets are fit to print, and show their tables' numbers."""

import shutil
import subprocess
from functools import cache
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from conftest_figures import WIDTHS, described, fit_to_print, in_turn, plain
from PIL import Image
from sklearn.datasets import load_digits

from knnexp.datasets.description import describe, rebuild_images
from knnexp.datasets.profile import tabulate_scores
from knnexp.datasets.records import Data
from knnexp.datasets.split_scores import score
from knnexp.plotting.latex import escape, figure_environment
from knnexp.plotting.render import compose
from knnexp.plotting.style import styled
from knnexp.simulations.registry import parse_study
from knnexp.study.jobs import Job

KINDS_OF_DATA = ("digits", "values", "faces")


@cache
def real_data(kind):
    grid = {} if kind == "values" else {"d": [2, 10, "all"], "n": [60, "all"]}
    study = parse_study({"simulation": "dataset", "data": "digits"} | grid)
    dataset, rng = study.first_with_neighbors.simulation, np.random.default_rng(0)
    pixels, digits = load_digits(n_class=3, return_X_y=True)
    data = {
        "digits": Data(pixels[:150], digits[:150]),
        "values": Data(rng.random((30, 1)), 1e6 * rng.random(30), task="regression"),
        "faces": Data(rng.random((120, 256)), np.arange(120) % 4, image_shape=(16, 16)),
    }[kind]
    facts, parts = describe(dataset, data, threads=1)
    _, table, profile, *_ = tabulate_scores(study, score(Job(study), data, threads=1), facts)
    parts["profile"] = pd.DataFrame([profile])
    if kind == "faces":
        parts["rebuilt"] = rebuild_images(data)
    tables = {"mine": table} | {f"mine/{name}": part for name, part in parts.items()}
    return "knnexp.plotting.data_figure", tables, {"mine": study.settings()}


@pytest.mark.parametrize("style", WIDTHS)
@pytest.mark.parametrize("kind", KINDS_OF_DATA)
@pytest.mark.slow
def test_figures_of_data_sets_are_fit_to_print(kind, style):
    is_its_turn = (kind, style) in in_turn(KINDS_OF_DATA)
    fit_to_print(real_data(kind), style, title="Some data", as_pdf=is_its_turn, phone=is_its_turn)


def own_problem(rng, n, d):
    x = rng.random((n, d))
    return x, x.mean(axis=1)


ERRORS = {"simulation": "knn_error", "problem": "ramp", "trials": 2, "test_points": 20}
PLAIN = {
    "one cell": ERRORS | {"d": 2, "n": 10, "trials": 1},
    "one axis": ERRORS | {"d": 1, "n": [5, 50, 500], "train_error": True},
    "no theory": ERRORS
    | {"problem": f"{__file__}:own_problem", "d": [1, 3], "n": 30, "K": [1, 3, 9]},
    "three axes": {"simulation": "cube_edge", "d": "1..20", "n": "20..29", "K": "1..10"},
    "K above some n": ERRORS | {"d": [1, 2], "n": [2, 8, 30], "K": [1, 3, 9, 27]},
    "long ticks": {"simulation": "nn_distance", "d": 1, "n": "100001..100009", "K": [1, 2]},
    "all zeros": {"simulation": "nn_distance", "d": [1, 2], "n": [10, 900], "radius": 9},
    "noise": {"simulation": "epe", "noise": 1e4, "d": [1, 2, 3], "n": 20, "K": [1, 5]},
    "histograms": {"simulation": "pair_distance", "metric": "chebyshev", "d": "1..12"},
}


@cache
def plain_case(case):
    return plain(**{"trials": 8} | PLAIN[case])


@cache
def in_print(case, style):
    return fit_to_print(plain_case(case), style, phone=True)


@pytest.mark.parametrize(("case", "style"), in_turn(PLAIN))
@pytest.mark.slow
def test_plain_plots_are_fit_to_print_and_for_a_phone(case, style):
    in_print(case, style)


@pytest.mark.slow
def test_a_very_wide_plot_is_laid_out_for_a_phone():
    fit_to_print(plain_case("three axes"), width=30, phone=True)


def test_a_plain_plot_says_what_it_leaves_out():
    details = described(plain_case("three axes"))[0].details
    assert {"Of 10 values of n, 6 are shown.", "Of 10 values of K, 3 are shown."} <= set(details)


def test_an_interval_that_reaches_0_does_not_stretch_a_log_axis():
    arguments = plain(simulation="epe", d=[1, 2], n=[10, 1000], trials=20)
    table = arguments[1]["mine"]
    with styled():
        axes = compose(*arguments)[0].axes[0]
    assert axes.get_yscale() == "log" and table["epe_low"].min() == 0
    assert "at the origin" in " ".join(axes.get_ylabel().split())
    low, high = axes.get_ylim()
    assert table["epe"].min() / 100 < low < table["epe"].min() < table["epe_high"].max() < high


def test_points_bars_and_line_are_the_table():
    arguments = plain(simulation="cube_edge", d=[1, 2, 5], n=50, trials=30)
    table = arguments[1]["mine"]
    with styled():
        (axes,) = compose(*arguments)[0].axes
    line, points = (line for line in axes.lines if len(line.get_xdata()))
    assert (line.get_marker(), points.get_linestyle()) == ("None", "None")
    np.testing.assert_array_equal(line.get_xydata(), table[["d", "edge_exact"]])
    np.testing.assert_array_equal(points.get_xydata(), table[["d", "edge"]])
    bars = np.array(axes.collections[0].get_segments())[:, :, 1]
    np.testing.assert_array_equal(bars, table[["edge_low", "edge_high"]])


@pytest.mark.parametrize(
    "title", [r"<b>50% & $x_1$ \$ _a_", "A long title " * 14 + "ends", "W" * 120, "two\nlines"]
)
def test_a_title_shows_as_typed(title):
    figure, caption, texts = fit_to_print(plain_case("one axis"), "column", title=title)
    assert "".join(title.split()) in ["".join(words.split()) for words in texts]
    assert not any(text.get_parse_math() for text in figure.texts)
    assert caption.startswith(" ".join(title.split()))


def test_a_png_is_exactly_the_page():
    with styled("slides"):
        png = compose(*plain_case("one axis"))[0].encode("png")
    assert Image.open(BytesIO(png)).size == (1920, 1080)


@pytest.mark.slow
def test_the_captions_of_plain_plots_compile(pdflatex, tmp_path):
    with styled("column"):
        graphic = compose(*plain_case("one cell"))[0].encode("pdf")
    body = ""
    for number, (case, style) in enumerate(in_turn(PLAIN)):
        name, caption = f"é ({number}).v2", in_print(case, style)[1]
        (tmp_path / f"{name}.pdf").write_bytes(graphic)
        body += figure_environment(name, f"{name}.pdf", 6.5, caption) + "\\clearpage\n"
    assert "U+" not in body
    assert "Overfull" not in pdflatex(body)


@pytest.fixture
def pdflatex(tmp_path):
    """Compile a document's body, and return the log."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")

    def compile_body(body):
        preamble = r"\documentclass{article}\usepackage{graphicx,amsmath,amssymb}"
        source = f"{preamble}\\begin{{document}}\n{body}\n\\end{{document}}\n"
        (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert run.returncode == 0, run.stdout[-1500:]
        return (tmp_path / "paper.log").read_text(errors="replace")

    return compile_body


def test_any_text_compiles(pdflatex):
    codes = [*range(0x500), *range(0x1D00, 0x2300), 0x4E2D, 0xFB01, 0xFF04, 0x1F600, 0x1D465]
    lines = (escape("".join(map(chr, codes[i : i + 16]))) for i in range(0, len(codes), 16))
    body = "\n\n".join(lines)
    assert body.isascii()
    row = r"\begin{tabular}{l}a\\" + escape("[1] & *") + r"\end{tabular}"
    log = pdflatex(body + row)
    assert "Missing character" not in log
    assert ".600pk" not in log  # A bitmap font, which is Type 3.


def test_text_prints_as_typed(pdflatex, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    typed = r"""<b>50% & $x$ #1 {a} \input ~ ^ "q" a--b a---b η ≤ √ ∞ × − →"""
    pdflatex(r"\pagestyle{empty}" + escape(typed))
    printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "paper.pdf", "-"]).decode()
    assert "".join(printed.split()) == typed.replace(" ", "")
