"""A table that the config asks for: as Markdown and LaTeX to read, and as CSV for a spreadsheet."""

import csv
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from knnexp.basics.files import write_file, write_json
from knnexp.basics.text import (
    INTERVAL_NOTE,
    exact_beside,
    is_lopsided,
    opened_with,
    places_for,
    setting,
    typed,
    with_interval,
)
from knnexp.plotting import captions
from knnexp.plotting.choice import for_table, with_numbers
from knnexp.plotting.coordinates import QUANTITY, Value, tidy
from knnexp.plotting.phrases import Rewording, in_a_sentence
from knnexp.plotting.points import Key, Point
from knnexp.plotting.printed_table import PrintedTable
from knnexp.plotting.requests import TableRequest
from knnexp.plotting.sources import Source, of_study
from knnexp.simulations.registry import parse_study
from knnexp.study.csv_files import read_table

EMPTY = "–"
_NOTES = {"interval": INTERVAL_NOTE, "se": "Each ± is one standard error."}


def _common_places(points: list[Point]) -> int | None:
    """Decimal places that suit all these points, or None if their intervals differ too much."""
    reaches = [(p.number("_high") - p.number("_low")) / 2 for p in points]
    places = [places_for(reach) for reach in reaches if reach > 0]
    if not places or max(places) - min(places) > 2 or not 0 <= min(places) <= 5:
        return None
    return max(min(places), max(places) - 1)


