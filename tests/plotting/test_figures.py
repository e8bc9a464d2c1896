"""Every figure, in every style and on odd grids, is fit to print and shows its table's numbers."""

import re
import shutil
import subprocess
import warnings
from functools import cache
from io import BytesIO
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import ROOT
from matplotlib.text import Text
from PIL import Image

import knnexp
from knnexp.datasets.description import describe, rebuild_images
from knnexp.datasets.profile import tabulate_scores
from knnexp.datasets.records import Data
from knnexp.datasets.split_scores import score
from knnexp.lectures.catalog import CATALOG, lecture_figure
from knnexp.lectures.theory_tables import theory_tables
from knnexp.plotting.latex import escape, figure_environment
from knnexp.plotting.render import compose
from knnexp.plotting.style import styled
from knnexp.simulations.registry import parse_study

WIDTHS = {"paper": 6.5, "column": 3.25, "slides": 12.8}
LECTURES = yaml.safe_load((ROOT / "config/config.yaml").read_text(encoding="utf-8"))["studies"]
SMALL = {
    "choice_of_k": {"n": 100, "K": [1, 3, 9, 31, 99]},
    "neighbor_convergence": {"n": [10, 100, 1000]},
    "twice_bayes": {"n": [2, 10, 100, 1000]},
    "large_k": {"n": 3000, "K": [1, 9, 31]},
    "error_vs_dimension": {"d": [1, 4, 32, 128], "n": [30, 100, 300, 1000], "K": 1},
    "endless_data": {"d": [2, 20, 300], "n": [10, 1e10, 1e80, 1e100]},
    "cube_edge": {"d": [1, 3, 10, 100], "n": 1000, "K": [1, 10, 100, 600]},
    "manifold": {"d": [3, 10, 200], "n": 200},
    "full_dimension": {"d": [2, 10, 200], "n": 200},
    "bias_variance_vs_k": {"d": "1..4", "n": 200, "K": [1, 3, 15, 99]},
    "samples_needed": {"d": [1, 2, 3, 10, 50], "n": [2, 10, 100, 2000, 1e12, 1e50, 1e70]},
}
THREE_D = {"d": [1, 5, 10]}


def grid_of(name, kind):
    study = LECTURES[name]
    if kind == "small":
        few = {"trials": 3, "test_points": 40} if "problem" in study else {"trials": 40}
        return study | {"seed": 0} | few | SMALL.get(name, THREE_D if study["d"] == "1..10" else {})
    # One cell, one training set, and none of the values that the figure would pick.
    odd = {"d": 7, "seed": 0, "trials": 1}
    if study["simulation"] != "pair_distance":
        odd |= {"n": 37 + len(name), "K": 1 if "least_squares" in name else 4}
    if kind == "one d":
        odd |= {"trials": 3} | ({"n": [20, 60]} if "n" in odd else {})
        odd |= {"K": [1, 2]} if odd.get("K") == 4 else {}
    return study | odd | ({"test_points": 20} if "problem" in study else {})


@cache
def theory():
    return theory_tables(0.1)


@cache
def lecture_table(name, kind):
    return knnexp.run_study(grid_of(name, kind), threads=1)


def lecture(figure, kind="small"):
    """The arguments of `compose`."""
    stems = CATALOG[figure].tables
    studies = {s: parse_study(grid_of(s, kind)).settings() for s in stems if s in LECTURES}
    tables = {s: lecture_table(s, kind) if s in studies else theory()[s] for s in stems}
    return lecture_figure(figure).module, tables, studies


def plain(**study):
    tables = {"mine": knnexp.run_study(study, threads=1)}
    return "knnexp.plotting.study_plot", tables, {"mine": parse_study(study).settings()}


def drawn_texts(figure, monkeypatch, as_pdf):
    """Each text that really is drawn, with its size and its box; and the PDF, which is slow."""
    seen, draw = [], Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            box = Text.get_window_extent(text, renderer).frozen()
            if text.get_rotation() % 90:  # Slanted boxes overlap where their words do not.
                box = box.shrunk(0.01, 1).anchored("E", box)
            seen.append((text.get_text(), text.get_fontsize(), box))

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        pdf = figure.encode("pdf") if as_pdf else figure.draw(figure.canvas.get_renderer())
    return seen, pdf


def require_legible(figure, texts, page):
    for words, size, box in texts:
        assert size >= 7, words
        assert min(box.x0, box.y0, page[0] - box.x1, page[1] - box.y1) >= 0, words
    for (one, _, box), (other, _, other_box) in combinations(texts, 2):
        assert not box.padded(-0.3).overlaps(other_box.padded(-0.3)), (one, other)
    for legend in figure.legends:
        assert not any(legend.get_window_extent().overlaps(a.bbox) for a in figure.axes)


