"""The EPE and its parts, from an `epe` table."""

import pandas as pd
from matplotlib.axes import Axes

from knnexp.basics.text import number, setting
from knnexp.figures import marks
from knnexp.figures.canvas import Canvas
from knnexp.figures.scales import count_scale
from knnexp.figures.selection import at_largest_d
from knnexp.figures.wording import fixed

AT_THE_ORIGIN = "Squared error at the origin"


def draw_parts(axes: Axes, rows: pd.DataFrame) -> None:
    """EPE, variance and bias² against d."""
    count_scale(axes, rows["d"])
    # The EPE is wider, so that it still shows under a part that makes up all of it.
    marks.measured(axes, rows, "d", "epe", 0, "EPE", size=1.55)
    marks.measured(axes, rows, "d", "bias2", 1, "Bias²")
    marks.measured(axes, rows, "d", "variance", 2, "Variance")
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
    last = at_largest_d(rows).iloc[:1]
    return (
        f"At {fixed(last, 'd', 'n')} the squared bias is {number(last['bias2_exact'].item())} and "
        f"the variance {number(last['variance_exact'].item())}."
    )
