"""EPE, variance and bias² on a target that depends on one coordinate."""

import numpy as np

from knnexp.basics.text import setting
from knnexp.lectures.figures.shared import closest, describe_parts, draw_parts, fixed
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.targets import cubic


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    rows = closest(tables["epe_cubic"], K=1, n=1000)
    rule = f"{setting(rows['K'].iloc[0])}-NN"
    axes = canvas.plot("f(x) = ½(x₁ + 1)³", x="x₁", y="f(x)", width=16)
    curve = np.linspace(-1, 1, 101)[:, None]
    axes.plot(curve, cubic(curve), color=marks.GREY)
    marks.query(axes, (0, cubic(np.zeros((1, 1)))[0]), "Truth f(0)")
    draw_parts(canvas, rows, width=26)
    canvas.shared_legend = True
    return (
        "(a) A target that depends on x₁ alone, and has no peak at the origin. (b) The expected "
        f"prediction error (EPE) of {rule} there, from {fixed(rows, 'n')} uniform points of "
        "[−1, 1]ᵈ without noise. A far neighbour is as likely to lie above the truth as below it, "
        f"so its errors partly cancel in the mean. {describe_parts(canvas, rows, 'cubic')}"
    )
