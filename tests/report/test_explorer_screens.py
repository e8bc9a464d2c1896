"""Explore on a phone, on a projector and from the keyboard."""

import pytest
from conftest_browser import on_a_phone
from conftest_explorer import assert_agrees

pytest_plugins = ["conftest_awkward"]
pytestmark = pytest.mark.slow

BOXES = """(all) => all.filter((e) => e.checkVisibility())
  .map((e) => ({ name: e.outerHTML.slice(0, 60), ...e.getBoundingClientRect().toJSON() }))"""
LEAST_TYPE = "(all) => Math.min(...all.map((e) => parseFloat(getComputedStyle(e).fontSize)))"
LABELS = "#explore :is(.xtick text, .ytick text, .xtitle, label, li)"


def boxes(page, selector):
    return page.eval_on_selector_all(selector, BOXES)


@pytest.mark.parametrize(("run", "study"), [("lectures", "*"), ("awkward", "rivals")])
@on_a_phone
def test_on_a_phone(visit, request, run, study):
    width = 320  # The narrowest that the report is made for.
    page = visit(request.getfixturevalue(run), f"?study={study}", width=width, height=640)
    controls = "#stage :is(select, button, summary, [type=range], label:has(#zoom))"
    for plot in range(page.locator("#shown option").count()):
        page.select_option("#shown", index=plot)
        assert [b["name"] for b in boxes(page, controls) if min(b["width"], b["height"]) < 44] == []
        inside = boxes(page, f"{controls}, {LABELS}, #explore .main-svg")
        assert [box["name"] for box in inside if box["left"] < 0 or box["right"] > width] == []
        assert page.eval_on_selector_all(LABELS, LEAST_TYPE) >= 14
        page.locator(".panel.shown").scroll_into_view_if_needed()
        (form,), (drawn,) = boxes(page, "#controls"), boxes(page, "#explore .plot")
        assert form["bottom"] <= drawn["top"] and drawn["width"] > 0.85 * width


@pytest.mark.parametrize(("width", "height", "type_size"), [(1920, 1080, 23), (1024, 768, 16)])
def test_on_a_projector(visit, lectures, width, height, type_size):
    page = visit(lectures, width=width, height=height)
    assert boxes(page, "#panels")[0]["width"] > 0.93 * width
    page.click("#full-screen")
    page.wait_for_selector("text=Leave full screen")
    page.wait_for_function(
        "[...document.querySelectorAll('.plot')].every((p) => p.layout.height === p.clientHeight)"
    )
    assert page.eval_on_selector_all(LABELS, LEAST_TYPE) >= type_size
    assert max(box["bottom"] for box in boxes(page, "#controls, .readout")) <= height
    assert min(box["height"] for box in boxes(page, "#explore .plot")) > 0.35 * height


def test_by_keyboard(visit, awkward):
    page = visit(awkward, "?study=iris&K=1")
    page.focus("#view")
    reached = []
    for _ in range(12):
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.id"))
        if reached[-1] == "axis-K":
            break
    assert [name for name in reached if name != "full-screen"] == [
        *("along", "zoom", "axis-d", "axis-n", "axis-K")
    ]
    for key in ("ArrowRight", "Enter"):  # Enter must not send the form.
        page.keyboard.press(key)
    assert assert_agrees(page, awkward)["K"] == 3
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert assert_agrees(page, awkward)["K"] == awkward.table("iris/profile")["best_K"].item()
