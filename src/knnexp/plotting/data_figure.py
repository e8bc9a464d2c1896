"""The figure that shows whether the curse of dimensionality hits a data set."""

import numpy as np
import pandas as pd

from knnexp.basics.text import counted, in_full, listed, number, percent, setting
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.records import PERCENTS
from knnexp.datasets.rivals import RIVALS, Rival
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.scales import value_scale
from knnexp.study.axes import axes_among
from knnexp.study.quantities import GUESSING_LEVEL

WIDTH = 14


def _slices(table: pd.DataFrame, best: int) -> dict[str, pd.DataFrame]:
    """One variant's rows along each axis, through the largest n and d and the best K."""
    same_n = table[table["n"] == table["n"].max()]
    same_d = table[table["d"] == same_n["d"].max()]

    def curve(rows: pd.DataFrame) -> pd.DataFrame:
        """The rows at the best K. If it has just one, the next smaller K that has several."""
        fitting = rows["K"][rows["K"].duplicated() & (rows["K"] <= best)]
        return rows[rows["K"] == (fitting.max() if len(fitting) else best)]

    return {"K": same_d[same_d.index.isin(same_n.index)], "n": curve(same_d), "d": curve(same_n)}


def _variants(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each, by its name in the legend."""
    if not (options := [axis for axis in axes_among(table) if axis not in Dataset.axes()]):
        return {"K-NN": table}
    groups = table.groupby(options, sort=False, dropna=False)
    return {
        ", ".join(f"{key} = {x}" for key, x in zip(options, at, strict=True)): rows
        for at, rows in groups
    }


def _errors(canvas: Canvas, table: pd.DataFrame, profile: pd.Series, along: str) -> list[str]:
    """A panel for K, and for n and d where they vary. Returns the axes of `along` that it drew."""
    curves = {name: _slices(rows, profile["best_K"]) for name, rows in _variants(table).items()}
    first = next(iter(curves.values()))
    drawn = [x for x in along if x == "K" or len(first[x]) > 1]
    slices = {x: pd.concat(own[x] for own in curves.values()) for x in drawn}
    y = "Error" if profile["classes"] else "Mean squared error"
    lowest = min((rows["error_low"].min() for rows in slices.values()), default=0)
    # Far below guessing, only a log axis shows what K, n and d change.
    log = "y" if 0 < 16 * lowest < profile["guess_error"] else ""
    panels = []
    for x, rows in slices.items():
        fixed = [axis for axis in "Knd" if axis != x and rows[axis].nunique() == 1]
        title = ", ".join(f"{axis} = {setting(rows[axis].iloc[0])}" for axis in fixed)
        axes = canvas.plot(title, x=Dataset.axes()[x].label, y=y, log=log, width=WIDTH)
        value_scale(axes, "x", rows[x], rows[x].max() >= 8 * rows[x].min())
        for series, (name, own) in enumerate(curves.items()):
            marks.measured(axes, own[x], x, "error", series, label=name)
        marks.landmark(axes, first[x]["guess_error"], GUESSING_LEVEL.label, first[x][x])
        if x == "K":
            best = first[x][first[x]["K"] == profile["best_K"]]
            marks.ring(axes, best["K"], best["error"], "Best K")
        panels.append(axes)
    top = max((axes.get_ylim()[1] for axes in panels), default=1)
    for axes in panels:
        axes.set_ylim(0.8 * lowest if log else 0, top)
    return drawn


def _spectrum(canvas: Canvas, spectrum: pd.DataFrame, profile: pd.Series) -> str:
    """Returns words for the caption."""
    axes = canvas.plot("Spectrum", x="Principal components", y="Variance kept (%)", width=WIDTH)
    value_scale(axes, "x", spectrum["component"], log=len(spectrum) >= 30)
    kept = 100 * spectrum.set_index("component")["kept"]
    needed = [profile[f"components_{percent}"] for percent in PERCENTS]
    shares = listed(map(str, PERCENTS))
    axes.plot(kept.index, kept, color=marks.color(0))
    marks.dots(axes, kept[needed].reset_index().to_numpy(), 2, f"{shares}% kept")
    axes.set_ylim(0, 105)
    return f"{shares}% of the variance need {listed(needed)} principal components"


def _dimensions(canvas: Canvas, profile: pd.Series) -> None:
    names = {
        "levina_bickel": "Levina-Bickel",
        "twonn": "TwoNN",
        "components_95": "95% of variance",
        "columns": "Features",
    }
    values = profile[list(names)].dropna().astype(float)
    axes = canvas.plot("Dimension", x="Dimensions", y="", width=WIDTH)
    axes.barh(range(len(values)), values, height=0.25, color=marks.color(0))
    for row, (key, value) in enumerate(values.items()):
        words = f"{names[str(key)]}: {setting(value) if value.is_integer() else number(value, 2)}"
        marks.note(axes, words, (0, row + 0.125), (0.3, 0.1))
    axes.set(yticks=[], ylim=(-0.3, len(values) - 0.15))
    axes.grid(False)


def _distances(canvas: Canvas, histograms: pd.DataFrame) -> None:
    axes = canvas.plot("Distances", x="Distance / mean distance", y="Frequency / peak", width=WIDTH)
    labels = {
        "data": "To any row",
        "nearest": "To the nearest",
        "shuffled": "To the nearest, columns shuffled",
    }
    for series, (source, label) in enumerate(labels.items()):
        bins = histograms[histograms["source"] == source]
        middle, height = (bins["low"] + bins["high"]) / 2, bins["density"] / bins["density"].max()
        marks.theory(axes, middle, height, series + 1, label)
    axes.set_ylim(0, 1.05)


def _rivals(canvas: Canvas, profile: pd.Series, rivals: list[Rival]) -> None:
    names = {rival.name: rival.label for rival in reversed(rivals)} | {"knn": "K-NN"}
    x = "Error" if profile["classes"] else "Mean squared error"
    axes = canvas.plot("Rivals", x=x, y="", width=WIDTH)
    for row, name in enumerate(names):
        value, low, high = (profile[f"{name}_error{end}"] for end in ("", "_low", "_high"))
        axes.hlines(row, low, high, color=marks.color(0), linewidth=marks.line_width(0.8))
        marks.dots(axes, np.array([[value, row]]))
        marks.note(axes, f"{names[name]}: {number(value, 2)}", (0, row + 0.12), (0.3, 0.1))
    axes.set(yticks=[], ylim=(-0.4, len(names) - 0.15))
    axes.set_xlim(left=0)
    axes.grid(False)


def _profile(tables: Tables, name: str) -> pd.Series:
    return tables[f"{name}/profile"].astype(object).iloc[0]


def _scores(canvas: Canvas, table: pd.DataFrame, profile: pd.Series) -> str:
    drawn = _errors(canvas, table, profile, "Knd")
    rows = {"none": "rows", "groups": "groups", "order": "stretches of the series"}
    held_out = (
        "the test file" if profile["test_rows"] else f"held-out {rows[profile['dependence']]}"
    )
    words = f" The error on {held_out} is shown against {listed(drawn)}"
    if rivals := [rival for rival in RIVALS if pd.notna(profile.get(f"{rival.name}_error"))]:
        _rivals(canvas, profile, rivals)
        words += f", and beside that of other models with {in_full(profile['rival_rows'])} rows"
    return f"{words}. Bars are 95% intervals."


def _faces(canvas: Canvas, tables: Tables, name: str) -> str:
    """Faces rebuilt from a few principal components, and three of the usual panels."""
    kept = tables[f"{name}/spectrum"].set_index("component")["kept"]
    rebuilt = tables[f"{name}/rebuilt"]
    *used, pixels = sorted(set(rebuilt["components"]))
    for components in (*used, pixels):
        images = rebuilt[rebuilt["components"] == components].groupby("image")
        faces = [rows.filter(regex=r"^x\d").to_numpy() for _, rows in images]
        title = f"{components} components" if components < pixels else f"{in_full(pixels)} pixels"
        axes = canvas.picture(title, width=10.5, letter=components == used[0])
        grid = np.block([faces[:2], faces[2:]])
        axes.imshow(grid, cmap="gray", vmin=0, vmax=1, interpolation="none")
    profile = _profile(tables, name)
    canvas.shared_legend = True
    spectrum = _spectrum(canvas, tables[f"{name}/spectrum"], profile)
    _dimensions(canvas, profile)
    drawn = _errors(canvas, tables[name], profile, "d")
    error = (
        " (d) The error of naming the person from d components, cross-validated, with 95% "
        "intervals."
    )
    return (
        f"(a) Four faces rebuilt from {listed(used)} principal components, which keep "
        f"{listed(percent(kept[k]) for k in used)} of the variance, and the originals. "
        f"(b) {spectrum}. (c) The number of pixels beside estimates of the intrinsic dimension."
        f"{error if drawn else ''} The faces are by courtesy of AT&T Laboratories Cambridge."
    )


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    (name,) = studies
    if f"{name}/rebuilt" in tables:
        return _faces(canvas, tables, name)
    profile, table = _profile(tables, name), tables[name]
    canvas.shared_legend = True
    scores = _scores(canvas, table, profile) if len(table) else ""
    spectrum = _spectrum(canvas, tables[f"{name}/spectrum"], profile)
    _dimensions(canvas, profile)
    _distances(canvas, tables[f"{name}/distances"])
    return (
        f"{'K-NN on' if scores else 'The geometry of'} {in_full(profile['rows'])} rows of "
        f"{counted(profile['columns'], 'feature')}.{scores} {spectrum}. The last two panels show "
        "estimates of the intrinsic dimension, and Euclidean distances between rows."
    )
