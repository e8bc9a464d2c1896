"""What several lecture figures use: ways to pick rows from any grid, phrases, and drawings.

An edit of this file redraws all the figures that import it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from knnexp.basics.text import listed, number, setting
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas
from knnexp.plotting.coordinates import spread
from knnexp.plotting.phrases import how_many
from knnexp.plotting.scales import value_scale
from knnexp.study.axes import USUAL_AXES
from knnexp.study.quantities import QUANTITIES

LABELS = {name: record.label for name, record in (USUAL_AXES | QUANTITIES).items()}
LABELS["parts"] = f"{QUANTITIES['epe'].unit} at the origin"


def closest(table: pd.DataFrame, **wanted: float) -> pd.DataFrame:
    """The rows at these values, axis by axis, or at the nearest values on a log scale.

    Infinity stands for the largest value.
    """
    for axis, value in wanted.items():
        values = table[axis].to_numpy(float)
        gap = np.abs(np.log(values / min(value, values.max())))
        table = table[table[axis] == table[axis].iloc[gap.argmin()]]
    return table


def groups(
    table: pd.DataFrame, axis: str, most: int = marks.MOST_SERIES, near: Sequence[float] = ()
) -> list[tuple[float, pd.DataFrame]]:
    """Values of an axis, each with its rows: those `near` these, or else evenly spaced ones."""
    nearest = {closest(table, **{axis: value})[axis].iloc[0] for value in near}
    values = nearest if near and len(nearest) == len(near) else table[axis]
    return [(value, table[table[axis] == value]) for value in spread(values, len(near) or most)]


def misses_limit(rows: pd.DataFrame) -> bool:
    """Whether each error is surely over a quarter of the way from its limit to guessing."""
    limit = rows["limit_error_exact"]
    return bool((rows["error_low"] > limit + (marks.GUESSING - limit) / 4).all())


def fixed(rows: pd.DataFrame, *axes: str) -> str:
    """Such as `d = 2 and n = 500`, for rows that share their values on these axes."""
    return listed(f"{axis} = {setting(rows[axis].iloc[0])}" for axis in axes)


def error_bars(rows: pd.DataFrame) -> str:
    """The sentence that says what the points and their bars are."""
    # In a local trial of `knn_error`, each test point has a training set of its own.
    is_local = "error" in rows and "sampling" in rows and (rows["sampling"] == "local").any()
    noun = "trial" if is_local else "training set"
    if rows["trials"].max() == 1:
        return f"Each point comes from one {noun}, so it has no error bar."
    return (
        f"Points are simulated from {how_many(set(rows['trials']), noun)} each; their bars, which "
        "are 95% intervals, may be smaller than the markers."
    )


def panel(canvas: Canvas, rows: pd.DataFrame, x: str, y: str, title: str = "", **keys: Any) -> Axes:
    """A plot against d, n or K, whose scale suits the rows. `y` is a key of LABELS, or a label."""
    axes = canvas.plot(title, x=LABELS[x], y=LABELS.get(y, y), **keys)
    if "x" not in keys.get("log", ""):
        value_scale(axes, "x", rows[x])
    return axes


def draw_parts(canvas: Canvas, rows: pd.DataFrame, width: float) -> None:
    """A panel of EPE, variance and bias² against d."""
    axes = panel(canvas, rows, "d", "parts", fixed(rows, "n"), width=width)
    for series, part in enumerate(("epe", "bias2", "variance")):
        # The EPE is wider, so that it still shows under a part that makes up all of it.
        marks.measured(axes, rows, "d", part, series, LABELS[part], size=1 if series else 1.55)
    marks.exact_key(axes)


def describe_parts(canvas: Canvas, rows: pd.DataFrame, target: str) -> str:
    """Headline the part of the EPE that leads at the largest d, and return the caption's end."""
    last, rule = closest(rows, d=np.inf), f"{setting(rows['K'].iloc[0])}-NN"
    leads = pd.concat([last[f"bias2{end}"] > last[f"variance{end}"] for end in ("", "_exact")])
    canvas.headline(
        f"On the {target}, the error of {rule} at {fixed(last, 'd')} is mostly "
        f"{'bias' if leads.all() else 'variance'}",
        leads.nunique() == 1,
        f"Bias and variance of {rule} on the {target}",
    )
    bias2, variance = map(number, last[["bias2_exact", "variance_exact"]].iloc[0])
    return (
        f"At {fixed(last, 'd', 'n')} the exact squared bias is {bias2} and the exact variance "
        f"{variance}. {error_bars(rows)} Lines are exact."
    )


def project(points: np.ndarray, turn: float, tilt: float) -> np.ndarray:
    """Where points of shape (..., 3) appear on a page: right, up and depth.

    They are turned about the third axis, and seen from `tilt` above. The angles are in degrees.
    """
    x, y, z = np.moveaxis(points, -1, 0)
    turn, tilt = np.radians([turn, tilt])
    right, back = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)
    up, depth = z * np.cos(tilt) + back * np.sin(tilt), back * np.cos(tilt) - z * np.sin(tilt)
    return np.stack([right, up, depth], axis=-1)
