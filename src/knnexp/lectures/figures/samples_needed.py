"""The n that keeps the EPE under a threshold, against d."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from knnexp.basics.text import listed, number, setting
from knnexp.lectures.figures.shared import LABELS, closest, error_bars, groups, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.targets import BUMP_DECAY

# Panel (a) shows d up to SMALL_D and n up to SMALL_N. Panel (b) shows d up to NEAR_D.
SMALL_D, SMALL_N, NEAR_D = 8, 1e5, 10


def _crossing(n: np.ndarray, epe: np.ndarray, threshold: float) -> float:
    """Where the curve last comes down through the threshold, or NaN if the grid cannot tell."""
    above = np.flatnonzero(epe > threshold)
    # An EPE that is almost 1 no longer says how far the neighbour is.
    if not len(above) or above[-1] == len(n) - 1 or epe[above[-1]] > 0.999:
        return np.nan
    pair = [above[-1] + 1, above[-1]]
    # The error is 1 - exp(-8 r²), and r falls like a power of n. This scale makes a line of it.
    level, *ends = np.log(-np.log1p(-np.sqrt(np.clip([threshold, *epe[pair]], 1e-300, 1 - 1e-15))))
    return float(np.exp(np.interp(level, ends, np.log(n[pair]))))


def _crossings(table: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """For each d: the simulated n, and the n at the two ends of the intervals."""
    found = []
    for d, rows in table.groupby("d"):
        n, *curves = rows[["n", "epe", "epe_low", "epe_high"]].to_numpy(float).T
        found.append((d, *(_crossing(n, epe, threshold) for epe in curves)))
    return pd.DataFrame(found, columns=["d", "n", "low", "high"]).dropna(subset="n")


def _read_off(axes: Axes, found: pd.DataFrame, label: str | None) -> None:
    if len(found):
        axes.vlines(found["d"], found["low"], found["high"], color=marks.ink())
        edge = {"color": marks.ink(), "mew": marks.line_width(0.75)}
        axes.plot(
            found["d"], found["n"], "o", mfc=marks.paper(), label=label, clip_on=False, **edge
        )


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    table, sizes = closest(tables["samples_needed"], K=1), tables["sample_sizes"]
    threshold, k = sizes["threshold"].iloc[0], table["K"].iloc[0]
    growth = np.diff(np.log(sizes["n_exact"])) / np.diff(sizes["d"])
    canvas.headline(
        "The sample that 1-NN needs grows faster than exponentially with d",
        k == 1 and (np.diff(growth[sizes["d"][1:] > NEAR_D]) > 0).all(),
        "The prediction error against n, and the sample that 1-NN needs",
    )
    goal = f"EPE ≤ {setting(threshold)}"

    axes = panel(
        canvas, table, "n", "EPE at the origin", f"EPE of {setting(k)}-NN", log="x", width=15.5
    )
    small = table[(table["d"] <= SMALL_D) & (table["n"] <= SMALL_N)]
    for series, (d, rows) in enumerate(groups(small if len(small) else table, "d", 5)):
        marks.measured(axes, rows, "n", "epe", series, f"d = {setting(d)}", size=0.7)
    marks.landmark(axes, threshold, "Goal")

    near = sizes[sizes["d"] <= NEAR_D]
    axes = panel(canvas, near, "d", "Points needed", f"n for {goal}", log="y", width=14)
    axes.plot(near["d"], near["n_exact"], color=marks.ink(), label="Exact")
    found = _crossings(table, threshold)
    found = found[(found["d"] <= sizes["d"].max()) & (k == 1)]
    _read_off(axes, found[found["d"] <= NEAR_D], "Simulated")

    axes = canvas.plot("Further out", x=LABELS["d"], y="Points needed", log="y", width=14)
    axes.plot(sizes["d"], sizes["n_exact"], color=marks.ink())
    _read_off(axes, found[found["d"] > NEAR_D], None)
    atoms = tables["sampling_density"]["atoms"].iloc[0]
    marks.landmark(axes, atoms, "Atoms in the universe")

    read_off = " Circles are where the simulated curves cross that level." if len(found) else ""
    if len(found) and (last := found.iloc[-1])["d"] > NEAR_D:
        read_off += f" At d = {setting(last['d'])} the crossing is at n = {number(last['n'], 2)}."
    examples = [near.iloc[-1], sizes.iloc[-1]]
    needed = listed(f"{number(row['n_exact'], 2)} at d = {setting(row['d'])}" for row in examples)
    return (
        f"(a) The expected prediction error (EPE) of {setting(k)}-NN at the origin, for "
        f"f(x) = exp(−{BUMP_DECAY:g}‖x‖²) without noise. {error_bars(table)} Lines are exact. (b) "
        f"The n from which 1-NN has {goal}, and (c) the same further out. The exact n is "
        f"{needed}.{read_off}"
    )
