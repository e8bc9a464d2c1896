"""How large a cube must be to hold a given share of the points."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from knnexp.basics.text import listed, number, setting
from knnexp.lectures.figures.shared import (
    AXIS_NAMES,
    at_largest_d,
    closest,
    error_bars,
    fixed,
    groups_near,
    project,
)
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.scales import count_scale

FRACTION = 0.1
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
    return f"(a) In three dimensions, {share} of the unit cube takes an edge of {number(edge, 2)}."


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    caption = _picture(canvas, tables["edge_lengths"])
    table = closest(tables["cube_edge"], n=10_000)
    table = table.assign(fraction=table["K"] / table["n"])
    highest = at_largest_d(table)
    canvas.headline(
        "In high dimensions, a neighbourhood is not local",
        table["d"].max() >= 10 and highest[["edge", "edge_exact"]].min().min() > 0.5,
        "The cube that holds a share of the points",
    )

    axes = canvas.plot("Against the share", x="Share captured, K/n", y="Edge", width=16.5)
    for series, (d, rows) in enumerate(groups_near(table, "d", (1, 3, 10, 100))):
        marks.measured(axes, rows, "fraction", "edge", series, f"d = {setting(d)}")
    axes.set_ylim(-0.04, 1.04)

    axes = canvas.plot("Against d", x=AXIS_NAMES["d"], y="Edge", width=16.5)
    count_scale(axes, table["d"])
    for series, (share, rows) in enumerate(groups_near(table, "fraction", (0.001, 0.01, 0.1))):
        marks.measured(axes, rows, "d", "edge", series, f"K/n = {setting(share)}")
    marks.limit(axes, 1, "Limit")
    axes.set_ylim(-0.04, 1.04)

    example = closest(tables["edge_lengths"], fraction=0.001)
    example = example[example["d"].isin((2, 10, 30))]
    return (
        f"{caption} (b, c) The edge of the smallest cube at a corner of [0, 1]ᵈ that holds K of "
        f"{fixed(table, 'n')} uniform points. For large K it is close to the d-th root of K/n, "
        f"which tends to 1: for K/n = {setting(example['fraction'].iloc[0])} that root is "
        f"{listed(number(edge, 2) for edge in example['edge'])} at d = {listed(example['d'])}. "
        f"{error_bars(table)} Lines are exact."
    )
