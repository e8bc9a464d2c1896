"""Phrases that the lecture figures share."""

import pandas as pd

from knnexp.basics.text import counted, listed, setting
from knnexp.study.axes import USUAL_AXES

AXIS_NAMES = {name: axis.label for name, axis in USUAL_AXES.items()}
GUESSING = 0.5


def is_far_from_limit(rows: pd.DataFrame) -> bool:
    """Whether each error is a quarter of the way from its limit to guessing."""
    limit = rows["limit_error_exact"]
    return bool((rows["error_low"] > limit + (GUESSING - limit) / 4).all())


def fixed(rows: pd.DataFrame, *axes: str) -> str:
    """d = 2 and n = 500, for rows that share these values."""
    return listed(f"{axis} = {setting(rows[axis].iloc[0])}" for axis in axes)


def error_bars(rows: pd.DataFrame, unit: str = "training set") -> str:
    """The sentence that says what the points and their bars are."""
    trials = rows["trials"].min()
    if "error" in rows and "sampling" in rows and (rows["sampling"] == "local").any():
        unit = "trial"  # Each of its test points has a training set of its own.
    if rows["trials"].max() == 1:
        return f"Each point comes from one {unit}, so it has no error bar."
    least = "at least " if rows["trials"].max() > trials else ""
    return (
        f"Points are simulated from {least}{counted(trials, unit)} each; their bars, which "
        "are 95% intervals, may be smaller than the markers."
    )
