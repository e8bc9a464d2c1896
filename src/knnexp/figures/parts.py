"""The EPE and its parts, from an `epe` table."""

import pandas as pd
from matplotlib.axes import Axes

from knnexp.figures import marks
from knnexp.figures.scales import count_scale
from knnexp.figures.wording import fixed, number


def draw_parts(axes: Axes, rows: pd.DataFrame) -> None:
    """EPE, variance and bias² against d."""
    count_scale(axes, rows["d"])
    # The EPE is wider, so that it still shows under a part that makes up all of it.
    marks.measured(axes, rows, "d", "epe", 0, "EPE", size=1.55)
    marks.measured(axes, rows, "d", "bias2", 1, "Bias²")
    marks.measured(axes, rows, "d", "variance", 2, "Variance")
    marks.exact_key(axes)


def leading_part(rows: pd.DataFrame) -> tuple[str, str]:
    """The larger part of the EPE at the largest d, and a sentence with both."""
    last = rows.sort_values("d").tail(1)
    bias2, variance = last["bias2_exact"].item(), last["variance_exact"].item()
    sentence = (
        f"At {fixed(last, 'd', 'n')} the squared bias is {number(bias2)} and the variance "
        f"{number(variance, 2)}."
    )
    return "bias" if bias2 > variance else "variance", sentence
