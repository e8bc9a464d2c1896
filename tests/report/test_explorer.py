"""The report's view of the grid shows the tables, whole, and as the figures do."""

import json
import math
import re

import pytest
from conftest_browser import on_both_screens
from conftest_explorer import (
    LOGISTIC,
    NAME,
    READ,
    STUDIES,
    WALK,
    assert_shows,
    axes_of,
    csv_of,
    places_of,
)
from matplotlib.colors import to_hex

import knnexp
from knnexp.lectures.figures.shared import draw_parts
from knnexp.plotting.canvas import Canvas
from knnexp.plotting.style import styled
from knnexp.report.explorer import views
from knnexp.study.grid import Study

pytest_plugins = ["conftest_awkward"]
pytestmark = pytest.mark.slow
OVERVIEW = ("error_vs_dimension", "bias_variance_vs_k")


def walk(page, study, table, *beside):
    """Each row of the table, with what the page shows there."""
    readings = page.evaluate(WALK, [study, places_of(table, *beside)])
    return list(zip(readings, table.to_dict("records"), strict=True))


def best_k(reading):
    found = re.search(r"Best K = ([\d,]+)", reading["best"])
    return found and int(found[1].replace(",", ""))


@pytest.mark.parametrize("run", ["lectures", "awkward"])
def test_every_row_of_every_study_is_reachable(read, run, request):
    project = request.getfixturevalue(run)
    page = read(project)
    for study in (file.stem for file in (project.results / "checks").glob("*.json")):
        page.select_option("#view", study)
        for reading, row in walk(page, study, csv_of(project, study)):
            assert_shows(reading, row)


@on_both_screens
def test_the_overview_has_all_of_both_studies_and_says_what_one_lacks(read, lectures):
    page, tables = read(lectures), [csv_of(lectures, study) for study in OVERVIEW]
    page.select_option("#view", "*")
    for study, table, plot in zip(OVERVIEW, tables, (0, 2), strict=True):
        if page.is_visible("#shown"):
            page.select_option("#shown", index=plot)
        for reading, row in walk(page, study, table, *tables):
            assert_shows(reading, row)
    page.press("input[name=d]", "End")
    assert "not run at d = 128" in page.inner_text(f".panel[data-study={OVERVIEW[1]}]")


def test_a_cell_that_was_not_run_says_so_and_leads_to_one_that_was(visit, awkward):
    page = visit(awkward, "?study=ragged&n=9&K=11")
    assert "This cell was not run" in page.inner_text("#panels")
    assert page.locator("#explore [data-column]").count() == 0
    page.click("text=Go to the nearest cell")
    assert page.inner_text("#explore [data-column=edge]").startswith("●")


def test_an_axis_without_effect_says_so(visit, awkward):
    page = visit(awkward, f"?study=without_k&problem=ramp&estimator={LOGISTIC}")
    idle = re.findall(r"(\w+) = [\d.]+ \(no effect\)", page.inner_text("#sliders"))
    assert idle == ["K", "η"]


def test_the_menu_tells_studies_apart(read, awkward):
    titles = read(awkward).locator("#view option").all_text_contents()
    assert {"Twin (one_cell)", "Twin (ragged)", "far"} < set(titles)


def test_quantities_have_the_colours_of_the_figures(read, lectures):
    with styled():
        draw_parts(canvas := Canvas(), csv_of(lectures, "epe_cubic"), width=26)
    drawn = {line.get_label(): to_hex(line.get_color()) for line in canvas.panels[0].axes.lines}
    page = read(lectures)
    page.select_option("#view", "epe_cubic")
    traces = page.eval_on_selector(".plot", "plot => plot.data.filter(trace => trace.hovertext)")
    assert {trace["name"]: trace["marker"]["line"]["color"] for trace in traces} == {
        "epe": drawn["EPE"],
        "bias2": drawn["Bias²"],
        "variance": drawn["Variance"],
    }


@pytest.mark.parametrize(
    ("run", "study", "criterion"),
    [
        ("lectures", "choice_of_k", "error"),
        ("lectures", "bias_variance_vs_k", "epe_exact"),
        ("awkward", "rivals", "epe"),
        ("awkward", "iris", "validation_error"),
    ],
)
def test_the_best_k_is_named_and_ringed(read, request, run, study, criterion):
    project = request.getfixturevalue(run)
    page, table = read(project), csv_of(project, study)
    page.select_option("#view", study)
    if page.is_visible("#along"):  # Where only K varies, there is no choice.
        page.select_option("#along", "K")
    least = table.groupby([a for a in axes_of(table) if a != "K"])[criterion].transform("idxmin")
    for (reading, row), best in zip(walk(page, study, table), least, strict=True):
        assert best_k(reading) == (None if row.get("estimator") == NAME else table["K"][best])

    if study == "rivals":
        page.select_option("select[name=estimator]", label="near")
    page.click("button:has-text('Best K')")
    ringed = page.eval_on_selector(
        ".plot",
        """plot => { const { x, y } = plot.data.find((trace) => trace.name === "best");
                     return x.filter((_, at) => y[at] !== null); }""",
    )
    assert [f"{k:,}" for k in ringed] == [page.get_attribute("input[name=K]", "aria-valuetext")]


