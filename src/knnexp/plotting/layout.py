"""Place a canvas's panels, titles and legends on a page of exactly the style's width.

A portrait `figure.figsize` is a text block: the page is as high as its panels need. A landscape one
is a slide, which the panels fill. Lengths are in points, measured from the top left corner.
"""

import math
from dataclasses import dataclass
from itertools import combinations, groupby, pairwise, zip_longest
from string import ascii_lowercase

import matplotlib as mpl
from matplotlib.legend import Legend
from matplotlib.text import Text

from knnexp.plotting.canvas import Canvas, Panel
from knnexp.plotting.text_boxes import legend_of, slant_if_crowded, wrap, wrap_evenly

# In ems.
EDGE, GAP, PAD = 0.4, 1.4, 0.55
LOWEST_PLOT, LOWEST_OF_ALIKE, HIGHEST_PLOT, HIGHEST_PICTURE = 8, 5, 18, 17
SIDE_LEGEND, PAGE_WITH_SIDE_LEGEND = 15, 42
PLOT_SHAPE = 0.7
# With more panels than this, a grid is used: `_rows` would have too many splits to try.
MOST_IN_FREE_ROWS = 10


@dataclass
class Slot:
    """A panel's share of a row, and the margins that its labels take from that."""

    panel: Panel
    start: float
    width: float
    title: Text
    legend: Legend | None
    left: float = 0
    right: float = 0
    below: float = 0

    @property
    def inner_width(self) -> float:
        return max(self.width - self.left - self.right, 0.2 * self.width)


def _height(artist: Text | Legend | None, pad: float) -> float:
    if artist is None or (isinstance(artist, Text) and not artist.get_text()):
        return 0
    return artist.get_window_extent().height + pad


def _rows(panels: list[Panel], ems: float) -> list[list[Panel]]:
    """The fewest rows that hold the panels in order, filled as evenly as can be."""
    for count in range(1, len(panels)):
        splits = (
            [panels[a:b] for a, b in pairwise((0, *cuts, len(panels)))]
            for cuts in combinations(range(1, len(panels)), count - 1)
        )
        fitting = [rows for rows in splits if all(_load(r) <= ems or len(r) == 1 for r in rows)]
        if fitting:  # Of equally even splits, the one with the fuller rows on top.
            return min(
                reversed(fitting), key=lambda rows: round(sum(_load(r) ** 2 for r in rows), 6)
            )
    return [[panel] for panel in panels]


def _grid(panels: list[Panel], ems: float) -> list[list[Panel]]:
    """Rows for panels of one width. Another quantity on the y axis starts a new row."""
    runs = [list(run) for _, run in groupby(panels, lambda panel: panel.axes.get_ylabel())]
    runs = runs if len(runs) < len(panels) else [panels]
    longest, fitting = max(map(len, runs)), max(1, int(ems / panels[0].width))
    columns = math.ceil(longest / math.ceil(longest / fitting))
    return [run[start : start + columns] for run in runs for start in range(0, len(run), columns)]


def _load(row: list[Panel]) -> float:
    return sum(panel.width for panel in row)


