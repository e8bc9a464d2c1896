"""A figure that the user asks for: under `figures:` in the config, or with `knnexp.plot`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from knnexp.basics.errors import KnnexpError
from knnexp.plotting import captions
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.choice import for_figure
from knnexp.plotting.curves import Curves
from knnexp.plotting.phrases import Rewording
from knnexp.plotting.render import finished
from knnexp.plotting.requests import FigureRequest
from knnexp.plotting.sources import of_study, of_table
from knnexp.plotting.style import styled
from knnexp.simulations.registry import parse_study
from knnexp.study.keys import validate


def draw(canvas: Canvas, tables: Tables, studies: Studies, keys: dict[str, Any]) -> str:
    request = FigureRequest.model_validate(keys)
    sources = [of_study(name, parse_study(studies[name]), tables[name]) for name in request.studies]
    curves = Curves(canvas, request, for_figure(request, sources))
    curves.draw()
    opening = captions.subject(curves.choice) + captions.arrangement(curves.choice)
    return " ".join([opening, *captions.context(curves.choice), *curves.sentences()])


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