@pytest.fixture
def fit_to_print(monkeypatch):
    def check(arguments, style="paper", width=None, title=None, as_pdf=False, request=None):
        with warnings.catch_warnings(action="error"), styled(style, width=width):
            figure, caption = compose(*arguments, title, request=request)
            texts, pdf = drawn_texts(figure, monkeypatch, as_pdf)
        page = figure.bbox.size
        if as_pdf:
            page = [float(x) for x in re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", pdf).groups()]
            assert b"/Type3" not in pdf and b"/FontFile2" in pdf
        assert page[0] == pytest.approx(72 * (width or WIDTHS[style]), abs=1e-6)
        if style == "slides" and not width:
            assert page[0] / page[1] == pytest.approx(16 / 9)
        assert width or page[1] <= 72 * 8
        require_legible(figure, texts, page)
        assert not re.search(r"\b(nan|inf|None)\b", " ".join([caption, *(t[0] for t in texts)]))
        return figure, caption, [words for words, *_ in texts]

    return check


def test_the_catalog_is_complete():
    modules = {file.stem for file in (ROOT / "src/knnexp/lectures/figures").glob("[a-z]*.py")}
    assert modules == {entry.module or name for name, entry in CATALOG.items()}
    story = (ROOT / "src/knnexp/report/page/story.html").read_text(encoding="utf-8")
    for figure, entry in CATALOG.items():
        assert f'rest("{entry.category}")' in story
        assert figure in entry.tables or figure not in LECTURES


@pytest.mark.parametrize("style", WIDTHS)
@pytest.mark.parametrize("figure", CATALOG)
@pytest.mark.slow
def test_lecture_figures_are_fit_to_print(figure, style, fit_to_print):
    fit_to_print(lecture(figure), style, as_pdf=True)


@cache
def real_data(kind):
    grid = {} if kind == "values" else {"d": [2, 10, "all"], "n": [60, "all"]}
    study, rng = (
        parse_study({"simulation": "dataset", "data": "digits"} | grid),
        np.random.default_rng(0),
    )
    data = {
        "digits": study.read(),
        "values": Data(rng.random((30, 1)), 1e6 * rng.random(30), task="regression"),
        "faces": Data(rng.random((120, 256)), np.arange(120) % 40, image_shape=(16, 16)),
    }[kind]
    facts, parts = describe(study, data)
    _, table, profile, *_ = tabulate_scores(study, score(study, data), facts)
    parts["profile"] = pd.DataFrame([profile])
    if kind == "faces":
        parts["rebuilt"] = rebuild_images(data)
    tables = {"mine": table} | {f"mine/{name}": part for name, part in parts.items()}
    return "knnexp.plotting.data_figure", tables, {"mine": study.settings()}


@pytest.mark.parametrize("style", WIDTHS)
@pytest.mark.parametrize("kind", ["digits", "values", "faces"])
@pytest.mark.slow
def test_figures_of_data_sets_are_fit_to_print(kind, style, fit_to_print):
    fit_to_print(real_data(kind), style, title="Some data")


@pytest.mark.parametrize("kind", ["one cell", "one d"])
@pytest.mark.parametrize("figure", [f for f in CATALOG if f in LECTURES])
@pytest.mark.slow
def test_lecture_figures_take_odd_grids(figure, kind, fit_to_print):
    _, caption, _ = fit_to_print(lecture(figure, kind))
    if kind == "one cell":
        assert "95% intervals" not in caption
        assert "n = 100" not in caption


@pytest.mark.parametrize(("style", "width"), [("paper", 2.5), ("column", 20), ("slides", 5)])
@pytest.mark.slow
def test_any_width(style, width, fit_to_print):
    for figure in ("cube_edge", "bias_variance_vs_k"):
        fit_to_print(lecture(figure), style, width)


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


@pytest.mark.parametrize("style", WIDTHS)
@pytest.mark.parametrize("case", PLAIN)
@pytest.mark.slow
def test_plain_plots_are_fit_to_print(case, style, fit_to_print):
    fit_to_print(plain_case(case), style)


def test_a_plain_plot_says_what_it_leaves_out():
    with styled():
        _, caption = compose(*plain_case("three axes"))
    assert "Of 10 values of n, 6 are shown" in caption
    assert "Of 10 values of K, 3 are shown" in caption


def test_an_interval_that_reaches_0_does_not_stretch_a_log_axis():
    arguments = plain(simulation="epe", d=[1, 2], n=[10, 1000], trials=20)
    table = arguments[1]["mine"]
    with styled():
        axes = compose(*arguments)[0].axes[0]
    assert axes.get_yscale() == "log" and table["epe_low"].min() == 0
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
    ("figure", "words"),
    [
        ("nn_distance", "99.98% at d = 10 and n = 100"),
        ("epe_decomposition", "At d = 10 and n = 100 the squared bias is 0.998"),
        ("epe_cubic", "mostly variance"),
        ("sampling_density", "7.9 × 10⁶⁹"),
        ("cube_edge", "0.032, 0.50 and 0.79 at d = 2, 10 and 30"),
        ("knn_vote", "2 to 1 for +1"),
        ("knn_vote", "2 to 1 for −1"),
    ],
)
def test_captions_have_the_known_values(figure, words):
    with styled():
        assert words in compose(*lecture(figure))[1]


@pytest.mark.parametrize(
    "title", [r"<b>50% & $x_1$ \$ _a_", "A long title " * 14 + "ends", "W" * 120, "two\nlines"]
)
def test_a_title_shows_as_typed(title, fit_to_print):
    figure, caption, texts = fit_to_print(plain_case("one axis"), "column", title=title)
    assert "".join(title.split()) in ["".join(words.split()) for words in texts]
    assert not any(text.get_parse_math() for text in figure.texts)
    assert caption.startswith(" ".join(title.split()))


@pytest.mark.slow
def test_a_full_slide_keeps_its_shape(fit_to_print):
    fit_to_print(lecture("pair_distances"), "slides", title="A long title " * 30)


def test_a_png_is_exactly_the_page():
    with styled("slides"):
        png = compose(*plain_case("one axis"))[0].encode("png")
    assert Image.open(BytesIO(png)).size == (1920, 1080)


@pytest.mark.slow
def test_all_captions_compile(pdflatex, tmp_path):
    with styled("column"):
        pages = {name: compose(*lecture(name)) for name in CATALOG}
        pages |= {f"é ({i}).v2": compose(*plain_case(case)) for i, case in enumerate(PLAIN)}
        graphic = pages["choice_of_k"][0].encode("pdf")
    body = ""
    for name, (_, caption) in pages.items():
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
