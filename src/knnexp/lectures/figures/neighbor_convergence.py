"""The square fills up, and the neighbour closes in."""

from typing import Any

import numpy as np
from matplotlib.patches import Circle, Rectangle

from knnexp.basics.text import setting
from knnexp.lectures.figures.shared import closest, error_bars, fixed, groups, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.search import nearest_neighbors

SIZES, SEED = (10, 50, 250, 1250), 2
# From one square to the next, across and down.
STEP = (2.2, 2.5)


def _squares(canvas: Canvas) -> None:
    axes = canvas.picture("The square fills up", shape=4.9 / 4.3, width=19)
    axes.set(xlim=(-1.05, 3.25), ylim=(-3.55, 1.35))
    points = np.random.default_rng(SEED).uniform(-1, 1, (max(SIZES), 2))
    for place, n in enumerate(SIZES):
        x, y = place % 2 * STEP[0], -(place // 2) * STEP[1]
        distances, rows = nearest_neighbors(points[:n], np.zeros((1, 2)), 1)
        thin = marks.line_width(0.6)
        axes.add_patch(Rectangle((x - 1, y - 1), 2, 2, fill=False, color=marks.GREY, lw=thin))
        shifted = points[:n] + np.array([x, y])
        size = marks.marker_size(1.5 * n**-0.22)
        axes.plot(*shifted.T, "o", color="#909090", markersize=size, markeredgewidth=0)
        reach = Circle(
            (x, y), distances.item(), color=marks.color(4), alpha=0.3, linewidth=0, zorder=3
        )
        axes.add_patch(reach)
        red: dict[str, Any] = {"color": marks.color(4), "markersize": 1.3 * size, "zorder": 6}
        axes.plot(*shifted[rows[0]].T, "o", label="Its neighbour", **red)
        marks.query(axes, (x, y), size=0.8)
        marks.note(axes, f"n = {setting(n)}", (x, y + 1), (0, 0.1))


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    _squares(canvas)
    table = closest(tables["neighbor_convergence"], K=1)
    k = table["K"].iloc[0]
    by_d = table.groupby("d")[["distance", "distance_exact"]]
    falls = k == 1 and (by_d.last() < by_d.first()).all().all()
    canvas.headline(
        "As n grows, the nearest neighbour closes in on the query",
        falls,
        "The distance to a neighbour, against n",
    )
    title = "Its distance falls to 0" if falls else f"Distance to neighbour {setting(k)}"
    axes = panel(canvas, table, "n", "Mean distance", title, log="xy", width=24)
    for series, (d, rows) in enumerate(groups(table, "d")):
        marks.measured(axes, rows, "n", "distance", series, f"d = {setting(d)}")
    marks.exact_key(axes)
    return (
        "(a) A growing uniform sample of [−1, 1]², with the empty disc between the query and its "
        "nearest neighbour. (b) The mean distance from the origin to its K-th neighbour in "
        f"[−1, 1]ᵈ, for {fixed(table, 'K')}. For large n it falls like the d-th root of 1/n: in "
        f"every dimension it tends to 0, but ever more slowly. {error_bars(table)} Lines are exact."
    )
