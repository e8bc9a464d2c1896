"""The distance from the origin to its neighbour, against d."""

import numpy as np

from knnexp.basics.text import percent, setting
from knnexp.lectures.figures.shared import closest, error_bars, fixed, groups, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    table, radius = closest(tables["nn_distance"], K=1), studies["nn_distance"]["radius"]
    k = table["K"].iloc[0]
    neighbor = "nearest neighbour" if k == 1 else f"farthest of {setting(k)} neighbours"
    at_highest = closest(table, d=np.inf)[["distance", "distance_exact"]]
    canvas.headline(
        "As d grows, even the nearest neighbour is far away",
        k == 1 and table["d"].nunique() > 1 and at_highest.min().min() > radius,
        f"The distance to the {neighbor}, against d",
    )
    means = panel(canvas, table, "d", "Mean distance", f"The {neighbor}")
    title = f"How often it is beyond {setting(radius)}"
    shares = panel(canvas, table, "d", "Share of training sets", title)
    for series, (n, rows) in enumerate(groups(table, "n")):
        marks.measured(means, rows, "d", "distance", series, f"n = {setting(n)}")
        marks.measured(shares, rows, "d", "beyond", series)
    marks.exact_key(means)
    marks.landmark(means, radius, f"Distance {setting(radius)}")
    shares.set_ylim(-0.05, 1.05)
    canvas.shared_legend = True
    example = closest(table, n=100, d=10)
    return (
        f"(a) The mean distance from the origin to the {neighbor} among n uniform points of "
        f"[−1, 1]ᵈ. (b) The share of training sets in which it is more than {setting(radius)}. The "
        f"exact share is {percent(example['beyond_exact'].item())} at "
        f"{fixed(example, 'd', 'n')}. {error_bars(table)} Lines are exact."
    )
