"""The EPE of nearest neighbours over that of least squares."""

import numpy as np
import pandas as pd

from knnexp.basics.text import listed, number, setting
from knnexp.lectures.figures.shared import closest, error_bars, fixed, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.phrases import FAINT_LINES
from knnexp.study.quantities import NOISE_LEVEL

# For each target: the study of K-NN, and that of least squares.
PAIRS = {
    "linear": ("epe_vs_linear", "least_squares_linear"),
    "cubic": ("epe_noisy_cubic", "least_squares_cubic"),
}


def _ratio(knn: pd.DataFrame, line: pd.DataFrame) -> pd.DataFrame:
    """The ratio of the EPEs in the cells of both studies. Its interval assumes independence."""
    both = knn.merge(line, on=["d", "n"], suffixes=("", "_line"))
    ratio = both["epe"] / both["epe_line"]

    def reach(own_end: str, other_end: str) -> pd.Series:
        own, other = both[own_end] / both["epe"], both[f"{other_end}_line"] / both["epe_line"]
        return np.exp(np.hypot(np.log(own), np.log(other)))

    low, high = ratio / reach("epe_low", "epe_high"), ratio * reach("epe_high", "epe_low")
    return both[["d", "n"]].assign(ratio=ratio, ratio_low=low, ratio_high=high)


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    shown: dict[int, tuple[str, pd.DataFrame]] = {}
    ratios = {}
    for series, (target, (knn_study, line_study)) in enumerate(PAIRS.items()):
        knn = closest(tables[knn_study], K=1, n=500)
        line = closest(tables[line_study], n=knn["n"].iloc[0])
        name = f"{setting(knn['K'].iloc[0])}-NN, {target}"
        shown |= {series: (name, knn), series + 2: (f"Least squares, {target}", line)}
        if len(ratio := _ratio(knn, line)):
            ratios[series, name] = ratio
    everything = pd.concat(rows for _, rows in shown.values())
    errors = panel(canvas, everything, "d", "EPE at the origin", "The two methods")
    for series, (name, rows) in shown.items():
        marks.measured(errors, rows, "d", "epe", series, name)
    noise2 = everything["noise2"].iloc[0]
    marks.floor(errors, noise2, NOISE_LEVEL.label)
    sizes = " or ".join(dict.fromkeys(fixed(rows, "n") for _, rows in shown.values()))
    caption = (
        f"The expected prediction error (EPE) at the origin, from {sizes} uniform points of "
        f"[−1, 1]ᵈ with noise of variance {setting(noise2)}. The linear target is x₁ and the cubic "
        "one ½(x₁ + 1)³, on which least squares is biased. The lines for nearest neighbours are "
        "exact."
    )
    if ratios:
        axes = panel(canvas, everything, "d", "Ratio of the EPEs", "Neighbours over least squares")
        for (series, _), ratio in ratios.items():
            marks.measured(axes, ratio, "d", "ratio", series)
        marks.landmark(axes, 1, "Equally good")
        starts = (
            f"{number(r['ratio'].iloc[0])} ({name}, {fixed(r, 'd')})"
            for (_, name), r in ratios.items()
        )
        caption = (
            f"(a) {caption} (b) The ratio starts at {listed(starts)}. A single neighbour passes on "
            "its own noise in full, so its EPE is at least twice the noise's variance."
        )
    canvas.headline(
        "A rigid model that is nearly right beats the neighbours",
        len(ratios) == len(PAIRS) and all((r["ratio_low"] > 1).all() for r in ratios.values()),
        "Nearest neighbours against least squares",
    )
    canvas.shared_legend = True
    return f"{caption} {error_bars(everything)} {FAINT_LINES}"