def _for_a_spreadsheet(value: Value) -> Value:
    """Text that would be run as a formula is marked as text."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(tuple("=+-@\t\r")) else value
    return None if value is None else typed(value)


class Pivot:
    def __init__(self, request: TableRequest, sources: Sequence[Source]) -> None:
        self.request = request
        self.choice = choice = with_numbers(for_table(request, sources))
        self.row_axes, self.column_axes = choice.roles["rows"], choice.roles["columns"]
        self.columns = choice.groups("columns")
        places = choice.places("columns")
        # For each row, its point in each column.
        self.rows = {
            row: {
                column: point for point in points for column in places[point.key(self.column_axes)]
            }
            for row, points in choice.groups("rows").items()
        }
        # Where one interval needs a range, all get one, so that a column reads evenly.
        self.lopsided = {
            point.quantity
            for point in choice.points
            if is_lopsided(point.number(), point.number("_low"), point.number("_high"))
        }
        self.decimals = {
            name: _common_places([point for point in choice.points if point.quantity == name])
            if request.decimals is None
            else request.decimals
            for name in choice.quantities
        }

    def _text(self, point: Point | None) -> str:
        if point is None:
            return EMPTY
        value, places = point.number(), self.decimals[point.quantity]
        if point.quantity == "K":
            return setting(value)
        if self.request.decimals is None and value and (places or 0) < places_for(value):
            places = None  # The column's places would leave it with less than two digits.
        low, high, se = map(point.number, ("_low", "_high", "_se"))
        if self.request.uncertainty == "none" and places is None:  # Round by the interval.
            return exact_beside(value, value, low, high)
        reach = {"interval": (low, high), "se": (value - se, value + se)}
        low, high = reach.get(self.request.uncertainty, (math.nan, math.nan))
        as_range = self.request.uncertainty == "interval" and point.quantity in self.lopsided
        return with_interval(value, low, high, places, as_range)

    def _bold(self) -> Iterator[tuple[int, int]]:
        """The row and column of each bold value. Only values of a row's first quantity compete."""
        pick = min if self.request.bold == "least" else max
        for row, cells in enumerate(self.rows.values()):
            quantity = next(iter(cells.values())).quantity
            rivals = {key: p.number() for key, p in cells.items() if p.quantity == quantity}
            for column, key in enumerate(self.columns):
                if len(rivals) > 1 and rivals.get(key) == pick(rivals.values()):
                    yield row, len(self.row_axes) + column

    def caption(self) -> str:
        choice, request = self.choice, self.request
        sentences = [captions.opening(choice), *captions.caveats(choice)]
        if amount := captions.trials_behind(choice):
            sentences.append(f"Each value comes from {amount}.")
        if request.uncertainty in _NOTES and any(point.has("_low") for point in choice.points):
            sentences.append(_NOTES[request.uncertainty])
        if request.bold and any(self._bold()):
            is_mixed = QUANTITY in self.column_axes and len(choice.quantities) > 1
            what = in_a_sentence(choice.quantities[choice.points[0].quantity].label)
            what = what if is_mixed else "value"
            sentences.append(f"Bold marks each row's {request.bold} {what}, significant or not.")
        return " ".join(sentences)

    def sheet(self, reword: Rewording | None = None) -> PrintedTable:
        """The table as text, with the caption as its note."""
        reword = reword or Rewording()
        choice, above = self.choice, ("",) * (len(self.column_axes) - 1)
        headings = [
            (*above, axis if len(axis) == 1 else choice.label(axis)) for axis in self.row_axes
        ]
        for key in self.columns:
            pairs = zip(self.column_axes, key, strict=True)
            headings.append(tuple("" if v is None else choice.named(a, v) for a, v in pairs))
        rows = [
            [
                *(
                    reword(choice.spelled(a, v)) or EMPTY
                    for a, v in zip(self.row_axes, key, strict=True)
                ),
                *(self._text(cells.get(column)) for column in self.columns),
            ]
            for key, cells in self.rows.items()
        ]
        own = self.request.caption
        caption = reword.caption(self.caption()) if own is None else own
        has_gaps = any(EMPTY in row for row in rows)
        return PrintedTable(
            headings=[tuple(map(reword, heading)) for heading in headings],
            rows=rows,
            note=opened_with(self.request.title, caption),
            stubs=len(self.row_axes),
            bold=frozenset(self._bold() if self.request.bold else ()),
            details=(
                *captions.details(choice),
                *["A dash means that there is no value."] * has_gaps,
            ),
        )

    def _column_name(self, key: Key) -> str:
        pairs = zip(self.column_axes, key, strict=True)
        return " ".join(
            v if isinstance(v, str) and a != "K" else f"{a}={typed(v)}"
            for a, v in pairs
            if v is not None
        )

    def csv(self) -> str:
        """All the digits of the study's table. Each column has its SE and interval beside it."""
        fields = [
            (key, end)
            for key, points in self.columns.items()
            for end in ("", "_se", "_low", "_high")
            if any(point.has(end) for point in points)
        ]
        lines: list[list[Value]] = [
            [*self.row_axes, *(self._column_name(key) + end for key, end in fields)]
        ]
        for row, cells in self.rows.items():
            numbers = (
                tidy(cells[key].number(end)) if key in cells else None for key, end in fields
            )
            lines.append([*row, *numbers])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            map(_for_a_spreadsheet, line) for line in lines
        )
        return text.getvalue()


def pivot_of(recipe: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> Pivot:
    """`recipe` has the `request`, and the settings of its `studies`."""
    request, studies = TableRequest.model_validate(recipe["request"]), recipe["studies"]
    return Pivot(
        request, [of_study(s, parse_study(studies[s]), tables[s]) for s in request.studies]
    )


def write_tables(
    name: str, recipe: Mapping[str, Any], tables: Sequence[str | Path], files: Mapping[str, Any]
) -> None:
    """`tables` has a file for each study of the request."""
    frames = dict(zip(recipe["request"]["from"], map(read_table, tables), strict=True))
    pivot, reword = pivot_of(recipe, frames), Rewording(recipe["wording"])
    sheet = pivot.sheet(reword)
    write_file(files["csv"], pivot.csv())
    write_file(files["md"], sheet.markdown())
    write_file(files["tex"], sheet.as_float(name, recipe["has_columns"]))
    write_json(files["wording"], reword.entries)
