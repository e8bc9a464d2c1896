"""The versions of a figure that the report needs, for its labels to be read on any screen."""

import re
from typing import Any

from knnexp.figures.canvas import Canvas
from knnexp.figures.layout import lay_out
from knnexp.figures.style import smallest_type

# In pixels: the smallest type that is easy to read, and the size past which it gains nothing.
READABLE, AMPLE = 10, 14
# The pixels that a figure has on a desktop and on a small phone. For each, the width of a page
# that suits it, in units of the smallest type. The first is that of the style `paper`.
SCREENS = {800: 58.5, 304: 30.4}


def _compact(svg: str) -> str:
    """Without comments, indents, and those digits of its positions that no screen can show."""
    svg = " ".join(re.sub(r"<!--.*?-->", "", svg, flags=re.DOTALL).split()).replace("> <", "><")
    return re.sub(r' [dxy]="[^"]*"', lambda at: re.sub(r"(?<=\.\d\d)\d+", "", at[0]), svg)


def _version(canvas: Canvas, svg: bytes) -> dict[str, Any]:
    """With the pixels from which it can be read, and those of its full size."""
    width, height = canvas.figure.get_size_inches() * 72 / smallest_type()
    return {
        "least_width": round(READABLE * width),
        "width": round(AMPLE * width),
        "height": round(AMPLE * height),
        "svg": _compact(svg.decode()),
    }


def _words(canvas: Canvas) -> list[str]:
    page = canvas.figure
    texts = [*page.texts, *(text for legend in page.legends for text in legend.texts)]
    for axes in page.axes:
        texts += [axes.xaxis.label, axes.yaxis.label, *axes.texts]
    texts += [text for p in canvas.panels if p.has_names for text in p.axes.get_xticklabels()]
    return [*dict.fromkeys(" ".join(text.get_text().split()) for text in texts)]


def for_screens(canvas: Canvas, svg: bytes) -> dict[str, Any]:
    """A finished figure's `words`, and its `versions` from the widest down. Call it in `styled`.

    For a screen on which it cannot be read, the canvas is laid out anew. Nothing is drawn twice.
    """
    words, version, versions = _words(canvas), _version(canvas, svg), []
    for pixels, measure in SCREENS.items():
        if version["least_width"] > pixels:
            canvas.unroll(measure * smallest_type())
            lay_out(canvas)
            version = _version(canvas, canvas.figure.encode("svg"))
        if version not in versions:
            versions.append(version)
    return {"words": words, "versions": versions}
