"""How large a cube must be to hold a given share of the points."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from knnexp.basics.text import listed, number, setting
from knnexp.lectures.figures.shared import closest, error_bars, fixed, groups, panel, project
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables

FRACTION = 0.1
# The lecture gives this edge for this share of the points and this d.
STATED_EDGE, STATED_SHARE, STATED_D = 0.75, 0.001, 30
TURN, TILT = -28, 20


def _cube(axes: Axes, edge: float, color: Any, fill: float) -> None:
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    for axis in range(3):
        for side in (0, 1):
            face = project(edge * np.insert(square, axis, side, axis=1), TURN, TILT)[:, :2]
            width = marks.line_width(0.7)
            axes.add_patch(
                Polygon(face, facecolor=(color, fill), edgecolor=color, lw=width, joinstyle="round")
            )


def _picture(canvas: Canvas, lengths: pd.DataFrame) -> str:
    row = closest(lengths, d=3, fraction=FRACTION).iloc[0]
    share, edge = f"{setting(100 * row['fraction'])}%", row["edge"]
    axes = canvas.picture(f"{share} of a cube", shape=1.65 / 1.45, width=10.5)
    axes.set(xlim=(-0.05, 1.4), ylim=(-0.35, 1.3))
    _cube(axes, 1, marks.GREY, 0)
    _cube(axes, edge, marks.color(0), 0.18)
    for text, middle, offset in (
        (number(edge, 2), (edge / 2, 0, 0), (0, -0.4)),
        ("1", (1, 0.5, 0), (0.3, -0.2)),
    ):
        right, up, _ = project(np.array(middle), TURN, TILT)
        marks.note(axes, text, (right, up), offset)
    return (
        f"(a) In three dimensions, {share} of the unit cube has the exact edge {number(edge, 2)}."
    )


def _mark_the_claim(axes: Axes, edge: float) -> None:
    """The exact edge, and under it the one that the lecture gives."""
    look: dict[str, Any] = {"mew": marks.line_width(0.8), "fillstyle": "none", "zorder": 5}
    exact, stated = f"Exact: {number(edge)}", f"Lecture: {STATED_EDGE}"
    axes.plot(STATED_D, edge, "o", color=marks.ink(), label=exact, **look)
    axes.plot(STATED_D, STATED_EDGE, "x", color=marks.color(4), label=stated, **look)


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    caption = _picture(canvas, tables["edge_lengths"])
    table = closest(tables["cube_edge"], n=10_000)
    table = table.assign(fraction=table["K"] / table["n"])
    highest = closest(table, d=np.inf)
    canvas.headline(
        "In high dimensions, a neighbourhood is not local",
        table["d"].max() >= 10 and highest[["edge", "edge_exact"]].min().min() > 0.5,
        "The cube that holds a share of the points",
    )

    axes = canvas.plot("Against the share", x="Share captured, K/n", y="Edge", width=16.5)
    for series, (d, rows) in enumerate(groups(table, "d", near=(1, 3, 10, 100))):
        marks.measured(axes, rows, "fraction", "edge", series, f"d = {setting(d)}")
    axes.set_ylim(-0.04, 1.04)

    axes = panel(canvas, table, "d", "Edge", "Against d", width=16.5)
    shares = groups(table, "fraction", near=(STATED_SHARE, 0.01, 0.1))
    for series, (share, rows) in enumerate(shares):
        marks.measured(axes, rows, "d", "edge", series, f"K/n = {setting(share)}")
    marks.limit(axes, 1, "Limit")
    axes.set_ylim(-0.04, 1.04)

    example = closest(tables["edge_lengths"], fraction=STATED_SHARE)
    example = example[example["d"].isin((2, 10, STATED_D))]
    if table["d"].min() <= STATED_D <= table["d"].max() and STATED_SHARE in dict(shares):
        _mark_the_claim(axes, example["edge"].iloc[-1])
    return (
        f"{caption} (b, c) The edge of the smallest cube at a corner of [0, 1]ᵈ that holds K of "
        f"{fixed(table, 'n')} uniform points. For large K it is close to the d-th root of K/n, "
        f"which tends to 1. For K/n = {STATED_SHARE} the exact root is "
        f"{listed(map(number, example['edge']))} at d = {listed(example['d'])}; the lecture gives "
        f"{STATED_EDGE} for the last. {error_bars(table)} Lines are exact."
    )
