"""One figure on whether the curse hits a data set."""

import pandas as pd

from knnexp.figures import marks
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.scales import count_scale
from knnexp.figures.wording import AXIS_NAMES, count, number

WIDTH = 14.5
_X_NAMES = AXIS_NAMES | {"d": "Principal components d", "n": "Training rows n"}


def _errors(canvas: Canvas, table: pd.DataFrame, profile: pd.Series) -> list[str]:
    """The error along each axis that varies, through the largest n and d and the best K."""
    best = {"K": profile["best_K"], "n": profile["n"], "d": profile["d"]}
    y = "Error" if profile["classes"] else "Mean squared error"
    drawn, panels = [], []
    for x in best:
        held = {axis: value for axis, value in best.items() if axis != x}
        rows = table[(table[list(held)] == list(held.values())).all(axis=1)]
        if x != "K" and len(rows) < 2:
            continue
        title = ", ".join(f"{axis} = {count(value)}" for axis, value in held.items())
        axes = canvas.plot(title, x=_X_NAMES[x], y=y, width=WIDTH)
        count_scale(axes, rows[x])
        marks.measured(axes, rows, x, "error", label="K-NN")
        marks.landmark(axes, rows["guess_error"], "Guessing", rows[x])
        if x == "K":
            marks.ring(axes, best["K"], rows.loc[rows["K"] == best["K"], "error"], "Best K")
        drawn.append(x)
        panels.append(axes)
    top = max(axes.get_ylim()[1] for axes in panels)
    for axes in panels:
        axes.set_ylim(0, top)
    return drawn


def draw_spectrum(canvas: Canvas, spectrum: pd.DataFrame, marked: list[int], label: str) -> None:
    axes = canvas.plot("Spectrum", x="Principal components", y="Variance kept (%)", width=WIDTH)
    count_scale(axes, spectrum["component"] if len(spectrum) < 30 else [1, 2, len(spectrum)])
    kept = 100 * spectrum.set_index("component")["kept"]
    marks.theory(axes, kept.index, kept)
    marks.ring(axes, marked, kept[marked], label)
    axes.set_ylim(0, 105)


def _dimensions(canvas: Canvas, profile: pd.Series) -> None:
    names = {
        "levina_bickel": "Levina-Bickel",
        "twonn": "TwoNN",
        "components_95": "95% of variance",
        "columns": "Features",
    }
    values = profile[list(names)].dropna().astype(float)
    axes = canvas.plot("Dimension", x="Dimensions", y="", width=WIDTH)
    axes.barh(range(len(values)), values, height=0.3, color=marks.color(0))
    for row, (key, value) in enumerate(values.items()):
        words = f"{names[str(key)]}: {count(value) if value.is_integer() else number(value)}"
        marks.note(axes, words, (0, row + 0.15), (0.3, 0.15))
    axes.set(yticks=[], ylim=(-0.4, len(values) - 0.1))
    axes.grid(False)


def _distances(canvas: Canvas, histograms: pd.DataFrame, columns: int) -> None:
    axes = canvas.plot("Distances", x="Distance / mean distance", y="Frequency / peak", width=WIDTH)
    labels = {"data": "These rows", "uniform": f"Uniform, d = {count(columns)}"}
    for series, (source, bins) in enumerate(histograms.groupby("source")):
        middle = (bins["low"] + bins["high"]) / 2
        marks.theory(
            axes, middle, bins["density"] / bins["density"].max(), series, labels[str(source)]
        )
    axes.set_ylim(0, 1.05)


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    ((name, study),) = studies.items()
    profile = tables[f"{name}/profile"].astype(object).iloc[0]
    needed = [profile[f"components_{percent}"] for percent in (80, 90, 95, 99)]
    drawn = _errors(canvas, tables[name], profile)
    draw_spectrum(
        canvas,
        tables[f"{name}/spectrum"],
        needed,
        f"80, 90, 95, 99%: {', '.join(map(str, needed))}",
    )
    _dimensions(canvas, profile)
    _distances(canvas, tables[f"{name}/distances"], profile["columns"])

    scoring = (
        "on the test file" if profile["test_rows"] else f"by {study['folds']}-fold cross-validation"
    )
    return (
        f"K-NN on {count(profile['rows'])} rows of {count(profile['columns'])} features. First the "
        f"error against {', '.join(drawn)}, scored {scoring}, with bars of ±2 standard errors; the "
        f"best K, {profile['best_K']}, was chosen on training rows alone. Then the variance that "
        "the leading principal components keep, the number of features beside estimates of the "
        "intrinsic dimension, and the distances between rows beside those between uniform points."
    )
