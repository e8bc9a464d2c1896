"""Draw a figure and write its files."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from knnexp.basics.files import write_file, write_json
from knnexp.basics.latex import figure_environment
from knnexp.basics.rewording import Rewording
from knnexp.basics.text import opened_with
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.layout import lay_out
from knnexp.figures.page import FORMATS, Page
from knnexp.figures.screens import for_screens
from knnexp.figures.style import shrink_type, styled
from knnexp.study.csv_files import read_table


def finished(
    draw: Callable[[Canvas], str],
    title: str | None = None,
    *,
    caption: str | None = None,
    headlines: bool = True,
    reword: Callable[[str], str] = str,
) -> tuple[Canvas, str]:
    """The canvas and its caption. Call it inside `styled`. An empty title removes the headline.

    A slide that is too full is drawn again in smaller type, which lasts until `styled` ends.
    """
    while True:
        canvas = Canvas(reword)
        written = draw(canvas)
        headline = " ".join((title or "").split()) or reword(canvas.title)
        canvas.title = headline if headlines and (title is None or title.strip()) else ""
        canvas.reword_labels()
        if lay_out(canvas) or not shrink_type():
            break
    return canvas, opened_with(headline, reword(written) if caption is None else caption)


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

    `files` has a path for each of the recipe's formats, and for `preview`, `screens`, `caption`
    and `latex`. If the recipe has a wording, the file `wording` lists the entries that were used.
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
    write_file(files["latex"], figure_environment(name, graphic, inches, caption))
    if recipe["wording"]:
        write_json(files["wording"], sorted(reword.used))
