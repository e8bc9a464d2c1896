"""A figure's files: the same bytes, the user's style, and what makes them stale."""

import json
import os
import re
import subprocess
import sys

import matplotlib as mpl
import pytest
from conftest import ROOT

import knnexp
from knnexp.basics.errors import KnnexpError
from knnexp.plotting.render import render
from knnexp.plotting.style import styled
from knnexp.runs.plan import Plan
from knnexp.runs.recipes import Recipes
from knnexp.study.csv_files import write_table

STUDY = {"simulation": "knn_error", "problem": "ramp", "d": [1, 2], "n": 20, "test_points": 20}
KINDS = ("pdf", "svg", "png", "preview", "screens", "caption", "latex", "wording")


def recipe(study=STUDY, **config):
    plan = Plan({"studies": {"mine": study}} | config)
    return Recipes(plan, ROOT / "workflow" / "scripts", list).draw_figure("mine")


@pytest.fixture
def job(tmp_path):
    """The arguments of `render`, less the recipe."""
    write_table(tmp_path / "mine.csv", knnexp.run_study(STUDY))
    return [str(tmp_path / "mine.csv")], {kind: str(tmp_path / kind) for kind in KINDS}


def written(folder):
    return {kind: (folder / kind).read_bytes() for kind in KINDS if (folder / kind).exists()}


@pytest.mark.slow
def test_the_same_bytes_at_another_time_and_under_a_matplotlibrc(job, tmp_path):
    render("mine", recipe(), *job)
    first = written(tmp_path)
    for kind in KINDS:
        (tmp_path / kind).unlink()
    (tmp_path / "matplotlibrc").write_text(
        "font.family: serif\nlines.linewidth: 9\nsavefig.bbox: tight\ntext.usetex: True\n"
        "savefig.facecolor: red\nsvg.fonttype: none\npdf.compression: 0\n"
    )
    code = f"from knnexp.plotting.render import render; render('mine', {recipe()!a}, *{job!a})"
    elsewhere = os.environ | {"SOURCE_DATE_EPOCH": "86400", "PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=elsewhere, check=True)
    assert written(tmp_path) == first
    assert first["preview"] == first["svg"]
    for kind in ("pdf", "svg", "png"):
        assert b"atplotlib v" not in first[kind] and b"Date" not in first[kind]


def test_only_the_formats_asked_for(job, tmp_path):
    render("mine", recipe(formats="png"), *job)
    alone = written(tmp_path)
    assert set(alone) == {"png", "preview", "screens", "caption", "latex", "wording"}
    assert b"{figures/mine.png}" in alone["latex"] and b"6.5in" in alone["latex"]
    render("mine", recipe(formats="pdf"), *job)
    assert written(tmp_path)["screens"] == alone["screens"]


@pytest.mark.parametrize(
    ("config", "points"),
    [
        ({}, [468, 243.2]),
        ({"style": "column"}, [234, 212.8]),
        ({"style": "slides"}, [921.6, 516.8]),
        ({"width": 2.5}, [180]),
        ({"width": 40}, [468, 243.2]),
    ],
)
def test_a_figure_is_laid_out_anew_only_where_it_cannot_be_read(config, points, job, tmp_path):
    render("mine", recipe(**config), *job)
    versions = json.loads(written(tmp_path)["screens"])["versions"]
    assert [float(re.search(r'width="(.*?)pt"', v["svg"])[1]) for v in versions] == points


def test_a_style_file_changes_the_look_but_breaks_no_promise(job, tmp_path):
    style = tmp_path / "own.mplstyle"
    style.write_text(
        "axes.prop_cycle: cycler(color=['123456'])\nfont.size: 12\nfigure.figsize: 9, 3\n"
        "savefig.bbox: tight\npdf.fonttype: 3\ntext.usetex: True\n"
    )
    render("mine", recipe(style_file=str(style), width=5), *job)
    files = written(tmp_path)
    assert b"#123456" in files["svg"] and b'width="360pt"' in files["svg"]
    assert b"/Type3" not in files["pdf"]
    with styled(style_file=style):
        assert mpl.rcParams["xtick.labelsize"] > 10


@pytest.mark.filterwarnings("error:Glyph")
def test_a_font_without_raised_digits_still_shows_them(job, tmp_path):
    (tmp_path / "own.mplstyle").write_text("font.family: STIXGeneral")
    titled = recipe(STUDY | {"title": "10⁶ x₁"}, style_file=str(tmp_path / "own.mplstyle"))
    render("mine", titled, *job)
    svg = written(tmp_path)["svg"]
    assert b"STIXGeneral" in svg and b"DejaVuSans" in svg and b"LastResort" not in svg


@pytest.mark.parametrize("line", ["font.sise: 9", "font.size: big", "font.size 9"])
def test_a_bad_style_file_is_refused(line, tmp_path):
    (tmp_path / "own.mplstyle").write_text(line)
    with pytest.raises(KnnexpError, match=r"own\.mplstyle.*font\.si"):
        styled(style_file=tmp_path / "own.mplstyle").__enter__()


def test_the_recipe_follows_all_that_shows(tmp_path):
    style = tmp_path / "own.mplstyle"
    recipes = [recipe(), recipe(style="column"), recipe(width=4), recipe(formats="pdf")]
    recipes += [recipe(STUDY | {"title": "Mine"}), recipe(STUDY | {"metric": "manhattan"})]
    for size in (9, 10):
        style.write_text(f"font.size: {size}")
        recipes.append(recipe(style_file=str(style)))
    assert len(set(map(str, recipes))) == len(recipes)
    assert recipe(STUDY | {"fan_out": []}) == recipe()


def test_the_config_retitles_a_lecture_figure_that_has_no_study(job, tmp_path):
    keys = {"title": "Two metrics", "caption": "Mine.", "width": 4}
    plan = Plan({"lectures": True, "figures": {"knn_vote": keys}, "formats": "svg"})
    recipes = Recipes(plan, ROOT / "workflow" / "scripts", list)
    render("knn_vote", recipes.draw_figure("knn_vote"), [], job[1])
    files = written(tmp_path)
    assert files["caption"] == b"Two metrics. Mine.\n" and b'width="288pt"' in files["svg"]
    assert b"Two metrics" in files["svg"] and recipes.draw_figure("bias_1nn")["title"] is None
