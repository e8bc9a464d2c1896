"""With K large and K/n small, the error falls to the Bayes error."""

import numpy as np

from knnexp.basics.text import number, setting
from knnexp.lectures.figures.shared import closest, error_bars, fixed, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.study.quantities import LIMIT_LEVEL


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    table, limits = tables["large_k"], tables["large_k_limits"]
    rows = closest(table, n=np.inf, d=2)
    ramp, constant = (limits[limits["problem"] == name] for name in ("ramp", "constant"))
    bayes, simulated = ramp["bayes_error"].iloc[0], f"Simulated, {fixed(rows, 'n')}"
    large = rows.query("K >= 100 and 100 * K <= n")
    canvas.headline(
        "With K large and K/n small, K-NN reaches the Bayes error",
        len(large) and large["error_high"].iloc[-1] < 1.02 * bayes,
        "The error of K-NN against K, beside its limit and the Bayes error",
    )

    axes = panel(canvas, rows, "K", "error", "The error", log="x")
    marks.measured(axes, rows, "K", "error", 0, simulated, line=False)
    marks.limit(axes, ramp["limit_error"], LIMIT_LEVEL.label, ramp["K"], 0)
    marks.floor(axes, bayes, "Bayes error R*")

    axes = panel(canvas, rows, "K", "Test error − R*", "What is left above R*", log="xy")
    left = ramp["limit_error"] - bayes
    lowest = left.min() / 3
    marks.measured(axes, rows[rows["excess"] > lowest], "K", "excess", 0, line=False)
    marks.limit(axes, left, None, ramp["K"], 0)
    steady = constant["bayes_error"].iloc[0]
    falling = (constant["limit_error"] - steady).clip(lower=left.min() / 1000)
    marks.limit(axes, falling, None, constant["K"], 4)
    for name, ks, gaps in (
        ("Ramp", ramp["K"], left),
        (f"η = {setting(1 - steady)}", constant["K"], falling),
    ):
        at = np.abs(np.log(gaps.to_numpy() / (20 * left.min()))).argmin()
        marks.note(axes, name, (ks.iloc[at], gaps.iloc[at]), (0.3, 0.1))
    axes.set_ylim(lowest, 1)
    canvas.shared_legend = True
    return (
        f"(a) Error of K-NN on the ramp problem, η(x) = x₁, for {fixed(rows, 'd', 'n')}, and its "
        f"limit as n → ∞ out to K = {setting(ramp['K'].max())}. The exact Bayes error is "
        f"R* = {number(bayes)}. (b) The excess of that error over R*. On the ramp, where η passes "
        f"through 1/2, it shrinks like 1/K. Where η = {setting(1 - steady)} everywhere, it "
        f"shrinks exponentially. {error_bars(rows)}"
    )
