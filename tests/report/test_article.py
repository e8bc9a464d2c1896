"""The report as a reader meets it: with the lectures, without them, and with the faces."""

import json
import os
import re
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import LABEL, ROOT, shared_run
from conftest_browser import on_a_phone, on_both_screens

from knnexp.lectures.reading_tables import reading_table
from knnexp.report.article import article
from knnexp.runs.plan import Plan
from knnexp.runs.recipes import Recipes
from knnexp.study.csv_files import write_table

pytestmark = pytest.mark.slow

LONG_NAME = "a_study_with_a_name_that_is_far_too_long_for_one_line_of_a_phone"
OWN = {
    "style": "slides",
    "formats": "png",
    "studies": {
        "rare": {
            "simulation": "knn_error",
            "problem": "gaussians",
            "separation": [2, 6],
            "estimator": {
                "K = 1 or more": "knn",
                "WWWWWWWW": {"use": "knn", "weights": "distance"},
            },
            "d": [1, 2, 4, 8],
            "n": 50,
            "K": [1, 3, 5],
            "trials": 3,
            "test_points": 50,
        },
        LONG_NAME: {"simulation": "epe", "d": [1, 2], "n": [10, 1000], "trials": 20},
        "trees": {"simulation": "dataset", "data": "trees.csv", "label": "kind", "d": "all"},
    },
    "figures": {
        "poster": {"from": "rare", "x": "K", "series": "estimator", "panels": ["d", "separation"]},
        "names": {"from": "rare", "x": "estimator", "where": {"d": 1, "K": 1, "separation": 2}},
        "trees": {"width": 30, "caption": "My n = 5 stays x^(2)."},
    },
    "tables": {
        "wide": {"from": "rare", "rows": ["estimator", "K"], "columns": ["separation", "d"]},
        "tiny": {"from": LONG_NAME, "rows": ["d", "n"], "value": ["epe", "epe_exact"]},
        "bold": {"from": "rare", "rows": "d", "columns": "estimator", "bold": "least"},
    },
}
OWN["tables"]["bold"]["where"] = {"K": 3, "separation": 6}

# The size in pixels of the smallest text in each figure, from the SVG that the browser chose.
SMALLEST_LABELS = """() => [...document.querySelectorAll("figure")].map((figure) => {
  const [image, ...others] = [...figure.querySelectorAll("img")].filter((one) => one.offsetWidth);
  if (others.length) throw new Error(`${figure.id} is shown twice.`);
  const source = atob(image.currentSrc.split(",")[1]), box = image.getBoundingClientRect();
  const [width, height] = source.match(/viewBox="0 0 (\\S+) (\\S+)"/).slice(1);
  const texts = source.matchAll(/id="text_\\d+">(?:<g [^>]*scale\\(([\\d.]+))?/g);
  const points = [...texts].filter((text) => text[1]).map((text) => 100 * text[1]);
  return Math.min(...points) * Math.min(box.width / width, box.height / height);
})"""
# Text of a table that is off the screen, sticks out of its cell, or is a number on two lines.
CUT_TEXT = """() => [...document.querySelectorAll("th, td")].flatMap((cell) => {
  const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range();
  const own = cell.getBoundingClientRect(), page = cell.closest("div").getBoundingClientRect();
  const cut = [];
  while (texts.nextNode()) {
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/\\S+/g)) {
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      const { left, right } = range.getBoundingClientRect();
      const isOutside = left < own.left - 1 || right > Math.min(own.right, page.right) + 1;
      const isBroken = /^[\\d.,]+$/.test(word) && range.getClientRects().length > 1;
      if (isOutside || isBroken) cut.push(word);
    }
  }
  return cut;
})"""
OPEN_ALL = "(open) => document.querySelectorAll('details').forEach((one) => (one.open = open))"
# The text of the article in order, with a mark at the start of each paragraph and definition.
READING = """(skipped) => {
  const main = document.querySelector("main").cloneNode(true);
  main.querySelectorAll(`style, script, dl, #explore, ${skipped}`).forEach((part) => part.remove());
  main.querySelectorAll("th, a, summary").forEach((part) => part.before(" "));
  main.querySelectorAll("p, li, td, figcaption").forEach((part) => part.prepend(" ¶"));
  main.querySelectorAll("dfn").forEach((term) => term.replaceWith(`«${term.textContent}»`));
  return main.textContent.replace(/\\s+/g, " ");
}"""


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A run without the lectures, with figures and tables that suit no phone."""
    x = np.random.default_rng(0).random((80, 3))
    trees = pd.DataFrame(x, columns=["x", "n", "d"]).assign(kind=np.where(x[:, 0] > 0.5, "a", "b"))

    def run(project):
        trees.to_csv(project.folder / "trees.csv", index=False)
        project.write_config(OWN)
        return project.run()

    return shared_run(tmp_path_factory, "own_report", run)


@pytest.fixture(params=["lectures", "own"])
def run(request):
    return request.getfixturevalue(request.param)


def at_each_width(page):
    """The screen's own, and those around which a layout changes."""
    is_phone = page.viewport_size["width"] < 500
    for width in (390, 320) if is_phone else (1280, 1152, 768, 620, 500):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        page.wait_for_function("[...document.images].every((image) => image.complete)")
        yield width


