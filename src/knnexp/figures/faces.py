"""Faces rebuilt from a few principal components."""

import numpy as np

from knnexp.figures import dataset
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.wording import count, listed, percent


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    (name,) = studies
    kept = tables[f"{name}/spectrum"].set_index("component")["kept"]
    rebuilt = tables[f"{name}/rebuilt"]
    *used, pixels = sorted(set(rebuilt["components"]))
    for components in (*used, pixels):
        images = rebuilt[rebuilt["components"] == components].groupby("image")
        faces = [rows.filter(regex=r"^x\d").to_numpy() for _, rows in images]
        title = f"{components} components" if components < pixels else f"{count(pixels)} pixels"
        axes = canvas.picture(title, width=9.5, letter=components == used[0])
        grid = np.block([faces[:2], faces[2:]])
        axes.imshow(grid, cmap="gray", vmin=0, vmax=1, interpolation="none")
    rest = dataset.draw(canvas, tables, studies)
    return (
        f"(a) Four faces rebuilt from {listed(used)} principal components, which keep "
        f"{listed(percent(kept[k]) for k in used)} of the variance, and the originals. The other "
        f"panels: {rest} The faces are by courtesy of AT&T Laboratories Cambridge."
    )
