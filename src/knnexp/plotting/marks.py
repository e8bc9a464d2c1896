"""How each kind of number is drawn: measured, exact, a limit, a bound. All figures use these."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.patheffects import withTickedStroke
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

GREY = "#6e6e6e"
MARKERS = ("o", "s", "^", "D", "v", "P")
# No series is dotted, because a dotted line means a limit.
DASHES = (
    "-",
    (0, (5, 1.5)),
    (0, (6, 1.3, 1.3, 1.3)),
    (0, (2.5, 1.3)),
    (0, (9, 2)),
    (0, (4, 1, 1, 1, 1, 1)),
)
MOST_SERIES = len(MARKERS)
# The error of guessing, where two labels are equally likely.
GUESSING = 0.5


def ink() -> Any:
    return mpl.rcParams["text.color"]


def paper() -> Any:
    return mpl.rcParams["axes.facecolor"]


def color(series: int) -> Any:
    colors = mpl.rcParams["axes.prop_cycle"].by_key().get("color", [ink()])
    return colors[series % len(colors)]


@contextmanager
def palette(count: int, is_ordered: bool) -> Iterator[None]:
    """If the series are numbers and outnumber the colours, shade them from dark to light."""
    shades = mpl.colormaps["viridis"](np.linspace(0, 0.85, count))
    run: Any = {"axes.prop_cycle": mpl.cycler(color=list(map(to_hex, shades)))}  # type: ignore[attr-defined]
    with mpl.rc_context(run if is_ordered and count > MOST_SERIES else {}):
        yield


def _shape(series: int) -> int:
    """Which marker and dash a series has. A colour that is used again gets other ones."""
    return (series + series // MOST_SERIES) % MOST_SERIES


def line_width(scale: float = 1) -> float:
    return scale * mpl.rcParams["lines.linewidth"]


def marker_size(scale: float = 1) -> float:
    return scale * mpl.rcParams["lines.markersize"]


def _stroke(series: int) -> dict[str, Any]:
    return {"color": color(series), "linestyle": DASHES[_shape(series)]}


def _point(series: int) -> dict[str, Any]:
    marker = MARKERS[_shape(series)]
    return {
        "marker": marker,
        "markersize": marker_size(0.85 if marker in "sD" else 1),
        "markeredgecolor": color(series),
        "markerfacecolor": paper() if series % 2 else color(series),
        "markeredgewidth": line_width(0.85),
    }


def _guide(series: int) -> dict[str, Any]:
    return {"color": (color(series), 0.45), "linewidth": line_width(0.6), "linestyle": "-"}


def exact_key(axes: Axes) -> None:
    """Tell the legend that the lines are theory."""
    axes.plot([], [], color=GREY, label="Lines: exact")


def series_key(axes: Axes, series: int, label: str, joints: Collection[str]) -> None:
    """A series in the legend, as it is drawn: its marker, if it has points, and its line."""
    is_stroked = any(joint in joints for joint in ("exact", "level", "theory"))
    look = _stroke(series) if is_stroked else _guide(series) if "faint" in joints else {"ls": ""}
    if any(joint in joints for joint in ("exact", "faint", "none")):
        look |= _point(series)
    # matplotlib would hide a label that starts with an underscore.
    axes.plot([], [], label=label.replace("_", "\N{ZERO WIDTH SPACE}_", label[0] == "_"), **look)


def has_exact(rows: pd.DataFrame, quantity: str) -> bool:
    exact = rows.get(f"{quantity}_exact")
    return exact is not None and len(exact) > 0 and bool(exact.notna().all())


def _bars(axes: Axes, at: np.ndarray, low: pd.Series, high: pd.Series, series: int) -> Artist:
    """Error bars. On a log axis, a bar that reaches 0 leaves the panel and does not stretch it."""
    before = axes.dataLim.frozen()
    bars = axes.vlines(at, low, high, color=color(series), linewidth=line_width(0.8), zorder=3)
    if axes.get_yscale() == "log" and (low <= 0).any():
        axes.dataLim.set(before)
        ends = np.column_stack([np.tile(at, 2), pd.concat([low, high])])
        axes.update_datalim(ends[ends[:, 1] > 0])
    return bars


def measured(
    axes: Axes,
    rows: pd.DataFrame,
    x: str,
    quantity: str,
    series: int = 0,
    label: str | None = None,
    *,
    line: bool = True,
    size: float = 1,
    nudge: float = 0,
) -> None:
    """A quantity of a table against the column x: points with their 95% intervals.

    Where every row has an exact value, that is the line. Otherwise a faint line joins the points.
    With `line=False` there is neither, for a caller that draws the theory itself.
    `nudge` moves the points to the right, by so many widths of a marker.
    """
    if rows.empty:
        return
    rows = rows.sort_values(x)
    at, values = rows[x].to_numpy(float), rows[quantity].to_numpy(float)
    look: dict[str, Any] = {"linestyle": "none"}
    drawn: list[Artist] = []
    if line and has_exact(rows, quantity):
        look = _stroke(series)
        theory(axes, at, rows[f"{quantity}_exact"], series)
    elif line:
        look = _guide(series)
        drawn += axes.plot(at, values, **look)
    drawn.append(_bars(axes, at, rows[f"{quantity}_low"], rows[f"{quantity}_high"], series))
    point = _point(series)
    point["markersize"] *= size
    if label:
        axes.plot([], [], label=label, **look, **point)
    if len(at) > 25:  # Or the markers would hide the line.
        point["markersize"] *= 0.6
    drawn += axes.plot(at, values, linestyle="none", zorder=4, clip_on=False, **point)
    for artist in drawn if nudge else ():
        inches = ScaledTranslation(marker_size(nudge) / 72, 0, axes.figure.dpi_scale_trans)
        artist.set_transform(axes.transData + inches)


def theory(
    axes: Axes, x: ArrayLike, y: ArrayLike, series: int = 0, label: str | None = None
) -> None:
    """Exact values: a line, or a dash where there is just one."""
    alone: dict[str, Any] = {"marker": "_", "ms": marker_size(4), "mew": line_width()}
    axes.plot(x, y, label=label, **_stroke(series), **(alone if np.size(x) == 1 else {}))


def guide(axes: Axes, x: ArrayLike, y: ArrayLike, series: int = 0) -> None:
    """The faint line of `measured`, for a series whose points run out of the panel."""
    axes.plot(x, y, **_guide(series))


def across(axes: Axes, y: float, low: float, high: float, series: int = 0) -> None:
    """A measured value that does not depend on x: a level, with its interval as a band."""
    if low < high:
        axes.axhspan(low, high, color=color(series), alpha=0.15, linewidth=0)
    _reference(axes, y, None, **_stroke(series))


def zero(axes: Axes) -> None:
    """The line at 0 in a plot of differences."""
    _reference(axes, 0, None, color=GREY, linewidth=line_width(0.7), zorder=1.8)


def _reference(axes: Axes, y: ArrayLike, x: ArrayLike | None, **look: Any) -> None:
    if np.size(y) == 0:
        return
    if x is None or np.size(x) == 1:
        level = float(np.ravel(y)[0])
        axes.axhline(level, **look)
        axes.update_datalim([(1, level)], updatex=False)
        axes.autoscale_view()
    else:
        axes.plot(x, y, **look)


def _level_look(kind: str, series: int | None) -> dict[str, Any]:
    """A level that belongs to a series has the colour of that series."""
    hatching = withTickedStroke(spacing=marker_size(1.3), angle=55, length=0.65)
    looks: dict[str, dict[str, Any]] = {
        "limit": {"ls": (0, (0.1, 2)), "dash_capstyle": "round", "lw": line_width(1.15)},
        "bound": {"path_effects": [hatching], "lw": line_width(0.6)},
        "floor": {"ls": DASHES[_shape(series or 0)], "lw": line_width(0.8)},
        "landmark": {"ls": (0, (6, 4)), "lw": line_width(0.7)},
    }
    shared = ink() if kind in ("limit", "floor") else GREY
    shade = shared if series is None else color(series)
    return looks[kind] | {"color": shade, "zorder": 2.5 if kind == "limit" else 1.9}


def level(
    kind: str,
    axes: Axes,
    y: ArrayLike,
    label: str | None,
    x: ArrayLike | None = None,
    series: int | None = None,
) -> None:
    """A line to compare the points with. Without x, it runs across the panel."""
    _reference(axes, y, x, label=label, **_level_look(kind, series))
    if kind == "bound" and series is not None and x is not None:
        at = np.size(x) // 3  # The series' marker tells the bounds apart in grey print.
        axes.plot(np.ravel(x)[at], np.ravel(y)[at], **_point(series))


limit = partial(level, "limit")  # What a value tends to: dots.
bound = partial(level, "bound")  # An upper bound, hatched on the side that is ruled out.
floor = partial(level, "floor")  # The least that any rule can reach, such as the Bayes error.
landmark = partial(level, "landmark")  # A value to compare with, such as guessing: grey dashes.


def level_key(axes: Axes, kind: str, label: str, series: int | None = None) -> None:
    """A level in the legend."""
    axes.plot([], [], label=label, **_level_look(kind, series))


def ring(axes: Axes, x: ArrayLike, y: ArrayLike, label: str | None = None) -> None:
    """Single out points."""
    look: dict[str, Any] = {"markersize": marker_size(2.4), "markeredgewidth": line_width(0.8)}
    axes.plot(
        x, y, "o", color=ink(), fillstyle="none", label=label, zorder=5, clip_on=False, **look
    )


def dots(
    axes: Axes, points: np.ndarray, series: int = 0, label: str | None = None, size: float = 1
) -> None:
    """A sample of shape (n, 2)."""
    look = _point(series)
    look["markersize"] *= size
    look["markeredgewidth"] *= min(1, size)
    axes.plot(*points.T, linestyle="none", label=label, zorder=3, **look)


def classes(axes: Axes, points: np.ndarray, positive: np.ndarray, size: float = 1) -> None:
    """A sample with two labels."""
    dots(axes, points[positive], 0, "Label +1", size)
    dots(axes, points[~positive], 1, "Label −1", size)


def query(
    axes: Axes, at: tuple[float, float], label: str | None = "Query", size: float = 1
) -> None:
    look: dict[str, Any] = {"markersize": marker_size(2.2 * size), "markeredgewidth": 0}
    axes.plot(*at, "*", color=ink(), label=label, zorder=5, clip_on=False, **look)


def note(
    axes: Axes,
    text: str,
    at: tuple[float, float],
    offset: tuple[float, float] = (0, 0),
    **look: Any,
) -> None:
    """Text beside a point of the data, `offset` ems from it and reading away from it."""
    size = mpl.rcParams["legend.fontsize"]
    right, up = (int(np.sign(step)) for step in offset)
    look = {"ha": ("center", "left", "right")[right], "va": ("center", "bottom", "top")[up]} | look
    em = mpl.rcParams["font.size"]
    shift = (offset[0] * em, offset[1] * em)
    axes.annotate(text, at, shift, textcoords="offset points", size=size, zorder=6, **look)


def histogram(row: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """From a row of a `pair_distance` table: the edges of its bins, and the density in each."""
    shares = row.filter(regex=r"^bin_\d+$").to_numpy(float)
    edges = row["bins_from"] + row["bin_width"] * np.arange(len(shares) + 1)
    return edges, shares / row["bin_width"]
