"""Explore on a phone, on a projector and from the keyboard."""

import pytest
from conftest_browser import on_a_phone, on_both_screens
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


@on_a_phone
def test_a_menu_shows_the_whole_name(read, lectures):
    page = read(lectures)
    page.set_viewport_size({"width": 360, "height": 740})
    heights = []
    for study in ("choice_of_k", "gaussians_any_n"):
        page.select_option("#view", study)
        heights.append(boxes(page, "#view")[0]["height"])
        assert page.eval_on_selector("#view", "menu => menu.scrollWidth <= menu.clientWidth")
    assert heights[0] < heights[1]  # The long name takes more lines.


@on_both_screens
def test_a_link_opens_at_the_plot_and_its_numbers(visit, awkward):
    page = visit(awkward, "?study=rivals&plot=2#explore")
    for box in boxes(page, "#explore :is(.plot, .readout)"):
        assert box["top"] >= 48 and box["bottom"] <= page.viewport_size["height"] + 1


@pytest.mark.parametrize(("width", "height"), [(1920, 1080), (1024, 768)])
def test_in_full_screen_the_plots_keep_their_height(visit, lectures, width, height):
    page = visit(lectures, width=width, height=height)
    page.click("#full-screen")
    page.wait_for_selector("text=Leave full screen")
    heights = page.eval_on_selector_all(
        "#sliders input",
        """sliders => sliders.flatMap((slider) => [slider.max, 3, 1, 0].map((place) => {
          slider.value = place;
          slider.dispatchEvent(new Event("input"));
          return document.querySelector(".plot").clientHeight;
        }))""",
    )
    assert len(set(heights)) == 1


def test_the_focus_stays_by_a_button_that_has_done_its_job(visit, awkward):
    page = visit(awkward, "?study=ragged&n=9&K=11")
    page.press(".readout button", "Enter")
    assert page.locator(".readout :focus").count() == 1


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
    assert "Best K" in page.inner_text("button:focus")
