"""The straight lines that `slopes: true` fits to a figure's curves, and their words."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from knnexp.basics.text import number
from knnexp.plotting import marks
from knnexp.plotting.points import Point
from knnexp.study.formulas import value_of
from knnexp.uncertainty.differences import Span, fitted_power


def draw_fit(
    axes: Axes, series: int, xs: Sequence[float], points: list[Point], beside: object
) -> str:
    """Return the slope in words, which are empty if the curve has no two points to fit."""
    if len(set(xs)) < 2 or any(map(math.isnan, xs)):
        return ""
    spans = [Span(*map(point.number, ("", "_low", "_high"))) for point in points]
    slope, line = fitted_power(xs, spans)
    marks.guide(axes, xs, line, series)
    words = str(slope) if math.isfinite(slope.high - slope.low) else number(slope.value, 2)
    if not math.isfinite(slope.high - slope.low) and any(point.has("_low") for point in points):
        words += " (no interval, as a point may be 0)"
    if isinstance(beside, str):
        words += f" against {number(value_of(beside, points[0].at))}"
    return words


def sentence(slopes: Sequence[tuple[str, str]], beside: object) -> str:
    """From the name of each curve, with its slope in words."""
    if not slopes:
        return "No curve has two points to fit a line to."
    against = f" against {beside.replace('-', '−')}" if isinstance(beside, str) else ""
    each = "; ".join(f"{words} for {name}" if name else words for name, words in slopes)
    return f"The fitted slopes, with 95% intervals{against}, are {each}."
