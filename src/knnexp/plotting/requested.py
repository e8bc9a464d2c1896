"""A figure that the user asks for: under `figures:` in the config, or with `knnexp.plot`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from knnexp.basics.errors import KnnexpError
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
    return curves.describe()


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
    """Draw the table of a study as a figure for a paper.

    Each axis that varies in the table must be named in `x`, `series` or `panels`, or be given one
    value in `where`.

    Parameters
    ----------
    table : DataFrame, or dict of DataFrame
        A table from `run_study`, or one read from its CSV file. Several tables, as a dict by name,
        add the axis ``study``.
    x : str
        The axis along x, such as ``"d"``.
    y : str or list of str, optional
        The quantities to draw. The default is the table's main one, such as ``"error"``.
    series, panels : str or list of str, optional
        The axes that get a curve, or a panel, for each of their values.
    where : dict, optional
        The values to keep on any axis, such as ``{"n": 1000, "K": "best"}``.
    style : {"paper", "column", "slides"}, default "paper"
        The size of the page and of the type.
    style_file : str or Path, optional
        A matplotlib style file, applied on top of `style`.
    wording : dict, optional
        Whole labels with their replacements, such as ``{"Test error": "Risk"}``.
    **keys
        Other keys of an entry under ``figures:``, such as `title`, `log`, `slopes` and `width`.

    Returns
    -------
    matplotlib.figure.Figure
        It shows in a notebook, and keeps its style when you call its `savefig`.

    Raises
    ------
    KnnexpError
        If a key is wrong, or if several rows of the table fall on one point.

    Examples
    --------
    >>> import knnexp
    >>> table = knnexp.run_study({"simulation": "nn_distance", "d": [1, 2, 4], "n": [10, 100]})
    >>> figure = knnexp.plot(table, x="d", y="distance", series="n")
    >>> figure.axes[0].get_xlabel()
    'Dimension d'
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
