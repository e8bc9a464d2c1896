"""Draw a figure and write its files, with the versions that the report shows on small screens."""

import re
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from knnexp.basics.files import write_file, write_json
from knnexp.basics.text import opened_with
from knnexp.plotting.canvas import FORMATS, Canvas, Page, Studies, Tables
from knnexp.plotting.latex import figure_environment
from knnexp.plotting.layout import lay_out
from knnexp.plotting.phrases import Rewording
from knnexp.plotting.style import shrink_type, smallest_type, styled
from knnexp.study.csv_files import read_table

# In pixels: the smallest type that is easy to read, and the size past which it gains nothing.
READABLE, AMPLE = 10, 14
# From a figure's width in pixels, on a desktop and on a small phone, to the width of a page that
# suits that screen. That width is a multiple of the smallest font size; 58.5 is the style `paper`.
SCREENS = {800: 58.5, 304: 30.4}


def _compact(svg: str) -> str:
    """Drop comments and indents, and cut positions to two decimal places."""
    svg = " ".join(re.sub(r"<!--.*?-->", "", svg, flags=re.DOTALL).split()).replace("> <", "><")
    return re.sub(r' [dxy]="[^"]*"', lambda at: re.sub(r"(?<=\.\d\d)\d+", "", at[0]), svg)


def _version(canvas: Canvas, svg: bytes) -> dict[str, Any]:
    """An SVG with its sizes in pixels: the least width that can be read, and its full size."""
    width, height = canvas.figure.get_size_inches() * 72 / smallest_type()
    return {
        "least_width": round(READABLE * width),
        "width": round(AMPLE * width),
        "height": round(AMPLE * height),
        "svg": _compact(svg.decode()),
    }


def _words(canvas: Canvas) -> list[str]:
    page = canvas.figure
    texts = [*page.texts, *(*legend.texts for legend in page.legends)]
    for axes in page.axes:
        texts += [axes.xaxis.label, axes.yaxis.label, *axes.texts]
    texts += [*p.axes.get_xticklabels() for p in canvas.panels if p.has_names]
    return [*dict.fromkeys(" ".join(text.get_text().split()) for text in texts)]


def for_screens(canvas: Canvas, svg: bytes) -> dict[str, Any]:
    """A finished figure's `words`, its `details`, and its `versions` from the widest down.

    Call it in `styled`. For a screen on which it cannot be read, the canvas is laid out anew.
    """
    words, version, versions = _words(canvas), _version(canvas, svg), []
    for pixels, measure in SCREENS.items():
        if version["least_width"] > pixels:
            canvas.unroll(measure * smallest_type())
            lay_out(canvas)
            version = _version(canvas, canvas.figure.encode("svg"))
        if version not in versions:
            versions.append(version)
    return {"words": words, "details": canvas.details, "versions": versions}


def finished(
    draw: Callable[[Canvas], str],
    title: str | None = None,
    *,
    caption: str | None = None,
    headlines: bool = True,
    reword: Rewording | None = None,
) -> tuple[Canvas, str]:
    """The canvas and its caption. Call it inside `styled`. An empty title removes the headline.

    A slide that is too full is drawn again in smaller type, which lasts until `styled` ends.
    """
    reword = reword or Rewording()
    while True:
        canvas = Canvas(reword)
        written = draw(canvas)
        headline = " ".join((title or "").split()) or reword(canvas.title)
        canvas.title = headline if headlines and (title is None or title.strip()) else ""
        canvas.reword_labels()
        if lay_out(canvas) or not shrink_type():
            break
    return canvas, opened_with(headline, reword.caption(written) if caption is None else caption)


def drawing(
    module: str, tables: Tables, studies: Studies, request: Mapping[str, Any] | None = None
) -> Callable[[Canvas], str]:
    """This module's `draw`. A figure of the config also gets its `request`."""
    draw, more = import_module(module).draw, [request] if request else []
    return lambda canvas: draw(canvas, tables, studies, *more)


def compose(
    module: str,
    tables: Tables,
    studies: Studies,
    title: str | None = None,
    *,
    request: Mapping[str, Any] | None = None,
    **finish: Any,
) -> tuple[Page, str]:
    """The page and the caption of a `drawing`."""
    canvas, caption = finished(drawing(module, tables, studies, request), title, **finish)
    return canvas.figure, caption


def render(
    name: str, recipe: Mapping[str, Any], tables: Sequence[str | Path], files: Mapping[str, Any]
) -> None:
    """Write a figure. `recipe` is from `runs.recipes`, and `tables` has a file for each of its own.

    `files` has a path for each of the recipe's formats, and for `preview`, `screens`, `caption`,
    `latex` and `wording`.
    """
    frames = dict(zip(recipe["tables"], map(read_table, tables), strict=True))
    formats, reword = recipe["formats"], Rewording(recipe["wording"])
    draw = drawing(recipe["module"], frames, recipe["studies"], recipe["request"])
    finish = {key: recipe[key] for key in ("title", "caption", "headlines")}
    with styled(recipe["style"], recipe["style_file"], recipe["width"]):
        canvas, caption = finished(draw, reword=reword, **finish)
        page, inches = canvas.figure, canvas.figure.get_figwidth()
        encoded = {kind: page.encode(kind) for kind in FORMATS if kind in (*formats, "svg")}
        screens = for_screens(canvas, encoded["svg"])
    for kind in formats:
        write_file(files[kind], encoded[kind])
    for kind in set(FORMATS) - set(formats):  # Left by an earlier run, it would now be stale.
        Path(files[formats[0]]).with_suffix(f".{kind}").unlink(missing_ok=True)
    write_file(files["preview"], encoded["svg"])
    write_json(files["screens"], screens)
    write_file(files["caption"], caption + "\n")
    graphic = recipe["graphics"]["png" if "png" in formats and "pdf" not in formats else "pdf"]
    latex = figure_environment(name, graphic, inches, caption, recipe["style"] == "column")
    write_file(files["latex"], latex)
    write_json(files["wording"], reword.entries)
