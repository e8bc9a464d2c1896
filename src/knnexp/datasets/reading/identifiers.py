"""Telling an ID, which predicts the label of a sorted file perfectly, from a measurement."""

import re
from typing import Any, NamedTuple

import numpy as np

from knnexp.basics.text import quoted
from knnexp.datasets.reading.tables import Column, Table

_ID_NAME = re.compile(
    r"id|uid|uuid|guid|idx|identifier|row ?(id|no|nr|num|number|names?|index)|unnamed \d+( \d+)?"
    r"|(sample|record|case) (id|no|nr|number)|index level \d+"
)
_ID_WORD = re.compile(r"(user|customer|patient|subject|sample|item|order|u|uu|gu)?id|identifier")
# These name a row number as often as a measurement, so the values must agree.
_COUNTER_NAME = re.compile(
    r"#|index|level \d|row|line|key|obs|observation|sample|record|case|serial|subject|patient"
    r"|(.* )?(no|nr|num|number|code)"
)
_FEWEST_ROWS = 10
_FEWEST_GROUPS = 5


class Suspicion(NamedTuple):
    certain: bool
    reason: str
    groups_rows: bool = False


def is_identifier(table: Table, column: Column, columns: list[np.ndarray]) -> bool:
    """Leave out a certain ID, or ask about a possible one. `columns` has every column's values."""
    if not (doubt := _suspect(column, columns)):
        return False
    is_taken = table.group or any("group" in way_out for _, way_out in table.remarks.faults)
    key, way = quoted(column.key), "group" if doubt.groups_rows and not is_taken else "ignore"
    advice = f"If rows with one value belong together, give --group {key}. " * (way == "group")
    if doubt.certain:
        table.remarks.notes.append(f"Left out {column}: {doubt.reason}. {advice}".strip())
    else:
        fault = f"{table.source}, {column} may be an ID: {doubt.reason}. {advice}--ignore {key}"
        table.remarks.refuse(f"{fault} leaves it out; --features uses it.", **{way: column.key})
    return True


def _suspect(column: Column, columns: list[np.ndarray]) -> Suspicion | None:
    name, values = column.name, column.values[np.isfinite(column.values)]
    is_first = column.values is columns[0]
    if column.is_index:
        return Suspicion(True, "it is the stored index")
    if not len(values) or (values != np.round(values)).any():
        return None if name else Suspicion(False, "it has no name")
    if not name and is_first:
        return Suspicion(True, "it is an unnamed first column, as a saved index is")
    words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    is_id, named = (bool(kind.fullmatch(" ".join(words))) for kind in (_ID_NAME, _COUNTER_NAME))
    is_person = name.casefold() in ("subject", "patient", "participant", "speaker")
    if is_id or is_person or any(map(_ID_WORD.fullmatch, words[:1] + words[-1:])):
        is_key = _is_key(column.values, columns)
        groups_rows = not is_key and len(np.unique(values)) >= _FEWEST_GROUPS
        if groups_rows or not is_person:
            return Suspicion(is_id or is_key, "its name marks it as an ID", groups_rows)
    return suspect_values(column.values, columns, is_first, named) if column.is_numeric else None


def suspect_values(column: Any, columns: Any, is_first: bool, named: bool) -> Suspicion | None:
    """Judge a column of whole numbers by its values. `named` says that its name is a hint too."""
    values = column[np.isfinite(column)]
    rows, low, span = len(values), values.min(), float(values.max()) - float(values.min()) + 1
    if span < rows / 3:
        return None
    keys = values[np.sort(np.unique(values, return_index=True)[1])]
    if len(keys) < (3 if named else _FEWEST_ROWS):
        return None
    if not _is_key(column, columns):
        # No measurement repeats less often than even draws from its range.
        by_chance = rows + span * np.expm1(-rows / span)
        repeats = rows - len(keys)
        if (named and repeats < rows / 10) or (by_chance > 30 and repeats < by_chance / 4):
            return Suspicion(False, "nearly every row has a whole number of its own")
        return None
    rising = bool((keys[1:] > keys[:-1]).all())
    if span == len(keys) and (named or (rising and low in (0, 1))):
        return Suspicion(True, "it numbers the rows")
    # Measurements this crowded would repeat: all differ with a chance near exp(-n² / 2 span).
    crowded = span == len(keys) or len(keys) ** 2 / (2 * span) > 14
    if named or crowded or (rising and is_first):
        return Suspicion(False, "each row has a whole number of its own")
    return None


def _is_key(values: np.ndarray, columns: Any) -> bool:
    """Tell whether a value comes again only in a copy of the whole row."""
    _, first, group = np.unique(values, return_index=True, return_inverse=True)
    again = np.flatnonzero((first[group] != np.arange(len(values))) & np.isfinite(values))[:200]
    same = (np.array_equal(c[again], c[first[group[again]]], equal_nan=True) for c in columns)
    return not len(again) or (len(columns) > 1 and all(same))
