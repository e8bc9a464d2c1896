"""Data on a curved sheet escapes the curse, whatever space the sheet lies in."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Polygon

from knnexp.basics.text import number, setting
from knnexp.distributions import roll_up
from knnexp.lectures.figures.shared import (
    LABELS,
    closest,
    error_bars,
    fixed,
    panel,
    project,
)
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.phrases import FAINT_LINES
from knnexp.problems import PROBLEMS
from knnexp.study.quantities import GUESSING_LEVEL
from knnexp.uncertainty.differences import Span, exceeds

POINTS, SEED, STRIPS = 200, 1, 40


def _view(x1: np.ndarray, x2: np.ndarray | float) -> np.ndarray:
    """Right, up and depth of points of the sheet, stood upright and open to the viewer."""
    across, up, back = roll_up(np.column_stack(np.broadcast_arrays(x1, x2))).T
    return project(np.column_stack([across, back, 0.36 * up]), turn=22, tilt=27)


def _sheet(canvas: Canvas) -> None:
    rng = np.random.default_rng(SEED)
    sheet, eta = PROBLEMS["waves"].sample(rng, POINTS, 2)
    positive, seen = rng.random(POINTS) < eta, _view(*sheet.T)
    cuts = np.linspace(-1, 1, STRIPS + 1)
    bottom, top = _view(cuts, -1.06), _view(cuts, 1.06)
    low, high = np.min([bottom, top], axis=(0, 1)) - 0.03, np.max([bottom, top], axis=(0, 1)) + 0.03
    axes = canvas.picture("A 2-d sheet", shape=(high - low)[1] / (high - low)[0], width=12)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    strip_of = np.digitize(sheet[:, 0], cuts) - 1
    rim: dict[str, Any] = {"color": marks.ink(), "linewidth": marks.line_width(0.6)}
    dot: dict[str, Any] = {
        "color": "black",
        "ms": marks.marker_size(0.6),
        "mew": marks.line_width(0.35),
    }
    # Strips are painted from the back, each with its points, so that the near side hides the far.
    for layer, strip in enumerate(np.argsort(-bottom[:-1, 2], kind="stable")):
        foot, head = bottom[strip : strip + 2, :2], top[strip : strip + 2, :2]
        is_inside = foot[1, 0] > foot[0, 0]
        light = 0.94 - 0.2 * cuts[strip] ** 2 if is_inside else 0.68
        paint = (0.88 * light, 0.95 * light, min(1, 1.06 * light))
        axes.add_patch(Polygon([*foot, *head[::-1]], color=paint, linewidth=0.4, zorder=layer))
        ends = {0: [foot[0], head[0]], STRIPS - 1: [foot[1], head[1]]}
        for line in (foot, head, ends.get(strip, foot)):
            axes.plot(*np.transpose(line), zorder=layer + 2.2, **rim)
        for chosen, fill in ((positive, "black"), (~positive, "white")):
            own = seen[chosen & (strip_of == strip)]
            axes.plot(*own[:, :2].T, "o", mfc=fill, zorder=layer + 4.5, **dot)


def _escapes(sheet: pd.DataFrame, full: pd.DataFrame) -> bool:
    """Whether a larger d raises the error in the cube, but by under 10% on the sheet."""
    ends = (table.iloc[end] for table in (sheet, full) for end in (0, -1))
    first, last, first_in_cube, last_in_cube = (Span.of(row, "error") for row in ends)
    pairs = [(first.times(1.1), last), (last_in_cube, last), (last_in_cube, first_in_cube)]
    return sheet["d"].max() >= max(10, 2 * sheet["d"].min()) and all(exceeds(*p) for p in pairs)


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    _sheet(canvas)
    sheet = closest(tables["manifold"], K=1, n=2000)
    full = closest(tables["full_dimension"], K=sheet["K"].iloc[0], n=sheet["n"].iloc[0])
    same = fixed(sheet, "n", "K") == fixed(full, "n", "K")
    canvas.headline(
        "The curse follows the data's own dimension, not the ambient one",
        same and _escapes(sheet, full),
        "Points on a sheet, and points that fill the cube",
    )
    both = pd.concat([sheet, full])
    errors = panel(canvas, both, "d", "error", "Error", width=16)
    distances = panel(canvas, both, "d", "Distance to the neighbour", "Distance", log="y", width=16)
    for series, (rows, label) in enumerate(((sheet, "On the sheet"), (full, "Filling the cube"))):
        label += "" if same else f", {fixed(rows, 'n', 'K')}"
        marks.measured(errors, rows, "d", "error", series, label)
        marks.measured(distances, rows, "d", "distance", series)
    for axes in (errors, distances):
        axes.set_xlabel("Ambient dimension d")
    marks.landmark(errors, marks.GUESSING, GUESSING_LEVEL.label)
    marks.floor(errors, sheet["bayes_error_exact"].iloc[0], LABELS["bayes_error"])
    canvas.shared_legend = True
    last_sheet, last_full = sheet.iloc[-1], full.iloc[-1]
    return (
        "(a) The two-dimensional waves problem, rolled up (not drawn to scale); black and white "
        "are the labels. The sheet is then turned so that it uses all d coordinates. (b) The "
        f"error of K-NN and (c) the distance to the K-th neighbour, for {fixed(sheet, 'n', 'K')}, "
        "beside the same labels on points that fill "
        f"[−1, 1]ᵈ{'' if same else ', for ' + fixed(full, 'n', 'K')}. On the sheet the error is "
        f"{number(last_sheet['error'], 2)} at d = {setting(last_sheet['d'])}; in the cube it is "
        f"{number(last_full['error'], 2)} at d = {setting(last_full['d'])}. "
        f"{error_bars(both)} {FAINT_LINES}"
    )
