"""Faces rebuilt from a few principal components."""

import numpy as np

from knnexp.basics.text import in_full, listed, percent
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.diagnosis import draw_dimensions, draw_errors, draw_spectrum, profile_of


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    (name,) = studies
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
    profile = profile_of(tables, name)
    canvas.shared_legend = True
    spectrum = draw_spectrum(canvas, tables[f"{name}/spectrum"], profile)
    draw_dimensions(canvas, profile)
    drawn = draw_errors(canvas, tables[name], profile, "d")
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
