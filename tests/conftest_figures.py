"""Checks that a figure is fit to print, and fit for a phone."""

import re
import warnings
from itertools import combinations, cycle

import pytest
from matplotlib.text import Text

import knnexp
from knnexp.plotting.canvas import Canvas
from knnexp.plotting.render import drawing, finished, for_screens
from knnexp.plotting.style import styled
from knnexp.simulations.registry import parse_study

WIDTHS = {"paper": 6.5, "column": 3.25, "slides": 12.8}


def in_turn(cases):
    """Each case with one style. The styles take turns."""
    return list(zip(cases, cycle(WIDTHS), strict=False))


def plain(**study):
    """The arguments of `compose` for the plain plot of this study."""
    tables = {"mine": knnexp.run_study(study, threads=1)}
    return "knnexp.plotting.study_plot", tables, {"mine": parse_study(study).settings()}


def described(arguments, request=None):
    """A figure's canvas, which has its details, and its caption. It is not laid out."""
    with styled():
        return (canvas := Canvas()), drawing(*arguments, request)(canvas)


def drawn_texts(figure, as_pdf):
    """Each text that really is drawn, with its size and its box; and the PDF, which is slow."""
    seen, draw = [], Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            box = Text.get_window_extent(text, renderer).frozen()
            if text.get_rotation() % 90:  # Slanted boxes overlap where their words do not.
                box = box.shrunk(0.01, 1).anchored("E", box)
            seen.append((text.get_text(), text.get_fontsize(), box))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        pdf = figure.encode("pdf") if as_pdf else figure.draw(figure.canvas.get_renderer())
    return seen, pdf


def require_legible(figure, texts, page):
    for words, size, box in texts:
        assert size >= 7, words
        assert min(box.x0, box.y0, page[0] - box.x1, page[1] - box.y1) >= 0, words
    for (one, _, box), (other, _, other_box) in combinations(texts, 2):
        assert not box.padded(-0.3).overlaps(other_box.padded(-0.3)), (one, other)
    for legend in figure.legends:
        assert not any(legend.get_window_extent().overlaps(a.bbox) for a in figure.axes)


def words(figure):
    """All but the ticks, which suit a panel's size. A word that was broken is another word."""
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
    texts += [t for a in figure.axes for t in (a.xaxis.label, a.yaxis.label, *a.texts)]
    return {" ".join(text.get_text().split()) for text in texts} - {""}


def marks(figure):
    return [(a.get_xlim(), a.get_ylim(), len(a.lines), len(a.collections)) for a in figure.axes]


def require_whole_on_a_phone(canvas):
    """Laid out anew, it has all that it had, and nothing in it collides."""
    figure = canvas.figure
    wide = words(figure), marks(figure)
    with pytest.MonkeyPatch.context() as patch:  # Only the layout is checked, not its file.
        patch.setattr(figure, "encode", lambda _: b"")
        for_screens(canvas, b"")
    texts, _ = drawn_texts(figure, as_pdf=False)
    assert (words(figure), marks(figure)) == wide
    assert min(size for _, size, _ in texts) * 304 / figure.bbox.width == pytest.approx(10)
    require_legible(figure, texts, figure.bbox.size)
    for axes in figure.axes:  # A panel that starts a row has its scale back.
        is_first = axes.bbox.x0 < figure.bbox.width / 3
        assert not is_first or axes.yaxis.get_tick_params()["labelleft"]


def fit_to_print(
    arguments, style="paper", width=None, title=None, request=None, *, as_pdf=False, phone=False
):
    """Draws the figure and checks it. Returns it with its caption and its texts."""
    with warnings.catch_warnings(action="error"), styled(style, width=width):
        canvas, caption = finished(drawing(*arguments, request), title)
        figure = canvas.figure
        texts, pdf = drawn_texts(figure, as_pdf)
        page = figure.bbox.size
        if as_pdf:
            page = [float(x) for x in re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", pdf).groups()]
            assert b"/Type3" not in pdf and b"/FontFile2" in pdf
        assert page[0] == pytest.approx(72 * (width or WIDTHS[style]), abs=1e-6)
        if style == "slides" and not width:
            assert page[0] / page[1] == pytest.approx(16 / 9)
        assert width or page[1] <= 72 * 8
        require_legible(figure, texts, page)
        printed = [text for text, *_ in texts]
        assert not re.search(r"\b(nan|inf|None)\b", " ".join([caption, *printed]))
        if phone:
            if as_pdf:
                figure.encode("png")  # Its resolution must not get into the next layout.
            require_whole_on_a_phone(canvas)
    return figure, caption, printed
