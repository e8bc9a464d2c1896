"""Numbers and lists as they are written in figures and captions."""

import math

import pandas as pd

from knnexp.basics.text import counted, listed, raised
from knnexp.grid.axes import USUAL_AXES

AXIS_NAMES = {name: axis.label for name, axis in USUAL_AXES.items()}


def scientific(value: float, digits: int = 2) -> str:
    """10⁶, or 7.9 × 10⁶⁹."""
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g} × "
    return f"{factor}10{raised(int(exponent))}".replace("-", "−")


def number(value: float, digits: int = 3) -> str:
    """A value to so many significant digits."""
    if value and math.isfinite(value) and not 1e-4 <= abs(value) < 1e6:
        return scientific(value, min(digits, 2))
    return f"{float(f'{value:.{digits}g}'):,.12g}".replace("-", "−")


def count(value: float) -> str:
    """A whole number, with all its digits: 3,162, or 10⁶."""
    whole = round(value)
    return scientific(whole) if whole >= 1e6 and str(whole).rstrip("0") == "1" else f"{whole:,}"


def percent(share: float) -> str:
    """With enough digits that a share under 1 does not read as 100%, up to a millionth."""
    digits = 3 if share <= 0.99 or share >= 1 else min(6, -math.floor(math.log10(1 - share)))
    return f"{number(100 * share, digits)}%"


def fixed(rows: pd.DataFrame, *axes: str) -> str:
    """d = 2 and n = 500, for rows that share these values."""
    return listed(f"{axis} = {count(rows[axis].iloc[0])}" for axis in axes)


def error_bars(rows: pd.DataFrame, unit: str = "training set") -> str:
    """The sentence that says what the points and their bars are."""
    trials = rows["trials"].min()
    if rows["trials"].max() == 1:
        return f"Each point comes from one {unit}, so it has no error bar."
    least = "at least " if rows["trials"].max() > trials else ""
    return (
        f"Points are simulated from {least}{counted(trials, unit)} each; their bars, which "
        "are 95% intervals, may be smaller than the markers."
    )
