"""More points than there are atoms, and still the neighbour is far."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from knnexp.basics.text import number, raised, setting
from knnexp.lectures.figures.shared import closest, error_bars, fixed, groups, misses_limit, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.phrases import FAINT_LINES
from knnexp.study.quantities import GUESSING_LEVEL, LIMIT_LEVEL
from knnexp.uncertainty.differences import Span

EXAMPLE_D = 100
# The distances of panel (b) end here, or those in a plane would squash all others.
NEAREST = 1e-3


def _mark(axes: Axes, sizes: dict[str, float]) -> None:
    """The first name stands left of its line and the second right of it, at the panel's top."""
    for side, (name, n) in zip((-1, 1), sizes.items(), strict=False):
        axes.axvline(n, color=marks.GREY, linewidth=marks.line_width(0.5), zorder=1.7)
        marks.note(axes, name, (n, 1), (0.2 * side, -0.2), xycoords=("data", "axes fraction"))


def _lines(axes: Axes, table: pd.DataFrame, quantity: str, lowest: float = -np.inf) -> None:
    for series, (d, rows) in enumerate(groups(table, "d")):
        shown = rows[rows[quantity] > lowest]
        marks.measured(axes, shown, "n", quantity, series, f"d = {setting(d)}", size=0.8)
        if len(shown) < len(rows):
            marks.guide(axes, rows["n"], rows[quantity], series)


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    table, density = closest(tables["endless_data"], K=1), tables["sampling_density"]
    example = closest(density, d=EXAMPLE_D).iloc[0]
    atoms, power = example["atoms"], f"{setting(example['density'])}{raised(str(EXAMPLE_D))}"
    sizes = {power: example["points"], "Atoms": atoms}
    sizes = {name: n for name, n in sizes.items() if table["n"].min() <= n <= table["n"].max()}
    quoted = closest(table, d=np.inf, n=atoms)
    row, rule = quoted.iloc[0], f"{setting(table['K'].iloc[0])}-NN"
    limit = row["limit_error_exact"]
    canvas.headline(
        "In high dimensions, even a point for each atom in the universe is too few",
        row["n"] >= atoms and misses_limit(quoted),
        f"The error of {rule} and the distance to its neighbour, against n",
    )

    axes = panel(canvas, table, "n", "error", f"The error of {rule}", log="x")
    _lines(axes, table, "error")
    marks.landmark(axes, marks.GUESSING, GUESSING_LEVEL.label)
    marks.limit(axes, limit, LIMIT_LEVEL.label)
    axes.set_ylim(top=marks.GUESSING + 0.15 * (marks.GUESSING - limit))
    _mark(axes, sizes)

    axes = panel(canvas, table, "n", "Mean distance", "Its neighbour", log="xy")
    lowest = min(NEAREST, table["distance"].max() / 100)
    _lines(axes, table, "distance", lowest)
    if is_cut := bool(table["distance"].min() <= lowest):
        axes.set_ylim(lowest, 5 * table["distance"].max())
    _mark(axes, sizes)
    canvas.shared_legend = True

    marked = {
        power: f" One upright line marks {power} points, five along each of {EXAMPLE_D} axes.",
        "Atoms": f" The observable universe has about {setting(atoms)} atoms.",
    }
    nearest = table.iloc[np.argmin(table["distance"])]
    below = (
        f" The panel ends at {setting(lowest)}; the distance falls to "
        f"{number(nearest['distance'], 2)} at d = {setting(nearest['d'])}."
    )
    return (
        f"(a) Error of {rule} on the ramp problem: x is uniform on [0, 1]ᵈ and only x₁ matters. At "
        f"{fixed(quoted, 'd', 'n')} it is {Span.of(row, 'error')}, and its exact limit as "
        f"n → ∞ is {number(limit)}.{''.join(marked[name] for name in sizes)} (b) The mean distance "
        f"from a test point to its K-th neighbour, for {fixed(table, 'K')}.{below * is_cut} "
        f"{error_bars(table)} {FAINT_LINES}"
    )