def require_readable(page):
    for width in at_each_width(page):
        sizes = page.evaluate(SMALLEST_LABELS)
        assert sizes and all(9.95 < size < 14.1 for size in sizes), (width, sizes)
        assert page.evaluate(CUT_TEXT) == [], width
        # Explore's plots take a moment to follow the window.
        page.wait_for_function(f"document.documentElement.scrollWidth <= {width}")


def first_uses_are_definitions(page, terms, skipped="h1, h2, h3"):
    paragraphs = page.evaluate(READING, skipped).split("¶")
    for term in terms:
        first = next(text for text in paragraphs if re.search(term, text, re.IGNORECASE))
        assert re.search(f"«[^»]*{term}", first, re.IGNORECASE), (term, first)


def test_the_report_is_whole(read, lectures):
    page = read(lectures)
    figures = {f"figure-{file.stem}" for file in (lectures.results / "figures").iterdir()}
    shown = page.eval_on_selector_all("figure", "all => all.map(f => f.id)")
    assert sorted(shown) == sorted(figures)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("#table-claims tbody tr").count() == 19
    assert LABEL in page.inner_text("#figure-mine figcaption")
    page.eval_on_selector("#figure-cube_edge + .downloads", "details => (details.open = false)")
    page.click("#figure-cube_edge + .downloads summary")
    with page.expect_download() as download:
        page.click("#figure-cube_edge + .downloads a")
    assert download.value.path().read_bytes() == lectures.snapshot()["tables/cube_edge.csv"]


@on_both_screens
def test_labels_can_be_read_and_nothing_is_cut_off(read, run):
    require_readable(read(run))


@on_both_screens
def test_a_stacked_row_names_each_of_its_numbers(read, own):
    page = read(own)
    assert not page.is_visible("#table-wide thead") or page.viewport_size["width"] > 500
    page.set_viewport_size({"width": 320, "height": 800})
    names = page.eval_on_selector_all(
        "#table-wide tbody tr:first-child td",
        "all => all.map(cell => JSON.parse(getComputedStyle(cell, '::before').content))",
    )
    assert len(names) == 10 and names[-1] == "separation = 6, d = 8"


@on_both_screens
def test_a_thumb_can_hit_each_control(read, run):
    page = read(run)
    page.evaluate(OPEN_ALL, True)
    # A mouse needs no more than a line of text.
    within = "nav, .downloads" if page.viewport_size["width"] > 500 else "body"
    sizes = page.eval_on_selector_all(
        f":is({within}) :is(a, summary):not(#explore *)",
        """all => all.filter(one => one.checkVisibility())
                     .map(one => [one.textContent, Math.min(one.offsetWidth, one.offsetHeight)])""",
    )
    page.evaluate(OPEN_ALL, False)
    assert len(sizes) > 10 and [name for name, size in sizes if size < 44] == []


