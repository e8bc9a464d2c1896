"""The report as a reader meets it."""

from conftest import LABEL


def test_the_report_is_whole_and_fits_the_screen(visit, lectures):
    page = visit(lectures)

    figures = {f"figure-{file.stem}" for file in (lectures.results / "figures").iterdir()}
    assert sorted(page.eval_on_selector_all("figure", "all => all.map(f => f.id)")) == sorted(
        figures
    )
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("#table-claims tbody tr").count() == 19
    assert LABEL in page.inner_text("#figure-mine figcaption")
    with page.expect_download() as download:
        page.click("#figure-cube_edge a")
    assert download.value.path().read_bytes() == lectures.snapshot()["tables/cube_edge.csv"]
