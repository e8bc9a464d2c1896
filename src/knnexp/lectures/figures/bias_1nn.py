"""Why 1-NN is biased at the peak of the bump, and more so in two dimensions."""

from typing import Any

import numpy as np
from matplotlib.patches import Circle

from knnexp.basics.text import number
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.search import nearest_neighbors
from knnexp.targets import BUMP_DECAY, bump

POINTS = 10
# A sample whose neighbours are far enough from the origin to be seen.
SEED = 176202


def _bump(canvas: Canvas, line: np.ndarray, nearest: int) -> float:
    axes = canvas.plot("The estimate is too low", x="x₁", y="f(x)", width=24)
    curve = np.linspace(-1, 1, 201)[:, None]
    axes.plot(curve, bump(curve), color=marks.GREY, label="Target f")
    x, estimate = line[nearest, 0], bump(line)[nearest]
    marks.dots(axes, np.column_stack([line, bump(line)]), 0, "Sample", 1.2)
    marks.query(axes, (0, 1), "Truth f(0)")
    marks.ring(axes, x, estimate, "Neighbour")
    red = marks.color(4)
    axes.plot([x, 0], [estimate] * 2, color=red, linestyle=":")
    thick: dict[str, Any] = {"linewidth": marks.line_width(1.8), "solid_capstyle": "butt"}
    axes.plot([0, 0], [estimate, 1], color=red, label="Error", **thick)
    marks.note(axes, "Estimate", (0, estimate), (0, -0.7))
    axes.set_xlim(-1, 1)
    return estimate


def _plane(canvas: Canvas, points: np.ndarray, reach: list[float], nearest: list[int]) -> None:
    axes = canvas.square("The neighbour in d = 1 and 2", width=19)
    strip = f"Reach in d = 1: {number(reach[0], 2)}"
    axes.axvspan(-reach[0], reach[0], color=marks.color(1), alpha=0.3, linewidth=0, label=strip)
    look: dict[str, Any] = {"facecolor": (marks.color(0), 0.12), "edgecolor": marks.color(0)}
    disc = f"Reach in d = 2: {number(reach[1], 2)}"
    axes.add_patch(Circle((0, 0), reach[1], linewidth=marks.line_width(0.8), label=disc, **look))
    marks.dots(axes, points, 0, size=1.2)
    marks.query(axes, (0, 0), None)
    marks.ring(axes, *points[nearest].T)


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    canvas.headline("At a peak, the nearest neighbour can only give too low a value")
    points = np.random.default_rng(SEED).uniform(-1, 1, (POINTS, 2))
    found = [nearest_neighbors(points[:, :d], np.zeros((1, d)), 1) for d in (1, 2)]
    reach, nearest = [far.item() for far, _ in found], [row.item() for _, row in found]
    estimate = _bump(canvas, points[:, :1], nearest[0])
    _plane(canvas, points, reach, nearest)
    return (
        f"(a) The target f(x) = exp(−{BUMP_DECAY:g}‖x‖²) and {POINTS} uniform points without "
        "noise. 1-NN estimates f(0) = 1 by the value at the nearest point, here "
        f"{number(estimate, 2)}. Every sample errs on the same side, so the estimate is biased. "
        "(b) The same points with a second coordinate. The ringed point in the strip is the "
        f"nearest by x₁ alone, {number(reach[0], 2)} away. The nearest in the plane is another, "
        f"ringed on the circle: it is {number(reach[1], 2)} away, and its estimate is "
        f"{number(bump(points)[nearest[1]], 2)}."
    )
