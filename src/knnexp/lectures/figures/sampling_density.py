"""The points that it takes to sample every axis as densely."""

from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from knnexp.basics.text import raised, setting
from knnexp.lectures.figures.shared import LABELS, closest
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables

EXAMPLE_D = 100


def _grids(canvas: Canvas, density: int) -> None:
    axes = canvas.picture(f"{density} points along each axis", shape=1.55 / 1.1, width=15)
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.03, 1.52))
    along, height = (np.arange(density) + 0.5) / density, 1.3
    thin: dict[str, Any] = {"color": marks.GREY, "linewidth": marks.line_width(0.7)}
    axes.plot([0, 1], [height, height], marker="|", markeredgewidth=thin["linewidth"], **thin)
    marks.dots(axes, np.column_stack([along, np.full(density, height)]), size=1.2)
    marks.note(axes, f"d = 1: {density} points", (0.5, height), (0, 0.5))
    axes.add_patch(Rectangle((0, 0), 1, 1, fill=False, **thin))
    marks.dots(axes, np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2), size=1.2)
    marks.note(axes, f"d = 2: {density**2} points", (0.5, 1), (0, 0.2))


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    canvas.headline("To keep the same density, the sample must grow exponentially")
    table = tables["sampling_density"]
    density, atoms = int(table["density"].iloc[0]), table["atoms"].iloc[0]
    _grids(canvas, density)
    power = f"{density}{raised('d')}"
    axes = canvas.plot(f"That takes {power} points", x=LABELS["d"], y="Points", log="y", width=27)
    marks.theory(axes, table["d"], table["points"])
    marks.landmark(axes, atoms, None)
    marks.note(axes, f"Atoms in the universe, {setting(atoms)}", (0, atoms), (0.01, 0.2))
    example, past = closest(table, d=EXAMPLE_D).iloc[0], table[table["points"] > atoms].iloc[0]
    d, points = example["d"], example["points"]
    marks.dots(axes, np.array([[d, points]]), 0, f"d = {setting(d)}: {setting(points)}", 1.3)
    marks.ring(axes, past["d"], past["points"], f"Past the atoms: d = {setting(past['d'])}")
    return (
        f"(a) A sampling density of {density} in one and two dimensions. (b) In d dimensions it "
        f"takes {power} points. At d = {setting(d)} that is {setting(points)}. The observable "
        f"universe has about {setting(atoms)} atoms, a number that {power} passes at "
        f"d = {setting(past['d'])}."
    )
