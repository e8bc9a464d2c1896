"""The plain plot of a study. It writes the request itself, and then draws it like any other.

The numeric axis with the most values runs along x. The estimators, or else the next axis, give the
series, and one more the panels. Any other axis is held at one value.
"""

from typing import Any

import numpy as np
import pandas as pd

from knnexp.basics.text import listed, setting
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.choice import for_figure
from knnexp.plotting.coordinates import Value, in_words, is_number, named, spread
from knnexp.plotting.curves import Curves
from knnexp.plotting.levels import LEAST_SHARE
from knnexp.plotting.requests import FigureRequest
from knnexp.plotting.sources import Source, of_study
from knnexp.simulations.registry import parse_study
from knnexp.study.quantities import DIFF

MOST_PANELS = 3


def _values(cells: list[dict[str, Value]], axis: str) -> list[Any]:
    return [value for value in dict.fromkeys(cell[axis] for cell in cells) if value is not None]


def _roles(source: Source) -> list[str]:
    """The axes that vary, with the one for x first."""
    values = {axis: _values(source.cells, axis) for axis in source.axes}
    by_count = sorted(values, key=lambda axis: -len(values[axis]))
    varied = [axis for axis in by_count if len(values[axis]) > 1] or by_count[:1]
    x = next((axis for axis in varied if all(map(is_number, values[axis]))), varied[0])
    return sorted(varied, key=lambda axis: (axis != x, axis != "estimator"))


def _fullest(cells: list[dict[str, Value]], axis: str, shown: list[str]) -> Value:
    """The value that leaves the most points. Ties go to the middle number or the first name."""
    values = _values(cells, axis)
    if all(map(is_number, values)):
        values = sorted(values, key=lambda v: abs(sorted(values).index(v) - (len(values) - 1) / 2))
    return max(
        values,
        key=lambda value: len(
            {tuple(map(c.get, shown)) for c in cells if c[axis] in (value, None)}
        ),
    )


def _request(source: Source) -> tuple[FigureRequest, list[str]]:
    """The request for the plain plot, and the sentences that say what it leaves out."""
    axes, cells = _roles(source), source.cells
    where: dict[str, list[Any]] = {}
    for axis in axes[3:]:  # A page has room for three axes.
        if _values(cells, axis):
            where[axis] = [_fullest(cells, axis, axes[:3])]
            cells = [cell for cell in cells if cell[axis] in (*where[axis], None)]
    x, *others = [axis for axis in axes[:3] if _values(cells, axis)]
    for axis, most in zip(others, (marks.MOST_SERIES, MOST_PANELS), strict=False):
        values = _values(cells, axis)
        # A reader can interpolate between numbers but not between names, so more names are shown.
        shown = spread(values, most) if all(map(is_number, values)) else values[: 4 * most]
        where |= {axis: shown} if len(shown) < len(values) else {}
    y = [name for name, quantity in source.quantities.items() if "plot" in quantity.shown_in]
    y = [name for name in y if np.isfinite(source.columns.get(name, [])).any()]
    if len(others) == 2:
        y = [name for name in y if name in (y[0], y[0] + DIFF)]
    keys = {"x": x, "y": y, "series": others[:1], "panels": others[1:], "where": where}
    left_out = [
        f"Of {len(_values(source.cells, axis))} values of {in_words(axis)}, {len(shown)} are shown."
        for axis, shown in where.items()
        if axis in others
    ]
    if held := [in_words(axis) for axis in where if axis not in others]:
        left_out.append(f"The table has other values of {listed(held)}.")
    return FigureRequest.model_validate(keys | {"from": [source.name]}), left_out


def _histograms(canvas: Canvas, table: pd.DataFrame, source: Source) -> str:
    """A panel with a histogram for each d, at the first value of any other axis."""
    first = {axis: value for axis, value in source.cells[0].items() if axis != "d"}
    table = table[[first.items() <= cell.items() for cell in source.cells]]
    at = [named(axis, value) for axis, value in first.items()]
    axes = canvas.plot(", ".join(at), x="Distance / mean distance", y="Frequency / peak frequency")
    shown = spread(table["d"], marks.MOST_SERIES)
    for series, d in enumerate(shown):
        row = table[table["d"] == d].iloc[0]
        edges, density = marks.histogram(row)
        mean = row.dropna().get("distance_exact", row["distance"])
        steps, color = (density / density.max(), edges / mean), marks.color(series)
        axes.stairs(*steps, fill=True, color=color, alpha=0.12, linewidth=0)
        look = {"color": color, "linestyle": marks.DASHES[series], "linewidth": marks.line_width()}
        axes.stairs(*steps, label=f"d = {setting(d)}", **look)
    canvas.shared_legend = canvas.alike = False
    return f"The histograms are for {', '.join([*at, 'd = '])}{listed(shown)}."


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    ((name, settings),) = studies.items()
    study = parse_study(settings)
    source = of_study(name, study, tables[name])
    request, left_out = _request(source)
    curves = Curves(canvas, request, for_figure(request, [source]), [*LEAST_SHARE])
    curves.draw()
    canvas.details += left_out
    caption = curves.describe(study.about.subject)
    return f"{caption} {_histograms(canvas, tables[name], source)}" if study.about.bins else caption
