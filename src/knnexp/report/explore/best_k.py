"""Which K the figures and tables call the best, in each cell of the other axes."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from knnexp.displays.coordinates import BEST, tidy
from knnexp.displays.filtering import kept
from knnexp.displays.points import Point
from knnexp.displays.sources import Source

VALIDATION = "validation_error"


def _validated(source: Source, profile: pd.DataFrame | None) -> list[float]:
    """A data set's findings have the last word in their cell: the table cannot settle a tie."""
    assert source.study
    errors = source.columns[VALIDATION]
    if profile is None:
        return [*errors]
    d, n, k = profile[["d", "n", "best_K"]].iloc[0]
    chosen = source.study.first_with_neighbors.at | {"d": d, "n": n, "K": k}
    return [
        -math.inf if all(cell[axis] == tidy(value) for axis, value in chosen.items()) else error
        for cell, error in zip(source.cells, errors, strict=True)
    ]


def _ranked(source: Source, is_lecture: bool, profile: pd.DataFrame | None) -> tuple[Source, str]:
    """With what ranks the values of K in the place of its error, and the name of that."""
    error, noun = ("epe", "EPE") if source.error == "epe" else ("error", "test error")
    if VALIDATION in source.columns:
        return replace(source, columns={error: _validated(source, profile)}), "validation error"
    # A lecture figure rings the least of its exact curve. `K: best` goes by what was measured.
    exact = source.columns.get(f"{error}_exact", [math.nan])
    if is_lecture and all(map(math.isfinite, exact)):
        return replace(source, columns={error: exact}), f"exact {noun}"
    return source, noun


def best_k(source: Source, is_lecture: bool, profile: pd.DataFrame | None) -> dict[str, Any] | None:
    """For each row, the row that differs only in having the best K, if there was a choice."""
    voters = [
        row
        for row, cell in enumerate(source.cells)
        if cell.get("K") and "K" not in source.repeats.get(cell.get("estimator"), ())
    ]
    if not source.error or not voters:
        return None
    ranked, criterion = _ranked(source, is_lecture, profile)
    points = [Point({a: source.cells[row][a] for a in source.axes}, ranked, row) for row in voters]
    others = tuple(axis for axis in source.axes if axis != "K")
    best = {p.key(others): p.row for p in kept(points, {"K": [BEST]}, {"K": []})[0]}
    contested = {p.key(others) for p in points if p.row != best[p.key(others)]}
    rows = {p.row: best[p.key(others)] for p in points if p.key(others) in contested}
    return {"by": criterion, "rows": [rows.get(row) for row in range(len(source.cells))]}
