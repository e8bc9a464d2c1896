"""On a phone, a figure has all that it has on a desktop, and nothing in it collides."""

import warnings

import pytest
from test_figures import PLAIN, drawn_texts, lecture, plain_case, real_data, require_legible

from knnexp.lectures.catalog import CATALOG
from knnexp.plotting.render import drawing, finished, for_screens
from knnexp.plotting.style import styled

pytestmark = pytest.mark.slow
MAKERS = dict.fromkeys(CATALOG, lecture) | dict.fromkeys(PLAIN, plain_case)
MAKERS |= dict.fromkeys(["digits", "values", "faces"], real_data)


def words(figure):
    """All but the ticks, which suit a panel's size. A word that was broken is another word."""
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
    texts += [t for a in figure.axes for t in (a.xaxis.label, a.yaxis.label, *a.texts)]
    return {" ".join(text.get_text().split()) for text in texts} - {""}


def marks(figure):
    return [(a.get_xlim(), a.get_ylim(), len(a.lines), len(a.collections)) for a in figure.axes]


def check_on_a_phone(case, monkeypatch, **style):
    with warnings.catch_warnings(action="error"), styled(**style):
        canvas, _ = finished(drawing(*MAKERS[case](case)))
        figure = canvas.figure
        wide, svg = (words(figure), marks(figure)), figure.encode("svg")
        figure.encode("png")  # Its resolution must not get into the next layout.
        for_screens(canvas, svg)
        texts, _ = drawn_texts(figure, monkeypatch, as_pdf=False)
    assert (words(figure), marks(figure)) == wide
    assert min(size for _, size, _ in texts) * 304 / figure.bbox.width == pytest.approx(10)
    require_legible(figure, texts, figure.bbox.size)
    for axes in figure.axes:  # A panel that starts a row has its scale back.
        is_first = axes.bbox.x0 < figure.bbox.width / 3
        assert not is_first or axes.yaxis.get_tick_params()["labelleft"]


@pytest.mark.parametrize("case", MAKERS)
def test_every_figure_is_stacked_whole(case, monkeypatch):
    check_on_a_phone(case, monkeypatch)


@pytest.mark.parametrize(
    "style", [{"style": "slides"}, {"style": "column"}, {"width": 30}], ids=str
)
@pytest.mark.parametrize("case", ["pair_distances", "digits", "three axes"])
def test_in_any_style(case, style, monkeypatch):
    check_on_a_phone(case, monkeypatch, **style)
