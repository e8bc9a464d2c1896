"""Text and legends that fit a given width. All lengths are in points."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text


def _length(text: Text) -> float:
    """In points. Without the renderer, a saved figure's text would be measured in its pixels."""
    canvas: Any = text.figure.canvas
    return text.get_window_extent(canvas.get_renderer()).width


def wrap(text: Text, width: float) -> None:
    """Break the text into lines, between words where that is enough."""
    words = list(filter(None, re.split(r"\n|(?<!=) (?!=)", text.get_text())))
    rotation = text.get_rotation()
    text.set_rotation(0)

    def fits(line: str) -> bool:
        text.set_text(line)
        return _length(text) <= width

    lines = []
    while words:
        taken = len(words) if len(words) < 20 and fits(" ".join(words)) else 1
        while taken < len(words) and fits(" ".join(words[: taken + 1])):
            taken += 1
        line, words = " ".join(words[:taken]), words[taken:]
        if not fits(line):
            cut = next(i for i in range(2, len(line) + 2) if i > len(line) or not fits(line[:i]))
            line, words = line[: cut - 1], [*filter(None, [line[cut - 1 :]]), *words]
        lines.append(line)
    text.set_text("\n".join(lines))
    text.set_rotation(rotation)


def wrap_evenly(text: Text, width: float) -> None:
    """As `wrap`, but two lines are made about as long as each other."""
    words, length = text.get_text(), _length(text)
    if width < length < 1.6 * width:
        wrap(text, 0.62 * length)
        if text.get_text().split() == words.split() and text.get_text().count("\n") == 1:
            return
        text.set_text(words)
    wrap(text, width)


def slant_if_crowded(labels: list[Text], width: float) -> None:
    """Rotate tick labels that are evenly spaced along this width, if they would overlap."""
    step, em = width / len(labels), labels[0].get_fontproperties().get_size_in_points()
    lengths = [_length(label) for label in labels]
    is_level = labels[0].get_rotation() == 0
    if not is_level or any((a + b) / 2 + em / 2 > step for a, b in pairwise(lengths)):
        is_steep = step < 2.4 * em or max(lengths) > 12 * em
        for label in labels:
            label.set(rotation=90 if is_steep else 40, rotation_mode="anchor", ha="right")
            label.set(va="center" if is_steep else "top")


def legend_of(
    figure: Figure, panels: Iterable[Axes], width: float, most_columns: int = 8
) -> Legend | None:
    """One legend for these panels, with as few rows as fit the width."""
    entries: dict[str, Artist] = {}
    for axes in panels:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    if not entries:
        return None

    def build(columns: int) -> Legend:
        return figure.legend(entries.values(), entries, ncols=columns, loc="upper left")

    legend = build(1)
    size = legend.get_texts()[0].get_fontproperties().get_size_in_points()
    handle_width = size * (legend.handlelength + legend.handletextpad)
    gap = size * legend.columnspacing
    widths = [handle_width + _length(text) for text in legend.get_texts()]
    for rows in range(math.ceil(len(widths) / most_columns), len(widths)):
        columns = math.ceil(len(widths) / rows)
        # matplotlib fills the columns in turn, the longer ones first.
        short, longer = divmod(len(widths), columns)
        starts = [column * short + min(column, longer) for column in range(columns + 1)]
        if sum(max(widths[a:b]) + gap for a, b in pairwise(starts)) - gap <= width:
            legend.remove()
            return build(columns)
    for text in legend.get_texts():
        wrap(text, width - handle_width - size)  # Some formats set text a little wider.
    return legend
