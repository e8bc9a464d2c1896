"""The plot of any study, from its table alone.

The axis with the most values runs along x, the next gives the series and the third the panels.
"""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from knnexp.figures import marks
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.histograms import draw_relative
from knnexp.figures.scales import count_scale, tidy_scale
from knnexp.figures.selection import groups, spread
from knnexp.figures.wording import AXIS_NAMES, count, error_bars, fixed, listed, number

MOST_PANELS = 3
# The quantities to show, the main one first. Any other simulation shows its first three.
QUANTITIES = {
    "knn_error": {"error": "Test error", "train_error": "Training error"},
    "nn_distance": {"distance": "Distance to the neighbour", "beyond": "Share beyond {radius:g}"},
    "epe": {"epe": "EPE", "bias2": "Bias²", "variance": "Variance"},
    "cube_edge": {"edge": "Edge of the cube"},
    "pair_distance": {"distance": "Mean distance"},
}
# Where the quantities have one unit, and so can share a panel: the label of its y axis.
UNITS = {"knn_error": "Error", "epe": "Squared error"}
SUBJECTS = {
    "knn_error": "Error of K-NN classification",
    "nn_distance": "Distance to the K-th neighbour among n uniform points of [−1, 1]ᵈ",
    "epe": "Expected prediction error (EPE) at the origin, from n uniform points of [−1, 1]ᵈ",
    "cube_edge": "Edge of the smallest corner cube of [0, 1]ᵈ that holds K of n uniform points",
    "pair_distance": "Distance between two uniform points of [0, 1]ᵈ",
}
_NOT_OPTIONS = {"simulation", "d", "n", "K", "seed", "trials"}


def _quantities(table: pd.DataFrame, study: dict[str, Any]) -> dict[str, str]:
    if names := QUANTITIES.get(study["simulation"]):
        return {key: name.format(**study) for key, name in names.items() if key in table}
    measured = [key for key in table.columns if f"{key}_se" in table]
    return {key: key for key in measured[:MOST_PANELS]}


def _references(axes: Axes, lines: list[pd.DataFrame], x: str) -> None:
    """What a classifier's error is held against: once where the series share it, else for each."""
    rows = pd.concat(lines).sort_values(x)

    def curves(column: str) -> list[tuple[pd.DataFrame, Any]]:
        if (rows.groupby(x)[column].nunique() > 1).any():
            return [(line, marks.color(series)) for series, line in enumerate(lines)]
        shared = rows.drop_duplicates(x)
        return [(shared[:1] if shared[column].nunique() == 1 else shared, marks.ink())]

    if "twice_bayes_bound" in rows and rows["twice_bayes_bound"].notna().all():
        marks.bound(axes, rows["twice_bayes_bound"], "2 × Bayes: bound as n → ∞")
    known = marks.has_exact(rows, "limit_error")
    # A limit that is the exact value at every n is already drawn.
    if known and not (rows["limit_error_exact"] == rows.get("error_exact")).all():
        for curve, shade in curves("limit_error_exact"):
            marks.limit(axes, curve["limit_error_exact"], "Limit as n → ∞", curve[x], shade)
    column, label = "bayes_error", "Bayes error, estimated"
    if marks.has_exact(rows, column):
        column, label = "bayes_error_exact", "Bayes error"
    for curve, shade in curves(column) if rows[column].notna().all() else []:
        marks.floor(axes, curve[column], label, curve[x], shade)


def _spans_decades(rows: pd.DataFrame, x: str, quantity: str) -> bool:
    """Whether a log scale suits. It would hide the shares and squares that can be 0."""
    values = rows[quantity]
    return x != "d" and quantity not in ("bias2", "beyond") and values.max() > 50 * values.min() > 0


