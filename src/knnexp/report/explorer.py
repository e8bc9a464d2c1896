"""The numbers behind the interactive view, taken from the tables as they are."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from knnexp.basics.text import digits_apart, with_interval
from knnexp.displays.choosing import labelled
from knnexp.displays.coordinates import in_order, is_number, spelled
from knnexp.displays.sources import Source, of_study
from knnexp.simulations.registry import parse_study

# The lectures' view joins a classification study and a regression study on their common grid.
_LECTURE_VIEW = {"error_vs_dimension": "on the ramp", "bias_variance_vs_k": "of the bump"}


def _as_json(values: pd.Series) -> list[float | None]:
    return [None if pd.isna(value) else value for value in values.tolist()]


def _ends(table: pd.DataFrame, column: str) -> list[pd.Series]:
    values = table[column]
    return [table.get(f"{column}_{end}", values).fillna(values) for end in ("low", "high")]


def _series(table: pd.DataFrame, column: str, label: str) -> dict[str, Any]:
    values, (low, high) = table[column], _ends(table, column)
    return {
        "label": label,
        "is_simulated": f"{column}_se" in table,
        "values": _as_json(values),
        "below": _as_json((values - low).clip(lower=0)),
        "above": _as_json(high - values),
        "texts": [text.replace("-", "−") for text in map(with_interval, values, low, high)],
    }


def _panel(table: pd.DataFrame, title: str, labels: dict[str, str]) -> dict[str, Any]:
    values = pd.concat([table[column] for column in labels])
    ends = pd.concat([values, *(end for column in labels for end in _ends(table, column))])
    main, *others = (table[column] for column in labels)
    # On one linear scale, most of the grid would lie on the axis. A log scale loses the others
    # where they are 0, so with those it takes more.
    is_log = bool(main.min() > 0 and main.median() < ends.max() / (1e4 if others else 15))
    low = values[values > 0].min() if is_log else min(0, ends.min())
    return {
        "title": title,
        "series": [_series(table, column, label) for column, label in labels.items()],
        "is_log": is_log,
        "range": [float(low), float(max(0, ends.max()))],
    }


def _panels(source: Source, table: pd.DataFrame, where: str = "") -> list[dict[str, Any]]:
    """One for each unit, with the quantities that have it and the levels under them."""
    panels: dict[str, dict[str, str]] = {}
    has_values = table.notna().any()
    for name in (name for name in source.quantities if has_values.get(name)):
        quantity = labelled(name, [source])
        if "explorer" in quantity.shown_in:
            labels = panels.setdefault(quantity.unit or quantity.label, {})
            labels[name] = quantity.short or quantity.label
            floors = (level for level in quantity.levels if level.kind in ("floor", "landmark"))
            labels |= {f.column: f.label for f in floors if has_values.get(f.column)}
    return [_panel(table, f"{title} {where}".strip(), labels) for title, labels in panels.items()]


def _control(source: Source, name: str) -> dict[str, Any]:
    """Its `cells` are places in its `values`."""
    values = in_order(cell[name] for cell in source.cells)
    places, is_text = {v: at for at, v in enumerate(values)}, not all(map(is_number, values))
    # The baseline differs from itself by nothing, which is a dull place to start.
    first = int(name == "estimator" and len(values) > 1 and values[0] == source.baseline)
    digits = digits_apart(filter(is_number, values))
    return {
        "name": name,
        "label": source.axes[name],
        "is_text": is_text,
        "values": values,
        "texts": [spelled(value, digits) for value in values],
        "start": first if is_text else (len(values) - 1) // 2,
        "cells": [places.get(cell[name]) for cell in source.cells],
    }


def _view(title: str, source: Source, panels: list[Any]) -> dict[str, Any]:
    controls = (_control(source, name) for name in source.axes)
    return {"title": title, "axes": [c for c in controls if c["values"]], "panels": panels}


def views(entries: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """The lectures' view, then one for each other study that has more than one cell."""

    def source(name: str, table: pd.DataFrame) -> Source:
        return of_study(name, parse_study(entries[name]["settings"]), table)

    shown = []
    for name in (name for name, entry in entries.items() if not entry["is_lecture"]):
        own = source(name, tables[name])
        shown.append(_view(entries[name]["title"], own, _panels(own, tables[name])))
    if all(name in entries and entries[name]["is_lecture"] for name in _LECTURE_VIEW):
        first, second = (tables[name][["d", "n", "K"]] for name in _LECTURE_VIEW)
        common, panels = first.merge(second), []
        for name, where in _LECTURE_VIEW.items():
            table = common.merge(tables[name])
            panels += _panels(own := source(name, table), table, where)
        shown.insert(0, _view("The lectures", own, panels))
    return [view for view in shown if any(len(axis["values"]) > 1 for axis in view["axes"])]