@on_a_phone
def test_a_tap_on_a_link_reaches_that_link(read, lectures):
    page = read(lectures)
    page.set_viewport_size({"width": 320, "height": 800})
    covered = page.eval_on_selector_all(
        "main a[href^='#']",
        """all => all.filter((link) => {
          link.scrollIntoView({ block: "center" });
          const { x, y, width, height } = link.getBoundingClientRect();
          const tapped = (off) => document.elementFromPoint(x + width / 2, y + height / 2 + off);
          return [-8, 0, 8].some((off) => tapped(off) !== link);
        }).map((link) => link.textContent)""",
    )
    assert covered == []


@on_both_screens
def test_the_contents_are_in_reach_and_nothing_lands_under_them(read, run):
    page = read(run)
    sections = page.eval_on_selector_all("main > [id]:not(script)", "all => all.map(s => s.id)")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    bar = page.locator("nav").bounding_box()
    page.evaluate("document.querySelector('footer').style.height = 'var(--bar)'")
    assert (bar["y"], bar["height"]) == (0, page.locator("footer").bounding_box()["height"])
    for section in sections[-2::-1]:
        if page.is_visible("nav summary"):
            page.click("nav summary")
        page.click(f"nav a[href='#{section}']:visible")
        assert 0 <= page.locator(f"#{section}").bounding_box()["y"] - bar["height"] < 40
        page.wait_for_selector(f"nav a[href='#{section}'][aria-current]", state="attached")
        assert not page.is_visible("nav details a")
    assert page.locator("nav details a").count() == len(sections) >= 4


@on_both_screens
def test_reaching_for_the_contents_does_not_move_the_page(read, own):
    page = read(own)
    page.evaluate("scrollTo(0, 2000)")
    page.locator("nav :is(summary, a):visible").first.focus()
    assert page.evaluate("scrollY") == 2000


def test_figures_and_tables_are_numbered_and_links_name_them(read, run):
    page = read(run)
    labels = {}
    for noun, selector in (("Figure", "figure"), ("Table", ".table")):
        found = page.eval_on_selector_all(
            selector, "all => all.map(one => [one.id, one.querySelector('b').textContent])"
        )
        assert [label for _, label in found] == [f"{noun}\xa0{i + 1}." for i in range(len(found))]
        labels |= {f"#{place}": label[:-1] for place, label in found}
    links = page.eval_on_selector_all(
        "main a[href^='#']:not(#explore *)", "all => all.map(a => [a.hash, a.textContent])"
    )
    assert all(labels[place] == words for place, words in links)
    numbers = page.eval_on_selector_all("b > a", "all => all.map(a => a.hash)")
    assert sorted(numbers) == sorted(labels)
    if page.locator("#claims").count():
        in_prose = page.eval_on_selector_all("p > a", "all => all.map(a => a.hash)")
        assert set(labels) - set(in_prose) == {"#figure-mine"}


def test_the_story_defines_each_term_before_it_uses_it(read, lectures):
    terms = ["K-NN", "training set", "query", r"cell\b", "trial", r"\bSE\b", "95% interval", "η"]
    terms += ["Bayes error", "Bayes boundary", "waves", "ramp", "bump", "cubic", "sheet", r"\bEPE"]
    terms += ["unit cube", "origin", "uniform", r"\bmetric", "test error", "target", "variance"]
    terms += [r"\bbias", "least squares", "Gaussians", "principal components", "intrinsic"]
    terms += ["cross-validation", "TwoNN", "guessing", "constant problem", "boosted trees"]
    page = read(lectures)
    first_uses_are_definitions(page, terms)
    assert "R∗" in page.locator("p:has(dfn:text('Bayes error'))").first.text_content()
    assert "R∗" not in page.evaluate(READING, "h1").split("«Bayes error»")[0]