class _Layout:
    def __init__(self, canvas: Canvas) -> None:
        self.figure, self.em = canvas.figure, mpl.rcParams["font.size"]
        self.width, self.full_height = self.figure.get_size_inches() * 72
        self.height = self.full_height
        self.pad, self.edge, self.gap = PAD * self.em, EDGE * self.em, GAP * self.em
        self.is_slide = self.width >= self.height
        if self.is_slide:
            self.edge *= 2
        room = self.width - 2 * self.edge

        self.title = self._text(canvas.title, "figure")
        wrap_evenly(self.title, room)
        alone, everything = len(canvas.panels) == 1, [panel.axes for panel in canvas.panels]
        self.side_legend = self.foot_legend = None
        if alone and self.width >= PAGE_WITH_SIDE_LEGEND * self.em:
            self.side_legend = legend_of(self.figure, everything, SIDE_LEGEND * self.em, 1)
            if self.side_legend:
                room -= self.side_legend.get_window_extent().width + self.gap
        is_grid = canvas.alike or len(canvas.panels) > MOST_IN_FREE_ROWS
        rows = (_grid if is_grid else _rows)(canvas.panels, room / self.em)
        if canvas.alike and len(rows[-1]) < len(rows[0]):  # The grid has a free place.
            self.side_legend = legend_of(self.figure, everything, 0.8 * room / len(rows[0]), 1)
        elif (alone or canvas.shared_legend) and not self.side_legend:
            self.foot_legend = legend_of(self.figure, everything, room)

        lettered = [panel for panel in canvas.panels if panel.lettered]
        letters = dict(zip(lettered, ascii_lowercase, strict=False)) if len(lettered) > 1 else {}
        self.rows: list[list[Slot]] = []
        for row in rows:
            start, slots = self.edge, []
            for panel in row:
                width = (room - self.gap * (len(row) - 1)) * (panel.width / _load(row))
                words = f"({letters[panel]}) {panel.title}" if panel in letters else panel.title
                own = not (alone or canvas.shared_legend)
                legend = legend_of(self.figure, [panel.axes], width) if own else None
                slots.append(Slot(panel, start, width, self._text(words, "axes"), legend))
                start += width + self.gap
            self.rows.append(slots)
        self.room, self.alike = room, canvas.alike
        if self.alike:
            self._keep_outer_labels(canvas.scrolls)

    def _keep_outer_labels(self, scrolls: bool) -> None:
        for row, below in zip(self.rows, [*self.rows[1:], []], strict=True):
            for slot in row[1:]:
                slot.panel.axes.set_ylabel("")
                slot.panel.axes.tick_params(labelleft=False)
            for slot in [] if scrolls else row[: len(below)]:
                slot.panel.axes.set_xlabel("")

    def _even_out(self) -> None:
        """Give all the axes one width, in columns."""
        columns = [list(filter(None, column)) for column in zip_longest(*self.rows)]
        margins = [(max(c.left for c in cs), max(c.right for c in cs)) for cs in columns]
        gap = self.gap / 2
        inner = (self.room + gap - sum(left + right + gap for left, right in margins)) / len(
            columns
        )
        start = self.edge
        for column, (left, right) in zip(columns, margins, strict=True):
            for slot in column:
                slot.start, slot.width = start, left + inner + right
                slot.left, slot.right = left, right
            start += left + inner + right + gap

    def _text(self, words: str, kind: str) -> Text:
        size, weight = (mpl.rcParams[f"{kind}.title{key}"] for key in ("size", "weight"))  # type: ignore[index]
        return self.figure.text(0, 0, words, size=size, weight=weight, va="top")

    def _natural_height(self, row: list[Slot]) -> float:
        lowest = (13 if len(self.rows) == 1 else 10) * self.em
        heights = [
            min(slot.inner_width * slot.panel.shape, HIGHEST_PICTURE * self.em)
            if slot.panel.shape
            else min(max(slot.inner_width * PLOT_SHAPE, lowest), HIGHEST_PLOT * self.em)
            for slot in row
        ]
        if len(self.rows) > 1 and not all(slot.panel.shape for slot in row):
            return min(max(heights), 13 * self.em)
        return max(heights)

    def _around(self, row: list[Slot]) -> tuple[float, float, float]:
        """The heights of a row's titles, axis labels and legends."""
        return (
            max(_height(slot.title, self.pad) for slot in row) + 0.3 * self.em,
            max(slot.below for slot in row),
            max(_height(slot.legend, self.pad) for slot in row),
        )

    def _row_heights(self) -> list[float]:
        """The height of the axes in each row. This also settles the height of the page."""
        taken = 2 * self.edge + self.gap * (len(self.rows) - 1)
        taken += _height(self.title, 1.3 * self.pad) + _height(self.foot_legend, self.pad)
        taken += sum(sum(self._around(row)) for row in self.rows)
        heights = [self._natural_height(row) for row in self.rows]
        scale = (self.full_height - taken) / sum(heights)
        scale = scale if self.is_slide else min(scale, 1)
        lowest = (LOWEST_OF_ALIKE if self.alike else LOWEST_PLOT) * self.em
        heights = [max(h * scale, min(h, lowest)) for h in heights]
        for i, row in enumerate(self.rows):
            tallest = (c.inner_width * (c.panel.shape or 1.8) for c in row)
            heights[i] = min(heights[i], max(tallest))
        if self.side_legend:
            heights[-1] = max(heights[-1], _height(self.side_legend, 0))
        needed = taken + sum(heights)
        fits_slide = self.is_slide and needed <= self.full_height + 0.01
        self.height = self.full_height if fits_slide else round(needed)
        self.spare = self.height - needed
        return heights

    def _fraction(self, x: float, y: float) -> tuple[float, float]:
        return x / self.width, 1 - y / self.height

    def _center(self, legend: Legend, middle: float, low: float, high: float, top: float) -> None:
        width = legend.get_window_extent().width
        legend.set_bbox_to_anchor(
            self._fraction(max(low, min(middle - width / 2, high - width)), top)
        )

    def place(self) -> None:
        if self.alike:
            self._even_out()
        for row in self.rows:
            for slot in row:
                wrap(slot.title, slot.width)
        heights = self._row_heights()
        self.figure.set_size_inches(self.width / 72, self.height / 72)
        self.title.set_position(self._fraction(self.edge, self.edge))
        y = self.edge + _height(self.title, 1.3 * self.pad) + self.spare / 2
        for row, height in zip(self.rows, heights, strict=True):
            above, below, legends = self._around(row)
            for slot in row:
                shape = slot.panel.shape
                # A picture also has the room that its neighbours need for their x axes.
                room = height + (below - slot.below if shape else 0)
                width = min(slot.inner_width, room / shape) if shape else slot.inner_width
                tall = width * shape if shape else height
                x = slot.start + slot.left + (slot.inner_width - width) / 2
                corner = self._fraction(x, y + above + (room + tall) / 2)
                slot.panel.axes.set_position((*corner, width / self.width, tall / self.height))
                end = slot.start + slot.width
                title_x = min(x, end - slot.title.get_window_extent().width)
                slot.title.set_position(self._fraction(title_x, y))
                if slot.panel.has_names:
                    slant_if_crowded(slot.panel.axes.get_xticklabels(), width)
                wrap(slot.panel.axes.xaxis.label, width + 2 * min(slot.left, slot.right))
                wrap(slot.panel.axes.yaxis.label, tall + self.em)
                if slot.legend:
                    top = y + above + height + below + self.pad
                    self._center(slot.legend, x + width / 2, slot.start, end, top)
                if self.side_legend and slot is self.rows[-1][-1]:
                    top = y + above + (height - _height(self.side_legend, 0)) / 2
                    beside = x + width + slot.right + self.gap
                    self.side_legend.set_bbox_to_anchor(self._fraction(beside, top))
            y += above + height + below + legends + self.gap
        if self.foot_legend:
            top = y - self.gap + self.pad
            self._center(self.foot_legend, self.width / 2, self.edge, self.width - self.edge, top)

    def measure(self) -> bool:
        """Widen the margins to hold the labels as they now stand. Says whether any had to grow."""
        slots, grown = [*row for row in self.rows], False
        for slot in slots:
            axes = slot.panel.axes
            inner, outer = axes.bbox, axes.get_tightbbox(bbox_extra_artists=axes.texts)
            assert outer is not None
            needs = {
                "left": inner.x0 - outer.x0,
                "right": outer.x1 - inner.x1,
                "below": inner.y0 - outer.y0,
            }
            for side, need in needs.items():
                if need > getattr(slot, side) + 0.2 * self.em:
                    setattr(slot, side, need)
                    grown = True
        for slot in slots:  # Panels above one another line up.
            place = (slot.start, slot.width, slot.panel.shape)
            column = [c for c in slots if (c.start, c.width, c.panel.shape) == place]
            slot.left, slot.right = max(c.left for c in column), max(c.right for c in column)
        return grown


def lay_out(canvas: Canvas) -> bool:
    """Lay out the canvas. Ticks and panel sizes depend on each other, so repeat until all fits.

    Returns False for a slide that had to grow taller.
    """
    page = _Layout(canvas)
    page.place()
    while page.measure():
        page.place()
    return not page.is_slide or page.height == page.full_height
