"""A run's report in Chromium, offline, on a desktop and on a phone."""

import shutil

import pytest

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}
LAUNCH = {"executable_path": shutil.which("chromium"), "args": ["--disable-quic"]}
on_both_screens = pytest.mark.parametrize("screen", SCREENS)
on_a_phone = pytest.mark.parametrize("screen", ["phone"])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not LAUNCH["executable_path"]:
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(**LAUNCH)


@pytest.fixture
def screen():
    """A test whose outcome depends on the screen overrides this with `on_both_screens`."""
    return "desktop"


def _watched_page(browser, screen):
    """With a list that collects errors in the page, and requests that leave it."""
    page, faults = browser.new_page(**SCREENS[screen], offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    return page, faults


@pytest.fixture
def visit(browser, screen):
    """Opens a project's report in a new page. A fault in the page fails the test."""
    page, faults = _watched_page(browser, screen)

    def visit(project, query="", **size):
        if size:
            page.set_viewport_size(size)
        page.goto((project.results / "report.html").as_uri() + query)
        return page

    yield visit
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def open_pages():
    return {}


@pytest.fixture
def read(browser, screen, open_pages):
    """As `visit`, but a module's tests share the page, which is slow to load.

    A test may scroll it, resize it and use its controls, and must not count on their state.
    """

    def read(project):
        if (key := (project.results, screen)) not in open_pages:
            open_pages[key] = _watched_page(browser, screen)
            open_pages[key][0].goto((project.results / "report.html").as_uri())
        page = open_pages[key][0]
        page.set_viewport_size(SCREENS[screen]["viewport"])
        return page

    yield read
    assert [fault for _, faults in open_pages.values() for fault in faults] == []
