"""The numbers behind the interactive view, taken from the tables as they are."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from knnexp.simulations.intervals import ENDS
from knnexp.tables.rounding import with_interval

AXES = ("d", "n", "K")
# The panels that a table can fill: a title, and a label for each column.
_PANELS: dict[str, dict[str, str]] = {
    "Error": {"error": "K-NN", "bayes_error_exact": "Bayes", "guess_error": "Guessing"},
    "Distance": {"distance": "Mean"},
    "Edge of the cube": {"edge": "Edge"},
    "Parts of the EPE at the origin": {
        "epe": "EPE",
        "noise2": "Noise²",
        "variance": "Variance",
        "bias2": "Bias²",
    },
}
# The lectures' view joins a classification study and a regression study on their common grid.
_LECTURE_TABLES = {
    "error_vs_dimension": ["error", "bayes_error_exact", "distance"],
    "bias_variance_vs_k": ["epe", "noise2", "variance", "bias2"],
}
_LECTURE_TITLES = {
    "Error": "Error on the ramp",
    "Distance": "Distance to the K-th neighbour",
    "Parts of the EPE at the origin": "Parts of the EPE at the origin of the bump",
}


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


def _view(title: str, table: pd.DataFrame, titles: Mapping[str, str]) -> dict[str, Any]:
    panels = [
        {
            "title": titles.get(name, name),
            "series": [
                _series(table, column, label) for column, label in labels.items() if column in table
            ],
        }
        for name, labels in _PANELS.items()
        if next(iter(labels)) in table
    ]
    cells = {axis: table[axis].tolist() for axis in AXES if axis in table}
    return {"title": title, "cells": cells, "panels": panels}


def views(studies: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """The lectures' view, then one for each other study that has more than one cell."""
    shown: list[tuple[str, pd.DataFrame, Mapping[str, str]]]
    shown = [(s["title"], tables[name], {}) for name, s in studies.items() if not s["is_lecture"]]
    if all(name in studies and studies[name]["is_lecture"] for name in _LECTURE_TABLES):
        errors, epe = (
            tables[name].filter([*AXES, *(c + end for c in columns for end in ENDS)])
            for name, columns in _LECTURE_TABLES.items()
        )
        shown.insert(0, ("The lectures", errors.merge(epe, on=list(AXES)), _LECTURE_TITLES))
    return [_view(title, table, titles) for title, table, titles in shown if len(table) > 1]