def test_without_a_story_the_terms_in_use_are_defined(read, own):
    page = read(own)
    terms = ["K-NN", r"cell\b", r"\bSE\b", "95% interval", "Bayes error", "Gaussians", r"\bEPE"]
    first_uses_are_definitions(page, [*terms, "bump", "origin", "cross-validation", "TwoNN"])
    first_uses_are_definitions(page, ["guessing", "curse of", "standardised", "linear model"])
    assert not re.search("ramp|waves|lecture", page.evaluate(READING, "h1"))


def test_the_lectures_part_shows_no_config_names(read, lectures):
    page = read(lectures)
    text = page.evaluate(READING, "code, math, #studies").replace(LABEL, "")
    pictures = page.locator("figure:not(#figure-mine) img")
    text += " ".join(pictures.evaluate_all("all => all.map(one => one.alt)"))
    assert re.findall(r"\w+_\w+|\w+\.csv|\b(?:knn|euclidean|gaussians|eta|epe|bias2)\b", text) == []
    assert re.findall(r"(?i)\b(?:problem|metric|sampling|labels|query|target): \w+[;.]", text) == []
    assert page.locator("code:not(dl *)").all_inner_texts() == [
        "snakemake --cores 8 faces",
        "knnexp run faces",
    ]
    assert "Faces of" in page.inner_text("tr:has(code)")


def test_a_users_names_and_captions_stay_theirs(read, own):
    page = read(own)
    assert LONG_NAME in page.inner_text("#checked") and LONG_NAME in page.inner_text("#studies")
    assert page.inner_text("#figure-trees figcaption").endswith("My n = 5 stays x^(2).")
    assert "K = 1 or more" in page.text_content("#table-bold thead")
    below = page.locator("#figure-poster figcaption, #figure-poster + .details").all_inner_texts()
    assert "K = 1 or more is knn" in " ".join(below)


def test_the_maths_is_set(read, lectures):
    page = read(lectures)
    prose = page.evaluate(READING, "math, #studies")
    assert re.findall(r"\S*(?:[\^ᵈ₁√η∞‖]|R\*|\d[⁰¹²³⁴-⁹⁻]|\b[Kdn] =)\S*", prose) == []
    for place in ("#fails > p", "#table-claims", "#figure-bias_1nn figcaption"):
        power = page.locator(f"{place} msup").first
        base, exponent = (part.bounding_box() for part in power.locator("> *").all())
        assert exponent["y"] + exponent["height"] < base["y"] + base["height"] - 2


@on_both_screens
def test_the_top_says_which_claims_differ_and_why(read, lectures):
    page = read(lectures)
    assert "16 hold, 1 is not settled by this run, and 2 differ." in page.inner_text("#verdicts")
    assert page.locator("#verdicts dfn").all_inner_texts() == ["Unit cube"]
    edge, atoms = page.locator("#verdicts .differing li").all()
    assert "has edge 0.75" in edge.inner_text() and "that is 0.794" in edge.inner_text()
    assert "is only 7.9×1069. The claim is true from d=115" in atoms.text_content()
    for claim, figure in ((edge, "cube_edge"), (atoms, "sampling_density")):
        claim.locator("a").click()
        assert 48 <= page.locator(f"#figure-{figure}").bounding_box()["y"] < 80


def rewritten(lectures, folder, verdicts, **config):
    """The lectures' report with other verdicts, by each claim's id or for all `others`.

    A file in `folder` takes the place of the result of that name.
    """
    claims = lectures.table("claims")
    claims["verdict"] = [verdicts.get(name, verdicts["others"]) for name in claims["id"]]
    write_table(folder / "claims.csv", claims)
    recorded = yaml.safe_load((lectures.results / "manifest.json").read_bytes())["config"]
    recipe = Recipes(Plan(recorded | config), ROOT / "workflow" / "scripts", list).write_report()
    files = {name: lectures.results / name for name in recipe["files"]}
    files |= {name: file for name in files if (file := folder / files[name].name).exists()}
    with patch("knnexp.report.article.views", return_value=[]):  # Explore is slow to load.
        (folder / "report.html").write_text(article(recipe, files.values()), encoding="utf-8")
    return SimpleNamespace(results=folder)


