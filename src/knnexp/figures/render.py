"""Draw a figure and write its files."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from knnexp.basics.files import write_file
from knnexp.basics.latex import figure_environment
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.layout import lay_out
from knnexp.figures.style import shrink_type, styled
from knnexp.grid.csv_files import read_table

_NO_METADATA = {
    "pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "png": dict.fromkeys(["Software"]),
}


def compose(
    module: str, tables: Tables, studies: Studies, title: str | None = None
) -> tuple[Figure, str]:
    """The finished page and caption from this module's `draw`. Call it inside `styled`.

    A slide that is too full is drawn again in smaller type, which lasts until `styled` ends.
    """
    canvas = Canvas(" ".join((title or "").split()))
    caption = import_module(module).draw(canvas, tables, studies)
    if not lay_out(canvas) and shrink_type():
        return compose(module, tables, studies, title)
    if title := canvas.title:
        caption = f"{title}{'' if title[-1] in '.?!' else '.'} {caption}"
    return canvas.figure, caption


def encode(figure: Figure, file_format: str) -> bytes:
    """The same figure gives the same bytes. Call it inside `styled`."""
    file = BytesIO()
    figure.savefig(file, format=file_format, metadata=_NO_METADATA[file_format])
    return file.getvalue()


def render(
    name: str, recipe: Mapping[str, Any], tables: Sequence[str | Path], files: Mapping[str, Any]
) -> None:
    """Write a figure. `recipe` is from `runs.recipes`, and `tables` has a file for each of its own.

    `files` has a path for each of the recipe's formats, and for `preview`, `caption` and `latex`.
    """
    frames = dict(zip(recipe["tables"], map(read_table, tables), strict=True))
    formats = recipe["formats"]
    with styled(recipe["style"], recipe["style_file"], recipe["width"]):
        figure, caption = compose(recipe["module"], frames, recipe["studies"], recipe["title"])
        encoded = {kind: encode(figure, kind) for kind in _NO_METADATA if kind in (*formats, "svg")}
    for kind in formats:
        write_file(files[kind], encoded[kind])
    for kind in _NO_METADATA.keys() - formats:  # Left by an earlier run, it would now be stale.
        Path(files[formats[0]]).with_suffix(f".{kind}").unlink(missing_ok=True)
    write_file(files["preview"], encoded["svg"])
    write_file(files["caption"], caption + "\n")
    graphic = recipe["graphics"]["png" if "png" in formats and "pdf" not in formats else "pdf"]
    write_file(files["latex"], figure_environment(name, graphic, figure.get_figwidth(), caption))
