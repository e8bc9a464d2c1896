"""Columns of dates and times, and the order in which they put the rows."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted
from knnexp.datasets.reading.cells import Cells, is_gap, matches, to_numbers
from knnexp.datasets.reading.tables import Column, Table

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAYS = (
    r"[12]\d{3}([-/.]\d\d?[-/.]\d\d?|-0[1-9]|-1[0-2])",  # 2024-12-31, 2024-12
    r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d",  # 31.12.2024, 12/31/24
    rf"([a-z]+,? )?(\d\d?[-. ]*)?{_MONTH}[-., ]*(\d\d?,? )?\d{{2,4}}",  # 3 Jan 2024, Jan 3, 2024
)
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|[a-z]{3,4})?([-+][\d:]+)?"
_DATE = re.compile(rf"({'|'.join(_DAYS)})([t, ]+{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]"
_SHORT_FORMS = {
    r"^(\d\d?:)": r"1970-01-01 \1",  # A time alone.
    rf"{_DAY_AND_MONTH}([0-6]\d)\b": r"\1/\2/20\3",
    rf"{_DAY_AND_MONTH}([7-9]\d)\b": r"\1/\2/19\3",
}
# Some spellings are slow to parse, and so many rows are enough to show an order.
_SAMPLE_ROWS = 1000


def holds_dates(column: Column) -> bool:
    texts = column.first_texts
    return sum(bool(_DATE.fullmatch(text)) for text in texts) > 0.8 * len(texts)


def ordered_dates(table: Table) -> str:
    """The name of the first column of dates that rise or fall from row to row, if there is one."""
    for column in filter(holds_dates, table.columns):
        cells = column.cells.filter(table.used & ~is_gap(column.cells))
        sample = cells[:: len(cells) // _SAMPLE_ROWS + 1]
        if column is not table.label and any(map(_is_in_order, _readings(sample))):
            return column.key
    return ""


def times(table: Table, column: Column) -> np.ndarray:
    """Return a number for each row, which rises with time in the rows that are in use."""
    cells, rows = column.cells.filter(table.used), np.flatnonzero(table.used)
    is_numeric = not holds_dates(column)
    readings = [to_numbers(cells, table.mark)] if is_numeric else _readings(cells)
    if len(unread := np.flatnonzero(~np.isfinite(readings[0]))):
        fault = f"{table.place(rows[unread[0]], column)}: {quoted(str(cells[unread[0]]))}"
        raise KnnexpError(
            f"{fault} is not a number or a date that --time can use. Correct or empty it."
        )
    if np.ptp(readings[0]) == 0:
        raise KnnexpError(f"{table.source}, {column} is the same in every row, so it is no time.")
    if (readings[0].argsort(kind="stable") != readings[-1].argsort(kind="stable")).any():
        readings = [*filter(_is_in_order, readings)]
        if len(readings) != 1:
            fault = (
                f"{table.source}, {column}: in dates such as {quoted(str(cells[0]))}, the day or"
            )
            raise KnnexpError(f"{fault} the month could come first. Write them as 2024-12-31.")
    time = np.zeros(table.rows, readings[0].dtype)
    time[rows] = readings[0]
    return time


def _readings(cells: Cells) -> list[np.ndarray]:
    """Seconds since 1970: one reading, or two if either the day or the month could come first."""
    # pandas would guess the order anew in each cell, so it is given the dates as 2024-12-31.
    orders = [day_first := r"\3-\2-\1", month_first := r"\3-\1-\2"]
    if matches(cells, r"^\d\d?[-/.](1[3-9]|[23]\d)[-/.]").any():
        orders = [month_first]
    elif (
        matches(cells, r"^(\d\d?\.|(1[3-9]|[23]\d)[-/])").any()
        or not matches(cells, _DAY_AND_MONTH).any()
    ):
        orders = [day_first]
    for pattern, in_full in _SHORT_FORMS.items():
        cells = pc.replace_substring_regex(cells, pattern, in_full)
    return [
        _seconds(pc.replace_substring_regex(cells, rf"{_DAY_AND_MONTH}(\d{{4}})", o))
        for o in orders
    ]


def _seconds(cells: Cells) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # A cell that pandas doubts is NaN anyway.
        moments = pd.to_datetime(cells.to_numpy(), format="mixed", utc=True, errors="coerce")
    return (moments.to_numpy("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _is_in_order(time: np.ndarray) -> bool:
    steps = np.diff(time[np.isfinite(time)])
    return bool((steps > 0).any() != (steps < 0).any())
