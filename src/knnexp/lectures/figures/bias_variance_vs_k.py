"""Noise², variance and bias² against K, stacked, for several d."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from knnexp.basics.text import listed, setting
from knnexp.lectures.figures.shared import LABELS, closest, error_bars, fixed, groups, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.study.quantities import NOISE_LEVEL
from knnexp.targets import BUMP_DECAY

MOST_PANELS = 4


def _stack(axes: Axes, rows: pd.DataFrame) -> None:
    ks = rows["K"].to_numpy(float)
    parts = rows[["noise2", "variance_exact", "bias2_exact"]].to_numpy().T
    if len(ks) == 1:  # A bar, where there is no curve to fill under.
        ks, parts = ks * np.array([0.8, 1.25]), parts.repeat(2, axis=1)
    colors = [(marks.GREY, 0.15), (marks.color(2), 0.8), (marks.color(1), 0.65)]
    labels = [NOISE_LEVEL.label, LABELS["variance"], LABELS["bias2"]]
    axes.stackplot(ks, parts, labels=labels, colors=colors, linewidth=0)


def _headline(canvas: Canvas, table: pd.DataFrame) -> None:
    by_d = table.groupby("d")[["variance_exact", "bias2_exact"]]
    gain, price = (by_d.last() - by_d.first()).to_numpy().T * [[-1], [1]]
    rises = len(price) > 1 and (np.diff(price) > 0).all()
    # A thousandth of the largest EPE is the least that the stacks can show.
    canvas.headline(
        "A larger K trades variance for bias" + (", at a price that rises with d" if rises else ""),
        min(gain.min(), price.max()) > 1e-3 * table["epe_exact"].max() and price.min() > 0,
        "The parts of the prediction error, against K",
    )


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    table = closest(tables["bias_variance_vs_k"], n=1000)
    table = table[table["d"].isin(sorted(set(table["d"]))[:MOST_PANELS])]
    _headline(canvas, table)
    best_ks = []
    for d, rows in groups(table, "d", MOST_PANELS):
        axes = panel(canvas, rows, "K", "parts", fixed(rows, "d"), width=11, letter=False)
        _stack(axes, rows)
        marks.measured(axes, rows, "K", "epe", 0, LABELS["epe"], size=0.85)
        k, least = rows[["K", "epe_exact"]].iloc[rows["epe_exact"].argmin()]
        marks.ring(axes, k, least, "Best K")
        marks.note(axes, setting(k), (k, least), (0, 0.8))
        axes.set_ylim(0, 1.15 * max(rows["epe_exact"].max(), rows["epe"].max()))
        best_ks.append(f"{setting(k)} at d = {setting(d)}")
    canvas.compare_panels()
    return (
        "The expected prediction error (EPE) of K-NN at the origin, stacked from its exact parts. "
        f"The target is f(x) = exp(−{BUMP_DECAY:g}‖x‖²) with noise of standard deviation "
        f"{setting(studies['bias_variance_vs_k']['noise'])}, on {fixed(table, 'n')} uniform points "
        f"of [−1, 1]ᵈ. Of the K tried, the one with the least exact EPE is {listed(best_ks)}. "
        f"{error_bars(table)}"
    )