def test_the_best_k_of_a_data_set_is_that_of_its_findings(awkward):
    settings = json.loads((awkward.results / "manifest.json").read_bytes())["config"]["studies"]
    entries = {"iris": {"settings": settings["iris"], "is_lecture": False, "title": "Iris"}}
    tables = {name: csv_of(awkward, name) for name in ("iris", "iris/profile")}
    tables["iris"]["validation_error"] = 0.05  # A tie, which the splits' own digits have settled.
    (view,) = views(entries, tables)
    ks = tables["iris"]["K"][view["studies"][0]["best"]["rows"]].tolist()
    assert ks[0] == 1 < ks[-1] == tables["iris/profile"]["best_K"].item()


@on_both_screens
def test_a_tooltip_has_the_whole_cell_and_the_interval(visit, awkward):
    page = visit(awkward, "?study=rivals&against=K&n=30&K=1&noise=0.5&metric=manhattan")
    point = page.locator(".plot .trace:has(.errorbar) .point").nth(1)
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    page.wait_for_selector(".hovertext")
    label, value, *cell = page.locator(".hovertext .line").all_text_contents()
    assert [line.replace("\u200b", "") for line in cell] == [
        *("d = 2", "n = 30", "K = 5"),
        *(f"Estimator: {NAME}", "Metric: manhattan", "Noise = 0.5"),
    ]
    point.click(force=True)
    assert page.get_attribute("input[name=K]", "aria-valuetext") == "5"
    assert (label, value) == ("EPE", page.inner_text("[data-column=epe] .value"))
    assert re.search("±| to ", value)


def test_a_scale_holds_values_that_are_too_far_apart_for_a_linear_one(visit, awkward):
    page = visit(awkward, "?study=far")
    axis = page.eval_on_selector(".plot", "plot => plot.layout.yaxis")
    errors = csv_of(awkward, "far").query("epe > 0")["epe"].map(math.log10)
    assert axis["type"] == "log" and errors.between(*axis["range"]).all()
    assert page.eval_on_selector(".plot", "plot => plot.layout.xaxis.type") == "log"


def test_values_that_crowd_the_start_of_an_axis_get_the_whole_plot(visit, awkward):
    page = visit(awkward, "?study=crowded&n=1000")
    layout = page.eval_on_selector(".plot", "plot => plot.layout")
    assert layout["xaxis"]["range"][1] < 4 and layout["yaxis"]["range"][0] > -10
    assert "goes on to 10¹⁴⁰" in page.text_content(".xtitle")
    page.press("input[name=n]", "ArrowRight")
    assert page.eval_on_selector(".plot", "plot => plot.layout.xaxis.range[1]") > 140


def test_an_estimate_that_is_negative_by_chance_says_so(read, lectures):
    study = "least_squares_linear"  # Its true bias is 0.
    page, table = read(lectures), csv_of(lectures, study)
    page.select_option("#view", study)
    for row, is_negative in ((table["bias2"].idxmin(), True), (table["bias2"].idxmax(), False)):
        page.evaluate(WALK, [study, [places_of(table)[row]]])
        assert ("about 0" in page.inner_text("[data-column=bias2]")) == is_negative
        assert "about 0" not in page.text_content("[data-column=bias]")


def test_the_excess_is_plotted_unless_it_is_the_error_itself(read, awkward):
    page = read(awkward)
    for study, is_plotted in (("rivals", True), ("without_k", True), ("far", False)):
        page.select_option("#view", study)
        assert ("excess" in page.evaluate(READ, study)["points"]) == is_plotted


@pytest.mark.parametrize(("ds", "scale"), [([1, 2, 4, 8], "log"), ([1, 10, 20], "linear")])
def test_x_is_logarithmic_where_a_figures_is(ds, scale):
    settings = {"simulation": "cube_edge", "d": ds, "n": 9, "trials": 2}
    table = knnexp.run_study(settings, threads=1)
    (view,) = views({"s": {"settings": settings, "is_lecture": False, "title": "S"}}, {"s": table})
    assert knnexp.plot(table, x="d").axes[0].get_xscale() == scale
    assert view["axes"][0]["is_log"] == (scale == "log")


def test_a_table_with_an_infinite_value_is_still_json():
    settings = STUDIES["ragged"]
    table = knnexp.run_study(settings, threads=1).assign(edge_high=math.inf)
    entry = {"settings": settings, "is_lecture": False, "title": "Ragged"}
    assert json.dumps(views({"ragged": entry}, {"ragged": table}), allow_nan=False)


def test_the_grid_is_not_walked_again_for_each_row(monkeypatch):
    settings = {"simulation": "knn_error", "d": 2, "n": 100, "K": "1..99", "sampling": "full"}
    settings |= {"problem": "ramp", "trials": 2, "test_points": 10}
    table = knnexp.run_study(settings, threads=1)
    walked, walk_grid = [], Study.has_local_cells
    monkeypatch.setattr(Study, "has_local_cells", lambda s: walked.append(1) or walk_grid(s))
    views({"s": {"settings": settings, "is_lecture": False, "title": "S"}}, {"s": table})
    assert len(walked) == 1
