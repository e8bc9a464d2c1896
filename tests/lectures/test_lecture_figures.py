"""Every lecture figure is fit to print on any grid, and its headline is true of its numbers."""

import re
from functools import cache

import pytest
import yaml
from conftest import ROOT
from conftest_figures import WIDTHS, fit_to_print, in_turn, words

from knnexp import run_study
from knnexp.basics.fingerprints import sources
from knnexp.lectures.catalog import CATALOG, lecture_figure
from knnexp.lectures.claims import CLAIMS
from knnexp.lectures.theory_tables import theory_tables
from knnexp.plotting.canvas import Canvas
from knnexp.plotting.phrases import Rewording
from knnexp.plotting.render import compose, drawing
from knnexp.plotting.style import styled
from knnexp.simulations.registry import parse_study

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
    return run_study(grid_of(name, kind), threads=1)


def lecture(figure, kind="small"):
    """The arguments of `compose`."""
    stems = CATALOG[figure].tables
    studies = {s: parse_study(grid_of(s, kind)).settings() for s in stems if s in LECTURES}
    tables = {s: lecture_table(s, kind) if s in studies else theory()[s] for s in stems}
    return lecture_figure(figure).module, tables, studies


@cache
def in_print(figure, style):
    """Each figure is also laid out for a phone, from one of the styles."""
    return fit_to_print(lecture(figure), style, phone=(figure, style) in in_turn(CATALOG))


def test_the_catalog_is_complete():
    modules = {file.stem for file in (ROOT / "src/knnexp/lectures/figures").glob("[a-z]*.py")}
    assert modules - {"shared"} == {entry.module or name for name, entry in CATALOG.items()}
    story = (ROOT / "src/knnexp/report/page/story.html").read_text(encoding="utf-8")
    for figure, entry in CATALOG.items():
        assert f'rest("{entry.category}")' in story
        assert figure in entry.tables or figure not in LECTURES


@pytest.mark.parametrize("figure", CATALOG)
def test_a_figure_depends_on_no_other_figure(figure):
    module = lecture_figure(figure).module
    files, _ = sources(module, "knnexp.plotting.render")
    used = {file.stem for file in files if "lectures" in file.parts[-3:]}
    assert used - {"shared"} == {"__init__", module.rpartition(".")[2]}
    assert not [file for file in files if file.parent.name == "simulations"]


@pytest.mark.parametrize("style", WIDTHS)
@pytest.mark.parametrize("figure", CATALOG)
@pytest.mark.slow
def test_lecture_figures_are_fit_to_print(figure, style):
    in_print(figure, style)


@pytest.mark.parametrize(
    ("figure", "phrase"),
    [
        ("nn_distance", "The exact share is 99.98% at d = 10 and n = 100"),
        ("epe_decomposition", "At d = 10 and n = 100 the exact squared bias is 0.998"),
        ("epe_cubic", "mostly variance"),
        ("sampling_density", "7.9 × 10⁶⁹"),
        ("cube_edge", "the exact root is 0.0316, 0.501 and 0.794 at d = 2, 10 and 30"),
        ("twice_bayes", "exact limit is 0.192, between the exact Bayes error R* = 0.134"),
        ("large_k", "exact Bayes error is R* = 0.250"),
        ("choice_of_k", "exact Bayes error of 0.134"),
        ("error_vs_dimension", "exact limit as n → ∞ is 0.333"),
        ("endless_data", "exact limit as n → ∞ is 0.333"),
        ("pair_distances", "at d = 2 the exact mean is 0.521"),
        ("samples_needed", "The exact n is 1.2 × 10⁹ at d = 10"),
        ("knn_vote", "2 to 1 for +1"),
        ("knn_vote", "2 to 1 for −1"),
    ],
)
def test_captions_have_the_known_values(figure, phrase):
    assert phrase in in_print(figure, "paper")[1]