def _panel(
    canvas: Canvas,
    title: str,
    y: str,
    x: str,
    series: list[tuple[str, pd.DataFrame, str]],
    width: float,
) -> None:
    """`series` holds a label, rows and a quantity for each."""
    all_rows = pd.concat([rows for _, rows, _ in series])
    log = all(_spans_decades(all_rows, x, quantity) for *_, quantity in series)
    y += " at the origin" if "epe" in all_rows else ""
    axes = canvas.plot(title, x=AXIS_NAMES[x], y=y, log="y" if log else "", width=width)
    count_scale(axes, all_rows[x])
    crowded = len(all_rows) > 60
    for index, (label, rows, quantity) in enumerate(series):
        marks.measured(axes, rows, x, quantity, index, label, size=0.65 if crowded else 1)
    if series[0][2] == "beyond":
        axes.set_ylim(-0.05, 1.05)
    if errors := [rows for _, rows, quantity in series if quantity == "error"]:
        _references(axes, errors, x)
    if series[0][2] == "epe" and (noise2 := all_rows["noise2"].iloc[0]):
        marks.floor(axes, noise2, "Noise²")
    if any(marks.has_exact(rows, quantity) for _, rows, quantity in series):
        marks.exact_key(axes)


def _curves(canvas: Canvas, table: pd.DataFrame, study: dict[str, Any]) -> str:
    """Draw the panels, and say which part of the grid they show."""
    by_count = sorted((a for a in AXIS_NAMES if a in table), key=lambda a: -table[a].nunique())
    x, *others = [axis for axis in by_count if table[axis].nunique() > 1] or by_count[:1]
    quantities = _quantities(table, study)
    canvas.shared_legend = True
    most = dict(zip(others, (marks.MOST_SERIES, MOST_PANELS), strict=False))
    left_out = [axis for axis in others if table[axis].nunique() > most[axis]]
    shown = {axis: spread(table[axis], most[axis]) for axis in others}

    def series(rows: pd.DataFrame, quantity: str) -> list[tuple[str, pd.DataFrame, str]]:
        if not others:
            return [("Simulated", rows, quantity)]
        axis = others[0]
        return [(f"{axis} = {count(v)}", rows[rows[axis] == v], quantity) for v in shown[axis]]

    if len(others) == 2:
        quantity, y = next(iter(quantities.items()))
        for value, rows in groups(table, others[1], MOST_PANELS):
            _panel(canvas, f"{others[1]} = {count(value)}", y, x, series(rows, quantity), 14.5)
        for panel in canvas.panels:
            tidy_scale(panel.axes, "y", _spans_decades(table, x, quantity))
        canvas.compare_panels()
    elif not others and len(quantities) > 1 and study["simulation"] in UNITS:
        together = [(name, table, quantity) for quantity, name in quantities.items()]
        _panel(canvas, "", UNITS[study["simulation"]], x, together, 20)
    else:
        for quantity, y in quantities.items():
            _panel(canvas, "", y, x, series(table, quantity), 44 / max(len(quantities), 2))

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


def _options(study: dict[str, Any]) -> str:
    return "; ".join(
        f"{key.replace('_', ' ')}: {number(value, 12) if type(value) in (int, float) else value}"
        for key, value in study.items()
        if key not in _NOT_OPTIONS and not isinstance(value, bool)
    )


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    ((name, study),) = studies.items()
    table, simulation = tables[name], study["simulation"]
    if study.get("estimator") == "least_squares":  # It has no neighbours.
        table, study = table.drop(columns="K"), {k: v for k, v in study.items() if k != "metric"}
    caption = SUBJECTS.get(simulation, f"Results of {simulation}") + _curves(canvas, table, study)
    if "bin_0" in table:
        caption += _histograms(canvas, table)
    if options := _options(study):
        caption += f" {options[0].upper()}{options[1:]}."
    caption += " " + error_bars(table, "pair" if "bin_0" in table else "training set")
    if any(marks.EXACT in panel.axes.get_legend_handles_labels()[1] for panel in canvas.panels):
        return caption + " Lines in full colour are exact values."
    return caption + (" Faint lines only join the points." if len(table) > 1 else "")
