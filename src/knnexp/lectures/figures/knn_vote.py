"""One vote, under two metrics."""

from typing import Any

import numpy as np
from matplotlib.patches import Circle, Polygon

from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.prediction.knn import EVEN
from knnexp.search import nearest_neighbors

K, POINTS = 3, 18
# A sample on which the two metrics disagree.
SEED = 221066
CLASSES = ("−1", "+1")


def _neighborhood(metric: str, radius: float) -> Circle | Polygon:
    look: dict[str, Any] = {"facecolor": (marks.GREY, 0.1), "edgecolor": marks.GREY, "zorder": 1}
    look |= {"linewidth": marks.line_width(0.7), "label": f"Reach of the {K} nearest"}
    if metric == "euclidean":
        return Circle((0, 0), radius, **look)
    return Polygon(radius * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]), **look)


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    canvas.headline(f"The {K} nearest points vote, and the metric decides who they are")
    rng = np.random.default_rng(SEED)
    points = 0.92 * rng.uniform(-1, 1, (POINTS, 2))
    labels = (rng.random(POINTS) < 0.5).astype(int)
    outcomes = []
    for metric in ("euclidean", "manhattan"):
        distances, rows = nearest_neighbors(points, np.zeros((1, 2)), K, metric)
        winner = EVEN.winners(labels[rows], [K]).item()
        ayes = int(np.sum(labels[rows] == winner))
        outcomes.append(f"{ayes} to {K - ayes} for {CLASSES[winner]}")
        axes = canvas.square(f"{metric.title()}: {CLASSES[winner]} wins", width=14)
        marks.classes(axes, points, labels == 1, size=1.35)
        marks.query(axes, (0, 0))
        axes.add_patch(_neighborhood(metric, distances[0, -1]))
        for x1, x2 in points[rows[0]]:
            turn = (x1, 0) if abs(x1) > abs(x2) else (0, x2)
            path = [(0, 0), (x1, x2)] if metric == "euclidean" else [(0, 0), turn, (x1, x2)]
            axes.plot(*np.transpose(path), color=marks.ink(), linewidth=marks.line_width(0.8))
    canvas.compare_panels()
    return (
        f"The same {POINTS} labelled points and the same query. (a) Euclidean distance is measured "
        f"in a straight line, so the neighbourhood is a disc; the vote is {outcomes[0]}. "
        "(b) Manhattan distance is measured along the axes, so it is a diamond; the vote is "
        f"{outcomes[1]}."
    )
