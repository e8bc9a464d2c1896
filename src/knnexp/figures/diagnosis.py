"""One figure on whether the curse hits a data set."""

import pandas as pd

from knnexp.basics.text import count, listed, number
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.records import PERCENTS
from knnexp.figures import marks
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.scales import count_scale

WIDTH = 14


def _slices(table: pd.DataFrame, profile: pd.Series) -> dict[str, pd.DataFrame]:
    """The rows along each axis, through the largest n and d and the best K."""
    best, d, n = profile["best_K"], profile["d"], profile["n"]
    same_d = table[table["d"] == d]
    # A large K does not fit the small n. Then take the largest that leaves a curve.
    fitting = same_d[(same_d["K"] <= best) & (same_d["n"] < n)]["K"]
    return {
        "K": same_d[same_d["n"] == n],
        "n": same_d[same_d["K"] == (fitting.max() if len(fitting) else best)],
        "d": table[(table["n"] == n) & (table["K"] == best)],
    }


def draw_errors(canvas: Canvas, table: pd.DataFrame, profile: pd.Series, along: str) -> list[str]:
    """A panel for K, and for n and d where they vary. Returns the axes of `along` that it drew."""
    slices = {x: rows for x, rows in _slices(table, profile).items() if x in along}
    slices = {x: rows for x, rows in slices.items() if x == "K" or len(rows) > 1}
    y = "Error" if profile["classes"] else "Mean squared error"
    lowest = min((rows["error_low"].min() for rows in slices.values()), default=0)
    # Far below guessing, only a log axis shows what K, n and d change.
    log = "y" if 0 < 16 * lowest < profile["guess_error"] else ""
    panels = []
    for x, rows in slices.items():
        title = ", ".join(f"{axis} = {count(rows[axis].iloc[0])}" for axis in "Knd" if axis != x)
        axes = canvas.plot(title, x=Dataset.own_axes()[x].label, y=y, log=log, width=WIDTH)
        count_scale(axes, rows[x])
        marks.measured(axes, rows, x, "error", label="K-NN")
        marks.landmark(axes, rows["guess_error"], "Guessing", rows[x])
        if x == "K":
            best = rows[rows["K"] == profile["best_K"]]
            marks.ring(axes, best["K"], best["error"], "Best K")
        panels.append(axes)
    top = max((axes.get_ylim()[1] for axes in panels), default=1)
    for axes in panels:
        axes.set_ylim(0.8 * lowest if log else 0, top)
    return list(slices)


def draw_spectrum(canvas: Canvas, spectrum: pd.DataFrame, profile: pd.Series) -> str:
    """Returns words for the caption."""
    axes = canvas.plot("Spectrum", x="Principal components", y="Variance kept (%)", width=WIDTH)
    count_scale(axes, spectrum["component"] if len(spectrum) < 30 else [1, 2, len(spectrum)])
    kept = 100 * spectrum.set_index("component")["kept"]
    needed = [profile[f"components_{percent}"] for percent in PERCENTS]
    shares = listed(map(str, PERCENTS))
    axes.plot(kept.index, kept, color=marks.color(0))
    marks.dots(axes, kept[needed].reset_index().to_numpy(), 2, f"{shares}% kept")
    axes.set_ylim(0, 105)
    return f"{shares}% of the variance need {listed(needed)} principal components"


def draw_dimensions(canvas: Canvas, profile: pd.Series) -> None:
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
        words = f"{names[str(key)]}: {count(value) if value.is_integer() else number(value, 2)}"
        marks.note(axes, words, (0, row + 0.125), (0.3, 0.1))
    axes.set(yticks=[], ylim=(-0.3, len(values) - 0.15))
    axes.grid(False)


def _distances(canvas: Canvas, histograms: pd.DataFrame, columns: int) -> None:
    axes = canvas.plot("Distances", x="Distance / mean distance", y="Frequency / peak", width=WIDTH)
    labels = {"data": "These rows", "uniform": f"Uniform, d = {count(columns)}"}
    for series, (source, bins) in enumerate(histograms.groupby("source")):
        middle, height = (bins["low"] + bins["high"]) / 2, bins["density"] / bins["density"].max()
        marks.theory(axes, middle, height, series, labels[str(source)])
    axes.set_ylim(0, 1.05)


def profile_of(tables: Tables, name: str) -> pd.Series:
    return tables[f"{name}/profile"].astype(object).iloc[0]


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    ((name, study),) = studies.items()
    profile = profile_of(tables, name)
    canvas.shared_legend = True
    drawn = draw_errors(canvas, tables[name], profile, "Knd")
    spectrum = draw_spectrum(canvas, tables[f"{name}/spectrum"], profile)
    draw_dimensions(canvas, profile)
    _distances(canvas, tables[f"{name}/distances"], profile["columns"])

    scoring = f"by {study['folds']}-fold cross-validation"
    if profile["test_rows"]:
        scoring = "on the test file"
    return (
        f"K-NN on {count(profile['rows'])} rows of {count(profile['columns'])} features. The error "
        f"against {listed(drawn)} is scored {scoring}"
        f", with 95% intervals; the best K, {profile['best_K']}, was chosen on "
        f"training rows alone. {spectrum}. The last two panels set the number of features beside "
        "estimates of the intrinsic dimension, and the distances between rows beside those between "
        "uniform points."
    )
