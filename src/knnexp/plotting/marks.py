"""How each kind of number is drawn: measured, exact, a limit, a bound. All figures use these."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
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
EXACT = "Lines: exact"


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
    axes.plot([], [], color=GREY, label=EXACT)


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
    alone: dict[str, Any] = {
        "marker": "_",
        "markersize": marker_size(4),
        "markeredgewidth": line_width(),
    }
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


def _shade(series: int | None, shared: Any) -> Any:
    return shared if series is None else color(series)


def limit(
    axes: Axes,
    y: ArrayLike,
    label: str | None,
    x: ArrayLike | None = None,
    series: int | None = None,
) -> None:
    """What a value tends to: dots. Without x, a level across the panel."""
    dots = {"linestyle": (0, (0.1, 2)), "dash_capstyle": "round", "linewidth": line_width(1.15)}
    _reference(axes, y, x, label=label, color=_shade(series, ink()), zorder=2.5, **dots)


def _hatched(shade: Any) -> dict[str, Any]:
    hatching = withTickedStroke(spacing=marker_size(1.3), angle=55, length=0.65)
    return {"color": shade, "linewidth": line_width(0.6), "path_effects": [hatching]}


def bound(
    axes: Axes,
    y: ArrayLike,
    label: str | None,
    x: ArrayLike | None = None,
    series: int | None = None,
) -> None:
    """An upper bound: a thin line, hatched on the side that is ruled out."""
    if series is None:
        _reference(axes, y, x, label=label, **_hatched(GREY))
    else:
        _reference(axes, y, x, label=label, **_hatched(color(series)))
        if x is not None:  # The series' marker on it tells the bounds apart in grey.
            at = np.size(x) // 3
            axes.plot(np.ravel(x)[at], np.ravel(y)[at], **_point(series))


def floor(
    axes: Axes,
    y: ArrayLike,
    label: str | None,
    x: ArrayLike | None = None,
    series: int | None = None,
) -> None:
    """The least that any rule can reach, such as the Bayes error: a black line."""
    _reference(
        axes, y, x, label=label, color=_shade(series, ink()), linewidth=line_width(0.9), zorder=1.9
    )


def landmark(
    axes: Axes,
    y: ArrayLike,
    label: str | None,
    x: ArrayLike | None = None,
    series: int | None = None,
) -> None:
    """A value to compare with, such as the error of guessing: grey dashes."""
    look = {"color": _shade(series, GREY), "linestyle": (0, (6, 4)), "linewidth": line_width(0.7)}
    _reference(axes, y, x, label=label, zorder=1.8, **look)


def level_key(axes: Axes, kind: str, label: str) -> None:
    """A level in the legend, in no series' colour."""
    if kind == "bound":
        axes.plot([], [], label=label, **_hatched(GREY))
    else:
        mark = {"limit": limit, "floor": floor, "landmark": landmark}[kind]
        mark(axes, [np.nan] * 2, label, [np.nan] * 2)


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
