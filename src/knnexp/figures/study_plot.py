"""The plot of any study, from its table alone.

The axis with the most values runs along x, the next gives the series and the third the panels.
"""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from knnexp.basics.text import listed
from knnexp.figures import marks
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.histograms import draw_relative
from knnexp.figures.scales import count_scale, tidy_scale
from knnexp.figures.selection import groups, spread
from knnexp.figures.wording import count, error_bars, fixed, number
from knnexp.grid.quantities import Level
from knnexp.grid.synthetic import SyntheticStudy
from knnexp.simulations.registry import parse_study

MOST_PANELS = 3

# A label, rows and a quantity for each.
Series = list[tuple[str, pd.DataFrame, str]]


def _draw_level(axes: Axes, level: Level, lines: list[pd.DataFrame], x: str, quantity: str) -> None:
    """Once where the series share it, and else for each."""
    rows = pd.concat(lines).sort_values(x)
    values = rows.get(level.column)
    if values is None or values.isna().any():
        return
    if level.kind == "limit" and (values == rows.get(f"{quantity}_exact")).all():
        return  # It is the exact value at every n, and is already drawn.
    shared = rows.drop_duplicates(x)
    curves: list[tuple[pd.DataFrame, dict[str, Any]]]
    curves = [(shared[:1] if values.nunique() == 1 else shared, {})]
    if (rows.groupby(x)[level.column].nunique() > 1).any():
        curves = [(line, {"series": series}) for series, line in enumerate(lines)]
    for curve, look in curves:
        getattr(marks, level.kind)(axes, curve[level.column], level.label, curve[x], **look)


def _spans_decades(study: SyntheticStudy, rows: pd.DataFrame, x: str, quantity: str) -> bool:
    """Whether a log scale suits."""
    values, can_vanish = rows[quantity], study.quantities()[quantity].can_vanish
    top = rows[[quantity, f"{quantity}_high"]].max().max()
    return x != "d" and not can_vanish and top > 50 * values.min() > 0


def _panel(
    canvas: Canvas, study: SyntheticStudy, title: str, y: str, x: str, series: Series, width: float
) -> None:
    all_rows, first = pd.concat([rows for _, rows, _ in series]), series[0][2]
    log = "y" if all(_spans_decades(study, all_rows, x, name) for *_, name in series) else ""
    axes = canvas.plot(title, x=study.axes()[x].label, y=y, log=log, width=width)
    count_scale(axes, all_rows[x])
    crowded = len(all_rows) > 60
    for index, (label, rows, quantity) in enumerate(series):
        marks.measured(axes, rows, x, quantity, index, label, size=0.65 if crowded else 1)
    main = study.quantities()[first]
    if main.can_vanish and main.most == 1:
        axes.set_ylim(-0.05, 1.05)
    for level in main.levels:
        _draw_level(axes, level, [rows for _, rows, name in series if name == first], x, first)
    if any(marks.has_exact(rows, quantity) for _, rows, quantity in series):
        marks.exact_key(axes)


def _curves(canvas: Canvas, table: pd.DataFrame, study: SyntheticStudy) -> str:
    """Draw the panels, and say which part of the grid they show."""
    axes = [axis for axis in study.axes() if axis not in study.idle_keys()]
    by_count = sorted(axes, key=lambda axis: -table[axis].nunique())
    x, *others = [axis for axis in by_count if table[axis].nunique() > 1] or by_count[:1]
    for axis in others[2:]:  # A page has room for three axes.
        table = table[table[axis] == table[axis].iloc[0]]
    others = others[:2]
    quantities = {name: q for name, q in study.quantities().items() if "plot" in q.shown_in}
    canvas.shared_legend = True
    most = dict(zip(others, (marks.MOST_SERIES, MOST_PANELS), strict=False))
    left_out = [axis for axis in others if table[axis].nunique() > most[axis]]
    shown = {axis: spread(table[axis], most[axis]) for axis in others}

    def series(rows: pd.DataFrame, quantity: str) -> Series:
        if not others:
            return [("Simulated", rows, quantity)]
        axis = others[0]
        return [(f"{axis} = {count(v)}", rows[rows[axis] == v], quantity) for v in shown[axis]]

    (name, main), *rest = quantities.items()
    if len(others) == 2:
        for value, rows in groups(table, others[1], MOST_PANELS):
            title = f"{others[1]} = {count(value)}"
            _panel(canvas, study, title, main.label, x, series(rows, name), 14.5)
        for panel in canvas.panels:
            tidy_scale(panel.axes, "y", _spans_decades(study, table, x, name))
        canvas.compare_panels()
    elif not others and rest and main.unit and all(q.unit == main.unit for _, q in rest):
        are_short = all(q.short for q in quantities.values())
        together = [
            (q.short if are_short else q.label, table, name) for name, q in quantities.items()
        ]
        _panel(canvas, study, "", main.unit, x, together, 20)
    else:
        width = 44 / min(max(len(quantities), 2), MOST_PANELS)
        for name, quantity in quantities.items():
            _panel(canvas, study, "", quantity.label, x, series(table, name), width)

    constant = [axis for axis in by_count if axis != x and axis not in others]
    words = f", against {x}" + (f", for {fixed(table, *constant)}." if constant else ".")
    for axis in left_out:
        words += f" Of {table[axis].nunique()} values of {axis}, {len(shown[axis])} are shown."
    return words


def _histograms(canvas: Canvas, table: pd.DataFrame) -> str:
    axes = canvas.plot(x="Distance / mean distance", y="Frequency / peak frequency")
    shown = groups(table, "d", marks.MOST_SERIES)
    for series, (d, rows) in enumerate(shown):
        draw_relative(axes, rows.iloc[0], series, f"d = {count(d)}")
    canvas.shared_legend = False
    return f" The histograms are for d = {listed(d for d, _ in shown)}."


def _options(study: SyntheticStudy, settings: dict[str, Any]) -> str:
    said = {"simulation", "trials", *study.grid(), *study.idle_keys()}
    return "; ".join(
        f"{key.replace('_', ' ')}: {number(value, 12) if type(value) in (int, float) else value}"
        for key, value in settings.items()
        if key not in said and not isinstance(value, bool)
    )


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    ((name, settings),) = studies.items()
    table, study = tables[name], parse_study(settings)
    assert isinstance(study, SyntheticStudy)
    caption = study.subject + _curves(canvas, table, study)
    if study.bins:
        caption += _histograms(canvas, table)
    if options := _options(study, settings):
        caption += f" {options[0].upper()}{options[1:]}."
    caption += " " + error_bars(table, study.trial_noun)
    if any(marks.EXACT in panel.axes.get_legend_handles_labels()[1] for panel in canvas.panels):
        return caption + " Lines in full colour are exact values."
    return caption + (" Faint lines only join the points." if len(table) > 1 else "")
