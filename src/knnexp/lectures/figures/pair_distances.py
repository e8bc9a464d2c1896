"""Histograms of the distance between two random points."""

import numpy as np

from knnexp.basics.text import counted, number, setting
from knnexp.lectures.figures.shared import groups
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    shown = [rows.iloc[0] for _, rows in groups(tables["pair_distances"], "d", 6)]
    top = 1.25 * max(marks.histogram(row)[1].max() for row in shown)
    for row in shown:
        axes = canvas.plot(
            f"d = {setting(row['d'])}", x="Distance", y="Density", width=13, letter=False
        )
        edges, density = marks.histogram(row)
        look = {"facecolor": (marks.color(0), 0.45), "edgecolor": marks.color(0)}
        axes.stairs(
            density,
            edges,
            fill=True,
            linewidth=marks.line_width(0.6),
            label="Simulated pairs",
            **look,
        )
        mean = (row["distance_exact"], 0.92 * top)
        axes.plot(*mean, "v", color=marks.ink(), label="Exact mean")
        marks.note(axes, number(mean[0]), mean, (0.5, 0))
        axes.set(xlim=(0, np.sqrt(row["d"])), ylim=(0, top))
    canvas.compare_panels()
    first, last = shown[0], shown[-1]
    canvas.headline(
        "As d grows, random points are all about equally far apart",
        len(shown) > 1 and last["spread_exact"] < 0.1 * last["distance_exact"],
        "The distance between two random points",
    )
    ends = [
        f"at d = {setting(row['d'])} the exact mean is {number(row['distance_exact'])} and the "
        f"exact standard deviation {number(row['spread_exact'])}"
        for row in ([first, last] if len(shown) > 1 else shown)
    ]
    return (
        "The Euclidean distance between two uniform points of [0, 1]ᵈ, from "
        f"{counted(first['trials'], 'pair')} for each d. Each axis runs from 0 to the cube's "
        "diagonal, √d. The mean grows like √(d/6) while the spread hardly changes: "
        f"{'; '.join(ends)}."
    )