@pytest.mark.parametrize(
    ("verdicts", "sentence", "listed"),
    [
        ({"others": "holds"}, "19 hold and none differs.", 0),
        ({"others": "not run"}, "None holds, 19 are not settled by this run, and none differs.", 0),
        ({"others": "holds", "large_k": "differs"}, "18 hold and 1 differs.", 1),
        ({"others": "differs", "faces": "holds"}, "1 holds and 18 differ.", 18),
    ],
)
def test_the_top_follows_the_claims_table(visit, lectures, tmp_path, verdicts, sentence, listed):
    page = visit(rewritten(lectures, tmp_path, verdicts))
    assert sentence in page.inner_text("#verdicts")
    assert page.locator("#verdicts .differing li > a[href^='#figure']").count() == listed
    first_uses_are_definitions(page, ["η", "Bayes error", r"\bEPE", "sheet"])


def test_a_figure_that_is_off_leaves_no_gap_and_no_dead_link(visit, lectures, tmp_path):
    verdicts, off = (
        {"others": "holds", "edge_30": "differs"},
        {"cube_edge": "off", "knn_vote": "off"},
    )
    page = visit(rewritten(lectures, tmp_path, verdicts, figures=off))
    assert page.inner_text("#verdicts .differing a") == page.inner_text("#table-claims b")[:-1]
    assert page.inner_text("#figure-decision_regions b") == "Figure\xa01."
    assert "one along the axes. We" in page.inner_text("#algorithm")


def test_details_follow_a_figure_or_a_table_as_small_text(visit, lectures, tmp_path):
    screens = json.loads((lectures.results / "previews" / "knn_vote.json").read_bytes())
    sentences = ("Its AUC is high.", f"It is called {LABEL}.")
    (tmp_path / "knn_vote.json").write_text(json.dumps(screens | {"details": sentences}))

    def with_details(*arguments):
        return replace(reading_table(*arguments), details=("Its R² is low.", *sentences))

    with patch("knnexp.report.article.reading_table", with_details):
        page = visit(rewritten(lectures, tmp_path, {"others": "holds"}))
    size = "one => parseFloat(getComputedStyle(one).fontSize)"
    for details in ("#figure-knn_vote + .details", "#table-edge_lengths table + .details"):
        assert page.inner_text(details).endswith(" ".join(sentences))
        assert page.eval_on_selector(details, size) < page.eval_on_selector("figcaption", size)
    first_uses_are_definitions(page, ["AUC", "R²"])


def test_the_downloads_have_a_key_to_their_columns(read, own):
    page = read(own)
    key = page.text_content("#figure-names ~ .downloads dl")
    assert all(words in key for words in ("separation", "The share of mistakes", "…_se"))
    assert "As in the table above" in page.text_content("#table-wide + .downloads dl")


def test_a_table_fits_the_line_of_a_printed_page(read, lectures):
    page = read(lectures)
    page.set_viewport_size({"width": 658, "height": 800})  # The line of an A4 page.
    page.emulate_media(media="print")
    try:
        assert page.is_visible("#table-claims thead") and page.evaluate(CUT_TEXT) == []
    finally:
        page.emulate_media(media="screen")


@on_both_screens
def test_with_the_faces(visit, lectures, faces_home, tmp_path_factory):
    def run(project):
        return lectures.copy_to(project.folder).run("faces", env=os.environ)

    page = visit(shared_run(tmp_path_factory, "report_with_faces", run))
    assert "17 hold and 2 differ." in page.inner_text("#verdicts")
    assert page.locator("#table-claims code").count() == 0
    assert page.locator("#table-claims a[href='#figure-faces']").count() == 1
    assert "_" not in page.evaluate(READING, "#studies").replace(LABEL, "")
    require_readable(page)