def test_the_cube_marks_the_lectures_edge_beside_the_exact_one():
    axes = in_print("cube_edge", "paper")[0].axes[-1]
    marked = {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
    assert marked[f"Lecture: {CLAIMS['edge_30'].stated}"] == [[30, 0.75]]
    assert marked["Exact: 0.794"] == [[30, pytest.approx(0.001 ** (1 / 30))]]


@pytest.mark.parametrize("figure", CATALOG)
@pytest.mark.slow
def test_the_listed_entries_translate_every_word_and_keep_every_number(figure):
    def compose_with(reword):
        with styled():
            page, caption = compose(*lecture(figure), reword=reword)
        return re.sub(r"\([a-z](, [a-z])?\)", "", " ".join([*sorted(words(page)), caption]))

    original = compose_with(listing := Rewording())
    shouted = compose_with(Rewording({key: key.upper() for key in listing.entries}))
    assert not re.search("[a-z]", shouted)
    assert sorted(re.findall(r"\d+", shouted)) == sorted(re.findall(r"\d+", original))


@pytest.mark.parametrize(
    "figure",
    ["epe_decomposition", "epe_cubic", "epe_vs_linear", "bias_variance_vs_k", "samples_needed"],
)
def test_a_figure_of_the_epe_says_that_it_is_at_the_origin(figure):
    axes = in_print(figure, "paper")[0].axes
    assert any("at the origin" in " ".join(one.get_ylabel().split()) for one in axes)


@pytest.mark.parametrize("kind", ["one cell", "one d"])
@pytest.mark.parametrize("figure", [f for f in CATALOG if f in LECTURES])
@pytest.mark.slow
def test_lecture_figures_take_odd_grids(figure, kind):
    _, caption, _ = fit_to_print(lecture(figure, kind))
    if kind == "one cell":
        assert "95% intervals" not in caption
        assert "n = 100" not in caption


@pytest.mark.parametrize(("style", "width"), [("paper", 2.5), ("column", 20), ("slides", 5)])
@pytest.mark.slow
def test_any_width(style, width):
    for figure in ("cube_edge", "bias_variance_vs_k"):
        fit_to_print(lecture(figure), style, width)


@pytest.mark.slow
def test_a_full_slide_keeps_its_shape():
    fit_to_print(lecture("pair_distances"), "slides", title="A long title " * 30)


FEW = {"seed": 0, "trials": 4, "test_points": 200}
# For each figure: words of its claim, a grid that shows it, and grids that do not.
CASES = {
    "large_k": (
        "reaches",
        FEW | {"n": 3e4, "K": [1, 201]},
        [{"d": 32, "n": 1e4, "K": [1, 100]}, {"K": [1, 9]}],
    ),
    "error_vs_dimension": (
        "no sample",
        FEW | {"d": [1, 64], "n": 1e4, "K": 1},
        [{"d": [1, 2]}, {"n": 10}],
    ),
    "endless_data": (
        "each atom",
        {"d": [2, 1000], "n": [10, 1e80], "trials": 8, "test_points": 20},
        [{"d": [2, 100]}, {"n": [10, 1e9]}],
    ),
    "twice_bayes": (
        "at most twice",
        FEW | {"n": [10, 1000]},
        [{"d": 50}, {"K": 15}, {"n": [2, 3]}],
    ),
    "pair_distances": ("equally far", {"d": [2, 100], "trials": 50}, [{"d": 1}, {"d": [1, 2]}]),
    "nn_distance": ("far away", {"d": [1, 10], "n": 100, "trials": 20}, [{"d": [1, 2]}, {"K": 5}]),
    "bias_variance_vs_k": (
        "trades",
        {"d": [1, 2], "n": 200, "K": [1, 31], "trials": 9},
        [{"K": 1}, {"noise": 0}],
    ),
    "manifold": ("own dimension", FEW | {"d": [3, 30], "n": 500}, [{"d": 3}, {"d": 30}]),
    "samples_needed": ("faster than", {"d": [1, 2], "n": [10, 100], "trials": 9}, [{"K": 5}]),
    "choice_of_k": (
        "both do harm",
        FEW | {"K": [1, 15, 351]},
        [{"K": [1, 351]}, {"K": [13, 14, 15]}],
    ),
    "cube_edge": ("not local", {"d": [1, 30], "n": 1000, "K": 10}, [{"d": [1, 2]}]),
    "neighbor_convergence": ("closes in", {"d": 2, "n": [10, 1000]}, [{"n": 10}]),
    "epe_decomposition": (
        "mostly bias",
        {"d": [1, 9], "trials": 50},
        [{"d": 1, "n": [2, 1000]}],
    ),
}


def headline_of(figure, grid):
    stems = CATALOG[figure].tables
    studies = {stem: LECTURES[stem] | grid for stem in stems if stem in LECTURES}
    tables = {s: run_study(studies[s], threads=1) if s in studies else theory()[s] for s in stems}
    settings = {stem: parse_study(study).settings() for stem, study in studies.items()}
    with styled():  # A headline needs no layout.
        drawing(lecture_figure(figure).module, tables, settings)(canvas := Canvas())
    return canvas.title


@pytest.mark.parametrize("figure", CASES)
@pytest.mark.slow
def test_a_headline_needs_the_numbers_that_show_it(figure):
    claim, shown, others = CASES[figure]
    assert claim in headline_of(figure, shown)
    for change in others:
        assert claim not in headline_of(figure, shown | change), change
