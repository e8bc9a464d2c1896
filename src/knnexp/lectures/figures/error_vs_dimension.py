"""At a fixed n the error climbs with d, and the finite-sample bound soon says nothing."""

import numpy as np
import pandas as pd

from knnexp.basics.text import number, setting
from knnexp.lectures.figures.shared import closest, error_bars, fixed, groups, misses_limit, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.phrases import FAINT_LINES
from knnexp.study.quantities import GUESSING_LEVEL, LIMIT_LEVEL


def _bounds(canvas: Canvas, lines: list[tuple[float, pd.DataFrame]], x: str) -> str:
    rows = pd.concat([line for _, line in lines])
    passes_one = rows["finite_sample_bound"].min() < 1 < rows["finite_sample_bound"].max()
    title = "The bound goes vacuous" if passes_one and x == "d" else "The bound"
    axes = panel(canvas, rows, x, "Bound on the error", title, log="y")
    for series, (_, line) in enumerate(lines):
        marks.bound(axes, line["finite_sample_bound"], None, line[x], series)
    marks.level_key(axes, "bound", "Upper bounds")
    marks.landmark(axes, marks.GUESSING, None)
    top = max(1.5 * rows["finite_sample_bound"].max(), 3)
    axes.axhspan(
        1, top, color=marks.GREY, alpha=0.12, linewidth=0, zorder=0, label="Above 1: says nothing"
    )
    axes.set_ylim(0.8 * marks.GUESSING, top)
    words = (
        " (b) The finite-sample bound of Shalev-Shwartz and Ben-David: 2R* plus 4√d times the "
        "(d + 1)-th root of 1/n. Here 2R* alone is already the error of guessing."
    )
    largest = closest(rows, n=np.inf)
    if len(vacuous := largest[largest["finite_sample_bound"] > 1]):
        words += f" It is above 1 at {fixed(vacuous, 'd', 'n')}."
    return words


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    table = closest(tables["error_vs_dimension"], K=1)
    x, other = ("n", "d") if table["d"].nunique() == 1 < table["n"].nunique() else ("d", "n")
    lines, first = groups(table, other, 4), table.iloc[0]
    rule = f"{setting(first['K'])}-NN"
    highest, limit = closest(table, d=np.inf), first["limit_error_exact"]
    canvas.headline(
        "In high dimensions, no sample of a practical size is near the limit",
        misses_limit(highest) and highest["n"].max() >= 10_000,
        f"The error of {rule} on the ramp, beside its limit",
    )
    axes = panel(canvas, table, x, "error", f"The error of {rule}")
    for series, (value, rows) in enumerate(lines):
        marks.measured(axes, rows, x, "error", series, f"{other} = {setting(value)}")
    marks.landmark(axes, marks.GUESSING, GUESSING_LEVEL.label)
    marks.limit(axes, limit, LIMIT_LEVEL.label)
    marks.floor(axes, first["bayes_error_exact"], "Bayes error R*")
    canvas.shared_legend = True
    caption = (
        f"Error of {rule} on the ramp problem: x is uniform on [0, 1]ᵈ and only x₁ matters. In "
        f"every dimension, the exact Bayes error is R* = {number(first['bayes_error_exact'])} and "
        f"the exact limit as n → ∞ is {number(limit)}. {error_bars(table)} {FAINT_LINES}"
    )
    if "finite_sample_bound" in table and table["finite_sample_bound"].notna().all():
        return f"(a) {caption}{_bounds(canvas, lines, x)}"
    return caption
