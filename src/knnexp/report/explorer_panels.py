"""The plots of Explore. Each list of numbers here has one entry for each row of a study's table."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from knnexp.basics.text import counted, exact_beside, with_interval
from knnexp.plotting import marks
from knnexp.plotting.choice import labelled
from knnexp.plotting.phrases import count_column
from knnexp.plotting.scales import LEAST_LOG_RATIO, wants_log_for_grid
from knnexp.plotting.sources import Source
from knnexp.plotting.style import styled
from knnexp.study.quantities import QUANTITIES, Level, Quantity

VALIDATION = "validation_error"
# For each of matplotlib's markers: Plotly's name, and its sign when filled and when hollow.
_SYMBOLS = {
    "o": ("circle", "●○"),
    "s": ("square", "■□"),
    "^": ("triangle-up", "▲△"),
    "D": ("diamond", "◆◇"),
    "v": ("triangle-down", "▼▽"),
    "P": ("cross", "✚✛"),
}
_DASHES = {"floor": "solid", "limit": "dot", "landmark": "dash", "bound": "solid"}


@cache
def _series_look(series: int) -> dict[str, str]:
    symbol, signs = _SYMBOLS[marks.MARKERS[series % marks.MOST_SERIES]]
    with styled():
        color = to_hex(marks.color(series))
        fill = to_hex(marks.paper()) if series % 2 else color
    return {"color": color, "fill": fill, "symbol": symbol, "sign": signs[series % 2]}


@cache
def ink() -> str:
    with styled():
        return to_hex(marks.ink())


def _level_look(kind: str) -> dict[str, str]:
    return {"color": ink() if kind in ("floor", "limit") else marks.GREY, "dash": _DASHES[kind]}


def _column(source: Source, name: str) -> np.ndarray:
    """NaN where the table has no finite number."""
    values = np.array(source.columns.get(name, [math.nan] * len(source.cells)))
    return np.where(np.isfinite(values), values, math.nan)


def _has(source: Source, name: str) -> bool:
    return bool(np.isfinite(_column(source, name)).any())


def _ends(source: Source, name: str) -> list[np.ndarray]:
    ends = (_column(source, f"{name}_{end}") for end in ("low", "high"))
    return [np.where(np.isnan(end), _column(source, name), end) for end in ends]


def _as_json(values: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


def _readout(source: Source, name: str, label: str) -> dict[str, Any]:
    values, (low, high) = _column(source, name), _ends(source, name)
    texts = [*map(with_interval, values.tolist(), low.tolist(), high.tolist(), strict=True)]
    # The rows in which chance has made an estimate negative, though its quantity cannot be.
    strays = np.flatnonzero((values < 0) & (low >= 0)).tolist()
    return {"column": name, "label": label, "texts": texts, "strays": strays}


def _series(source: Source, name: str, label: str, place: int) -> dict[str, Any]:
    values, (low, high) = _column(source, name), _ends(source, name)
    series = _readout(source, name, label) | _series_look(place)
    series |= {"values": _as_json(values), "low": _as_json(low), "high": _as_json(high)}
    if _has(source, f"{name}_exact"):
        exact = _column(source, f"{name}_exact")
        numbers = (column.tolist() for column in (exact, values, low, high))
        texts = [*map(exact_beside, *numbers, strict=True)]
        series["exact"] = {"values": _as_json(exact), "texts": texts}
    return series


def _level(source: Source, level: Level) -> dict[str, Any]:
    values = {"values": _as_json(_column(source, level.column))}
    return _readout(source, level.column, level.label) | _level_look(level.kind) | values


def _scale(source: Source, measured: list[str], levels: list[str]) -> dict[str, Any]:
    """The y axis. It spans the whole study, so that it stays put as the reader moves a slider."""
    exact = (f"{name}_exact" for name in measured)
    values = np.concatenate([_column(source, name) for name in (*measured, *exact, *levels)])
    ends = np.concatenate([values, *(*_ends(source, name) for name in measured)])
    main, top = _column(source, measured[0]), np.nanmax(ends)
    is_signed = source.quantities[measured[0]].least < 0
    is_log = not is_signed and wants_log_for_grid(main, top, is_alone=len(measured) == 1)
    low = min(0, np.nanmin(ends))
    if is_log:  # An interval that almost reaches 0 may run off the scale.
        points = np.concatenate([_column(source, name) for name in (*measured, *levels)])
        low = max(ends[ends > 0].min(), points[points > 0].min() / 10)
    span = [float(low), float(max(0, top))]
    return {"is_log": is_log, "least_log_ratio": LEAST_LOG_RATIO, "range": span}


def _panel(source: Source, title: str, quantities: dict[str, Quantity]) -> dict[str, Any]:
    beside = dict.fromkeys(*quantity.levels for quantity in quantities.values())
    levels = [level for level in beside if _has(source, level.column)]
    return {
        "title": title,
        "series": [
            _series(source, name, quantity.short or quantity.label, place)
            for place, (name, quantity) in enumerate(quantities.items())
        ],
        "levels": [_level(source, level) for level in levels],
        **_scale(source, [*quantities], [level.column for level in levels]),
    }


def with_excess_plotted(source: Source) -> Source:
    """Give the excess a panel of its own, unless it only repeats the error."""
    if not _has(source, "excess") or source.columns["excess"] == source.columns[source.error or ""]:
        return source
    excess = replace(source.quantities["excess"], unit="", shown_in=("explorer",))
    return replace(source, quantities=source.quantities | {"excess": excess})


def panels(source: Source) -> list[dict[str, Any]]:
    """A panel for each unit, with the quantities that have it and the levels beside them."""
    by_unit: dict[str, dict[str, Quantity]] = {}
    for name in source.quantities:
        quantity = labelled(name, [source])
        if "explorer" in quantity.shown_in and _has(source, name):
            by_unit.setdefault(quantity.unit or quantity.label, {})[name] = quantity
    return [_panel(source, unit, quantities) for unit, quantities in by_unit.items()]


def unplotted(source: Source) -> list[dict[str, Any]]:
    """The numbers that are only listed: the other quantities, and the count of trials."""
    assert source.study
    quantities = {name: source.quantities[name] for name in source.study.quantities()}
    hidden = (name for name, quantity in quantities.items() if "explorer" not in quantity.shown_in)
    labels = {name: f"{quantities[name].label}, measured" for name in hidden}
    labels[VALIDATION] = QUANTITIES[VALIDATION].label
    count, noun = count_column(source.columns), source.study.trial_noun
    amounts = [counted(amount, noun) for amount in source.columns[count]]
    return [
        *(_readout(source, name, label) for name, label in labels.items() if _has(source, name)),
        {"column": count, "label": "Measured on", "texts": amounts},
    ]
