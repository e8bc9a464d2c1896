"""What several lecture figures use: ways to pick rows from any grid, phrases, and drawings.

An edit of this file redraws all the figures that import it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from knnexp.basics.text import listed, number, setting
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas
from knnexp.plotting.coordinates import spread
from knnexp.plotting.phrases import how_many
from knnexp.plotting.scales import count_scale
from knnexp.study.axes import USUAL_AXES
from knnexp.study.quantities import QUANTITIES

AXIS_NAMES = {name: axis.label for name, axis in USUAL_AXES.items()}
LABELS = {name: quantity.label for name, quantity in QUANTITIES.items()}
AT_THE_ORIGIN = f"{QUANTITIES['epe'].unit} at the origin"
# The error of guessing, where two labels are equally likely.
GUESSING = 0.5


def closest(table: pd.DataFrame, **wanted: float) -> pd.DataFrame:
    """The rows at these values, axis by axis, or at the nearest values on a log scale."""
    for axis, value in wanted.items():
        gap = np.abs(np.log(table[axis].to_numpy(float) / value))
        table = table[table[axis] == table[axis].iloc[gap.argmin()]]
    return table


def at_largest_d(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["d"] == table["d"].max()]


def groups(table: pd.DataFrame, axis: str, most: int) -> list[tuple[float, pd.DataFrame]]:
    """At most so many evenly spaced values of an axis, each with its rows."""
    return [(value, table[table[axis] == value]) for value in spread(table[axis], most)]


def groups_near(
    table: pd.DataFrame, axis: str, wanted: Sequence[float]
) -> list[tuple[float, pd.DataFrame]]:
    """The groups nearest to these values. If two would coincide, evenly spaced ones instead."""
    near = {closest(table, **{axis: value})[axis].iloc[0] for value in wanted}
    chosen = table[table[axis].isin(near)] if len(near) == len(wanted) else table
    return groups(chosen, axis, len(wanted))


def is_far_from_limit(rows: pd.DataFrame) -> bool:
    """Whether each error is surely over a quarter of the way from its limit to guessing."""
    limit = rows["limit_error_exact"]
    return bool((rows["error_low"] > limit + (GUESSING - limit) / 4).all())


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


def draw_parts(axes: Axes, rows: pd.DataFrame) -> None:
    """EPE, variance and bias² against d."""
    count_scale(axes, rows["d"])
    # The EPE is wider, so that it still shows under a part that makes up all of it.
    marks.measured(axes, rows, "d", "epe", 0, LABELS["epe"], size=1.55)
    marks.measured(axes, rows, "d", "bias2", 1, LABELS["bias2"])
    marks.measured(axes, rows, "d", "variance", 2, LABELS["variance"])
    marks.exact_key(axes)


def leading_part(rows: pd.DataFrame) -> str | None:
    """The larger part of the EPE at the largest d, if all its points and lines agree on one."""
    last = at_largest_d(rows)
    leads = pd.concat([last[f"bias2{end}"] > last[f"variance{end}"] for end in ("", "_exact")])
    return "bias" if leads.all() else None if leads.any() else "variance"


def parts_headline(canvas: Canvas, rows: pd.DataFrame, target: str, rule: str) -> None:
    part, d = leading_part(rows), setting(rows["d"].max())
    canvas.headline(
        f"On the {target}, the error of {rule} at d = {d} is mostly {part}",
        part,
        f"Bias and variance of {rule} on the {target}",
    )


def exact_parts(rows: pd.DataFrame) -> str:
    last = at_largest_d(rows).iloc[0]
    return (
        f"At {fixed(at_largest_d(rows), 'd', 'n')} the exact squared bias is "
        f"{number(last['bias2_exact'])} and the exact variance {number(last['variance_exact'])}."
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
