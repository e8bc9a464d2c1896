"""Data on a curved sheet escapes the curse, whatever space the sheet lies in."""

from typing import Any

import numpy as np
from matplotlib.patches import Polygon

from knnexp.figures import marks
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.projection import project
from knnexp.figures.scales import count_scale
from knnexp.figures.selection import closest
from knnexp.figures.wording import count, error_bars, fixed, number
from knnexp.problems import roll_up, waves

POINTS, SEED, STRIPS = 260, 1, 36


def _view(sheet: np.ndarray) -> np.ndarray:
    # Upside down, the roll is open to the viewer.
    return project(roll_up(sheet) * np.array([1, 0.6, -1]), turn=-32, tilt=38)


def _sheet(canvas: Canvas) -> None:
    rng = np.random.default_rng(SEED)
    sheet, eta = waves(rng, POINTS, 2)
    positive, seen = rng.random(POINTS) < eta, _view(sheet)
    edges = np.linspace(-1, 1, STRIPS + 1)
    rims = [_view(np.column_stack([edges, np.full_like(edges, end)])) for end in (-1, 1)]
    low, high = np.min(rims, axis=(0, 1)) - 0.04, np.max(rims, axis=(0, 1)) + 0.04
    axes = canvas.picture("A 2-d sheet", shape=(high - low)[1] / (high - low)[0], width=12)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    strip_of = np.digitize(sheet[:, 0], edges) - 1
    # Strips are painted from the back, each with its points, so that the near side hides the far.
    for layer, strip in enumerate(np.argsort(-rims[0][:-1, 2], kind="stable")):
        near, far = (rim[strip : strip + 2, :2] for rim in rims)
        grey = str(0.95 - 0.14 * edges[strip] ** 2)
        axes.add_patch(Polygon([*near, *far[::-1]], color=grey, linewidth=0.4, zorder=layer))
        for rim in (near, far):
            axes.plot(*rim.T, color=marks.GREY, linewidth=marks.line_width(0.6), zorder=layer + 1.2)
        for chosen, fill in ((positive, marks.INK), (~positive, "white")):
            look: dict[str, Any] = {
                "ms": marks.marker_size(0.55),
                "mew": marks.line_width(0.35),
                "mfc": fill,
            }
            axes.plot(
                *seen[chosen & (strip_of == strip), :2].T,
                "o",
                color=marks.INK,
                zorder=layer + 2.5,
                **look,
            )


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    canvas.headline("The curse follows the dimension of the data, not of the space around it")
    _sheet(canvas)
    sheet = closest(tables["manifold"], K=1, n=2000)
    full = closest(tables["full_dimension"], K=sheet["K"].iloc[0], n=sheet["n"].iloc[0])
    same = fixed(sheet, "n", "K") == fixed(full, "n", "K")
    errors = canvas.plot("Error", x="Ambient dimension d", y="Test error", width=16)
    distances = canvas.plot(
        "Neighbour's distance", x="Ambient dimension d", y="Mean distance", log="y", width=16
    )
    for series, (rows, label) in enumerate(((sheet, "On the sheet"), (full, "Filling the cube"))):
        label += "" if same else f", {fixed(rows, 'n', 'K')}"
        marks.measured(errors, rows, "d", "error", series, label)
        marks.measured(distances, rows, "d", "distance", series)
    for axes in (errors, distances):
        count_scale(axes, [*sheet["d"], *full["d"]])
    marks.landmark(errors, 0.5, "Guessing")
    marks.floor(errors, sheet["bayes_error_exact"].iloc[0], "Bayes error")
    canvas.shared_legend = True
    last_sheet, last_full = sheet.iloc[-1], full.iloc[-1]
    return (
        "(a) The two-dimensional waves problem, rolled up without stretching; black and white are "
        "the labels. The sheet is then turned so that it uses all d coordinates. (b) The error of "
        f"K-NN and (c) the distance to the K-th neighbour, for {fixed(sheet, 'n', 'K')}, beside the "
        f"same labels on points that fill [−1, 1]ᵈ{'' if same else ', for ' + fixed(full, 'n', 'K')}. "
        f"On the sheet the error is {number(last_sheet['error'], 2)} at d = {count(last_sheet['d'])}; "
        f"in the cube it is {number(last_full['error'], 2)} at d = {count(last_full['d'])}. "
        f"{error_bars(sheet if sheet['trials'].min() <= full['trials'].min() else full)}"
    )
