"""Telling a row number or an ID from a measurement.

An ID in a file sorted by class predicts the label perfectly, and says nothing about new rows.
"""

import re
from typing import NamedTuple

import numpy as np

from knnexp.datasets.reading.tables import Column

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
_PERSON = re.compile(r"subject|patient|participant|speaker")
_FEWEST_ROWS = 10
_FEWEST_GROUPS = 5


class Suspicion(NamedTuple):
    certain: bool
    reason: str
    groups_rows: bool = False


def suspect(candidate: Column, column: int, columns: np.ndarray) -> Suspicion | None:
    """Return why a column looks like an ID, or None. `columns` is (d, n), with text as codes."""
    name, values = candidate.name, columns[column][np.isfinite(columns[column])]
    if candidate.is_index:
        return Suspicion(True, "it is the stored index")
    if not len(values) or (values != np.round(values)).any():
        return None if name else Suspicion(False, "it has no name")
    if not name and column == 0:
        return Suspicion(True, "it is an unnamed first column, as a saved index is")
    words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    is_id, is_person = (bool(kind.fullmatch(" ".join(words))) for kind in (_ID_NAME, _PERSON))
    if is_id or is_person or any(map(_ID_WORD.fullmatch, words[:1] + words[-1:])):
        is_key, many = _is_key(column, columns), len(np.unique(values)) >= _FEWEST_GROUPS
        if not is_person or (many and not is_key):
            return Suspicion(is_id or is_key, "its name marks it as an ID", many and not is_key)
    is_counter = _COUNTER_NAME.fullmatch(" ".join(words)) is not None
    return suspect_values(column, columns, named=is_counter) if candidate.is_numeric else None


def suspect_values(column: int, columns: np.ndarray, *, named: bool = False) -> Suspicion | None:
    """Judge a column of whole numbers by its values. `named` says that its name is a hint too."""
    values = columns[column][np.isfinite(columns[column])]
    low, span = float(values.min()), float(values.max()) - float(values.min()) + 1
    rows = len(values)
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
    if named or crowded or (rising and column == 0):
        return Suspicion(False, "each row has a whole number of its own")
    return None


def _is_key(column: int, columns: np.ndarray) -> bool:
    """Tell whether a value comes again only in a copy of the whole row."""
    values = columns[column]
    _, first, group = np.unique(values, return_index=True, return_inverse=True)
    repeats = np.flatnonzero((first[group] != np.arange(len(values))) & np.isfinite(values))[:200]
    return all(
        len(columns) > 1
        and np.array_equal(columns[:, row], columns[:, first[group[row]]], equal_nan=True)
        for row in repeats
    )
