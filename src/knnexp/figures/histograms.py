"""The histograms of a `pair_distance` table."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from knnexp.figures import marks


def histogram(row: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The edges of a row's bins, and the density in each."""
    shares = row.filter(regex=r"^bin_\d+$").to_numpy(float)
    edges = row["bins_from"] + row["bin_width"] * np.arange(len(shares) + 1)
    return edges, shares / row["bin_width"]


def draw_relative(axes: Axes, row: pd.Series, series: int, label: str) -> None:
    """The histogram of distance over mean distance, scaled to a peak of 1."""
    edges, density = histogram(row)
    mean = row.dropna().get("distance_exact", row["distance"])
    heights, edges = density / density.max(), edges / mean
    axes.stairs(heights, edges, fill=True, color=marks.color(series), alpha=0.12, linewidth=0)
    look = {"color": marks.color(series), "linestyle": marks.DASHES[series]}
    axes.stairs(heights, edges, label=label, linewidth=marks.line_width(), **look)
