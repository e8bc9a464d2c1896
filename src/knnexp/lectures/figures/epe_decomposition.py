"""EPE, variance and bias² on the bump, against d."""

import pandas as pd

from knnexp.basics.text import setting
from knnexp.lectures.figures.shared import closest, describe_parts, draw_parts, groups
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.targets import BUMP_DECAY


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    table = closest(tables["epe_decomposition"], K=1)
    rule = f"{setting(table['K'].iloc[0])}-NN"
    shown = [rows for _, rows in groups(table, "n", 3)]
    for rows in shown:
        draw_parts(canvas, rows, width=14.5)
    canvas.compare_panels()
    return (
        f"The expected prediction error (EPE) of {rule} at the origin is variance + bias². The "
        f"target is f(x) = exp(−{BUMP_DECAY:g}‖x‖²), without noise, on n uniform points of "
        "[−1, 1]ᵈ. Once the neighbours are far away, every estimate is near 0 where the truth is "
        f"1. {describe_parts(canvas, pd.concat(shown), 'bump')}"
    )
