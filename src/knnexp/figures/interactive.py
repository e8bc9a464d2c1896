"""`knnexp.plot`: a figure of the config, from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from knnexp.basics.errors import KnnexpError
from knnexp.basics.rewording import Rewording
from knnexp.displays.arranging import for_figure
from knnexp.displays.requests import FigureRequest
from knnexp.displays.sources import of_table
from knnexp.figures.canvas import Canvas
from knnexp.figures.curves import Curves
from knnexp.figures.render import finished
from knnexp.figures.style import styled
from knnexp.study.keys import validate


def plot(
    table: pd.DataFrame | Mapping[str, pd.DataFrame],
    x: str,
    y: Any = None,
    series: Any = None,
    panels: Any = None,
    where: Mapping[str, Any] | None = None,
    *,
    style: str = "paper",
    style_file: str | Path | None = None,
    wording: Mapping[str, str] | None = None,
    **keys: Any,
) -> Figure:
    """Draw a study's table, from `run_study` or from its CSV file, at its final size.

    The keys are those of an entry under `figures:`, such as `title`, `log` and `width`. Several
    tables, as a dict by name, add the axis `study`. Raises KnnexpError if several rows fall on one
    point. The figure keeps its style when it is saved, and pyplot does not know of it.
    """
    tables = dict(table) if isinstance(table, Mapping) else {"table": table}
    if not tables or not all(isinstance(t, pd.DataFrame) and len(t) for t in tables.values()):
        raise KnnexpError("plot: expected a DataFrame with rows, or a dict of those by name.")
    given = {"x": x, "y": y, "series": series, "panels": panels, "where": where} | keys
    given = {key: value for key, value in given.items() if value is not None}
    request = validate(FigureRequest, given | {"from": [*tables]}, "plot")
    axes = (request.x, *request.series, *request.panels, *request.where)
    choice = for_figure(request, [of_table(str(name), t, axes) for name, t in tables.items()])

    def draw(canvas: Canvas) -> str:
        Curves(canvas, request, choice).draw()
        return ""

    with styled(style, style_file, request.width):
        page = finished(draw, request.title, reword=Rewording(wording))[0].figure
    page.set_dpi(110)  # The layout is done, and a notebook shows it at this resolution.
    return page
