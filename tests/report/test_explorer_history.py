"""Explore's controls, numbers and address agree, however the reader arrives."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from conftest_browser import LAUNCH
from conftest_explorer import assert_agrees

pytest_plugins = ["conftest_awkward"]
pytestmark = pytest.mark.slow


def choose(page, project):
    """Far from where the page starts."""
    page.select_option("#view", "rivals")
    page.select_option("#along", "noise")
    page.select_option("select[name=metric]", "manhattan")
    page.click(".axis:has([name=n]) .raise")
    page.press("input[name=K]", "End")
    page.check("#zoom")
    return state(page, project)


def state(page, project):
    view = {"along": page.input_value("#along"), "zoom": page.is_checked("#zoom")}
    return assert_agrees(page, project) | view


def test_back_forward_and_reload(visit, awkward):
    page = visit(awkward)
    chosen = choose(page, awkward)
    assert (chosen["study"], chosen["n"], chosen["K"]) == ("rivals", 30, 15)
    page.goto((awkward.results / "figures" / "far.png").as_uri())
    page.go_back()
    assert state(page, awkward) == chosen
    page.reload()
    assert state(page, awkward) == chosen
    page.go_back()
    page.go_forward()
    assert state(page, awkward) == chosen


def test_the_pages_own_anchors_keep_the_state(visit, awkward):
    page = visit(awkward)
    first = choose(page, awkward)
    page.eval_on_selector("nav a[href='#checks']", "link => link.click()")
    assert page.locator(":target").get_attribute("id") == "checks"
    page.reload()
    assert state(page, awkward) == first
    page.select_option("#view", "iris")
    second = state(page, awkward)
    for step, expected in ((page.go_back, first), (page.go_forward, second)):
        step()
        page.wait_for_selector(f".panel[data-study={expected['study']}]")
        assert state(page, awkward) == expected


def test_back_undoes_a_change_of_study_and_skips_the_moves_within_it(visit, awkward):
    page = visit(awkward, "?study=iris")
    first = state(page, awkward)
    choose(page, awkward)
    page.go_back()
    page.wait_for_selector(".panel[data-study=iris]")
    assert state(page, awkward) == first


def test_the_address_drops_the_anchor_of_a_section_that_was_left(visit, awkward):
    page = visit(awkward, "?study=iris#figure-far")
    assert page.url.endswith("#figure-far") and page.locator(":target").bounding_box()["y"] < 80
    page.eval_on_selector("#stage", "stage => stage.scrollIntoView()")
    page.wait_for_url("**/report.html?study=iris#explore")


def test_the_address_is_a_link_to_what_is_shown(visit, awkward):
    page = visit(awkward, "?token=kept")
    page.select_option("#view", "far")
    page.press("input[name=n]", "ArrowRight")
    assert page.url.endswith("?token=kept&study=far&against=n&d=1&n=1.0001e80&K=1#explore")
    chosen, link = choose(page, awkward), page.url
    page.goto("about:blank")
    page.goto(link)
    assert state(page, awkward) == chosen and page.is_hidden("#stray")


@pytest.mark.parametrize("query", ["study=gone", "study=iris&K=4", "study=far&against=metric"])
def test_a_link_from_another_run_is_owned_up_to(visit, awkward, query):
    page = visit(awkward, f"?{query}")
    assert_agrees(page, awkward)
    assert page.is_visible("#stray")


def test_back_from_the_browsers_cache_of_whole_pages(browser, awkward):
    """Playwright turns that cache off, and Chromium keeps only pages that were served."""
    handler = partial(SimpleHTTPRequestHandler, directory=awkward.results)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        browser.browser_type.launch(
            **LAUNCH, ignore_default_args=["--disable-back-forward-cache"]
        ) as caching,
    ):
        Thread(target=server.serve_forever, daemon=True).start()
        page, site = caching.new_page(), f"http://127.0.0.1:{server.server_port}"
        page.goto(f"{site}/report.html")
        chosen = choose(page, awkward)
        page.evaluate("addEventListener('pageshow', (e) => (window.wasCached = e.persisted))")
        page.goto(f"{site}/figures/")
        page.go_back(wait_until="commit")
        page.wait_for_function("window.wasCached")
        assert state(page, awkward) == chosen
        server.shutdown()
