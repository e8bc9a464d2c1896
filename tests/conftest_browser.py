"""A run's report in Chromium, offline, on a desktop and on a phone."""

import shutil

import pytest

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}
LAUNCH = {"executable_path": shutil.which("chromium"), "args": ["--disable-quic"]}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not LAUNCH["executable_path"]:
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(**LAUNCH)


@pytest.fixture(params=SCREENS)
def visit(request, browser):
    """Opens a project's report. An error in the page, or a request beyond it, fails the test."""
    page, faults = browser.new_page(**SCREENS[request.param], offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))

    def visit(project, query="", **size):
        if size:
            page.set_viewport_size(size)
        page.goto((project.results / "report.html").as_uri() + query)
        return page

    yield visit
    page.close()
    assert faults == []
