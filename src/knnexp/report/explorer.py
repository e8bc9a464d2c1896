"""The numbers behind the interactive view, taken from the tables as they are."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from knnexp.basics.text import with_interval
from knnexp.grid.study import Study
from knnexp.simulations.registry import parse_study

# The lectures' view joins a classification study and a regression study on their common grid.
_LECTURE_VIEW = {"error_vs_dimension": "on the ramp", "bias_variance_vs_k": "of the bump"}


def _series(table: pd.DataFrame, column: str, label: str) -> dict[str, Any]:
    values = table[column]
    low, high = (table.get(f"{column}_{end}", values).fillna(values) for end in ("low", "high"))
    return {
        "label": label,
        "is_simulated": f"{column}_se" in table,
        "values": values.tolist(),
        "below": (values - low).tolist(),
        "above": (high - values).tolist(),
        "texts": list(map(with_interval, values, low, high)),
    }


def _panels(study: Study, table: pd.DataFrame, where: str = "") -> list[dict[str, Any]]:
    """One for each unit, with the quantities that have it and the levels under them."""
    panels: dict[str, dict[str, str]] = {}
    for name, quantity in study.quantities().items():
        if "explorer" in quantity.shown_in:
            labels = panels.setdefault(quantity.unit or quantity.label, {})
            labels[name] = quantity.short or quantity.label
            floors = (level for level in quantity.levels if level.kind in ("floor", "landmark"))
            labels |= {f.column: f.label for f in floors if table[f.column].notna().all()}
    return [
        {
            "title": f"{title} {where}".strip(),
            "series": [_series(table, column, label) for column, label in labels.items()],
        }
        for title, labels in panels.items()
    ]


def _view(title: str, study: Study, table: pd.DataFrame, panels: list[Any]) -> dict[str, Any]:
    axes = [
        {"name": name, "label": axis.label, "cells": table[name].tolist()}
        for name, axis in study.axes().items()
        if name not in study.idle_keys()
    ]
    return {"title": title, "axes": axes, "panels": panels}


def views(entries: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """The lectures' view, then one for each other study that has more than one cell."""
    studies = {name: parse_study(entry["settings"]) for name, entry in entries.items()}
    shown = [
        _view(entries[name]["title"], study, tables[name], _panels(study, tables[name]))
        for name, study in studies.items()
        if not entries[name]["is_lecture"]
    ]
    if all(name in entries and entries[name]["is_lecture"] for name in _LECTURE_VIEW):
        first, second = _LECTURE_VIEW
        axes = list(studies[first].axes())
        common = tables[first][axes].merge(tables[second][axes])
        panels = [
            panel
            for name, where in _LECTURE_VIEW.items()
            for panel in _panels(studies[name], common.merge(tables[name]), where)
        ]
        shown.insert(0, _view("The lectures", studies[first], common, panels))
    return [view for view in shown if len(view["axes"][0]["cells"]) > 1]
