"""Real PDFs of the report, printed from a phone and from a wide window."""

import re
import shutil
import subprocess

import pytest
from conftest_browser import SCREENS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler is not installed"),
]
WINDOWS = (SCREENS["phone"], {"viewport": {"width": 1920, "height": 1080}})
WORD = re.compile(r'<word xMin="(\S+)" yMin="(\S+)" xMax="(\S+)" yMax="(\S+)">([^<]*)')
# The page's margin, in points.
MARGIN = 51
# A figure's labels are paths, so a word in each top and bottom corner stands in for them.
MARK_CORNERS = """.picture { position: relative; }
.picture::before, .picture::after { position: absolute; font-size: 5pt; }
.picture::before { content: "FIGURETOP"; top: 0; }
.picture::after { content: "FIGUREFOOT"; bottom: 0; }"""


def printed(browser, window, project, is_landscape):
    """Each page's width, and its words with their boxes."""
    with browser.new_page(**window) as page:
        page.goto((project.results / "report.html").as_uri())
        page.add_style_tag(content=MARK_CORNERS)
        pdf = page.pdf(format="A4", landscape=is_landscape)
        # The plot is back at its size on the screen.
        assert page.eval_on_selector(".plot", "plot => plot.layout.width === plot.clientWidth")
    text = subprocess.check_output(["pdftotext", "-bbox", "-", "-"], input=pdf).decode()
    return [
        (float(sheet.split('"')[0]), WORD.findall(sheet))
        for sheet in text.split('<page width="')[1:]
    ]


@pytest.mark.parametrize("is_landscape", [False, True], ids=["portrait", "landscape"])
def test_any_window_prints_the_same_whole_report(browser, lectures, is_landscape):
    narrow, wide = (printed(browser, window, lectures, is_landscape) for window in WINDOWS)
    texts = [" ".join(word[-1] for word in words) for _, words in wide]
    for (_, words), text in zip(narrow, texts, strict=True):
        # The order in which pdftotext finds the parts of a formula varies.
        assert sorted(word[-1] for word in words) == sorted(text.split(" "))
    assert "Made by knnexp" in texts[-1] and "Download the data" not in " ".join(texts)
    assert " ".join(texts).count("FIGURETOP") > 20
    for text in texts:
        assert text.count("FIGURETOP") == text.count("FIGUREFOOT"), text
    for width, words in narrow + wide:
        assert all(float(right) < width - MARGIN + 2 for _, _, right, _, _ in words)
    # Anything that overflows makes Chromium shrink all the pages, and so the title too.
    _, top, _, bottom, _ = wide[0][1][0]
    assert float(bottom) - float(top) > 23
