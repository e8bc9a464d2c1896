"""The limit of 1-NN lies between the Bayes error and twice that."""

import pandas as pd

from knnexp.basics.text import number, setting
from knnexp.lectures.figures.shared import LABELS, closest, error_bars, fixed, groups, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables


def _against_n(canvas: Canvas, rows: pd.DataFrame) -> str:
    first, rule = rows.iloc[0], f"{setting(rows['K'].iloc[0])}-NN"
    axes = panel(canvas, rows, "n", "error", f"The error of {rule}", log="x")
    marks.measured(axes, rows, "n", "error", 0, "Simulated")
    marks.limit(axes, first["limit_error_exact"], "Limit, n → ∞")
    marks.bound(axes, 2 * first["bayes_error_exact"], "Its bound, 2R*")
    marks.floor(axes, first["bayes_error_exact"], "Bayes error R*")
    axes.set_ylim(bottom=0)
    return (
        f"(a) Error of {rule} on the waves problem, for {fixed(rows, 'd')}. Its exact limit is "
        f"{number(first['limit_error_exact'])}, between the exact Bayes error "
        f"R* = {number(first['bayes_error_exact'])} and 2R*. The bound holds for the limit, not at "
        f"every n. {error_bars(rows)}"
    )


def _limits(canvas: Canvas, table: pd.DataFrame) -> str:
    axes = canvas.plot("The limit, at any noise", x="Bayes error R*", y=LABELS["limit_error"])
    for series, (k, rows) in enumerate(groups(table, "K", near=(1, 3, 15))):
        marks.theory(axes, rows["bayes_error"], rows["limit_error"], series, f"K = {setting(k)}")
    top = table["bayes_error"].max()
    marks.bound(axes, [0, top], "2R*", x=[0, top / 2])
    marks.floor(axes, [0, top], "R*", x=[0, top])
    axes.set(xlim=(0, top), ylim=(0, 1.04 * top))
    return (
        "(b) The exact limit where the noise is the same at every x. For K = 1 it is 2R*(1 − R*), "
        "the bound of Cover and Hart, and a larger K brings it down towards R*."
    )


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    rows = closest(tables["twice_bayes"], K=1, d=2)
    last = rows.iloc[-1]
    canvas.headline(
        "With endless data, 1-NN errs at most twice as often as the best rule",
        last["K"] == 1 and last["error_high"] < 2 * last["bayes_error_exact"],
        "The error of K-NN against n, and its limit",
    )
    return f"{_against_n(canvas, rows)} {_limits(canvas, tables['vote_limits'])}"
