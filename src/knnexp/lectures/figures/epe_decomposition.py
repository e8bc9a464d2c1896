"""EPE, variance and bias² on the bump, against d."""

import pandas as pd

from knnexp.basics.text import setting
from knnexp.lectures.figures.shared import (
    AT_THE_ORIGIN,
    AXIS_NAMES,
    closest,
    draw_parts,
    error_bars,
    exact_parts,
    groups,
    parts_headline,
)
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.targets import BUMP_DECAY


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    table = closest(tables["epe_decomposition"], K=1)
    rule = f"{setting(table['K'].iloc[0])}-NN"
    shown = groups(table, "n", 3)
    for n, rows in shown:
        axes = canvas.plot(f"n = {setting(n)}", x=AXIS_NAMES["d"], y=AT_THE_ORIGIN, width=14.5)
        draw_parts(axes, rows)
    canvas.compare_panels()
    parts_headline(canvas, pd.concat(rows for _, rows in shown), "bump", rule)
    return (
        f"The expected prediction error (EPE) of {rule} at the origin is variance + bias². The "
        f"target is f(x) = exp(−{BUMP_DECAY:g}‖x‖²), without noise, on n uniform points of "
        "[−1, 1]ᵈ. Once the neighbours are far away, every estimate is near 0 where the truth is "
        f"1. {exact_parts(shown[0][1])} {error_bars(table)} Lines are exact."
    )
