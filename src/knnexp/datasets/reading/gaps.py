"""Gaps: the numbers that stand for them, and the rows and columns that have too many."""

import re
from itertools import compress
from typing import Any

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted
from knnexp.datasets.reading.cells import to_numbers
from knnexp.datasets.reading.tables import Table

# A code is a whole number of -9 or less, or it is made of nines, such as 999 or -99.9.
_CODE = re.compile(r"-9|-\d\d+|-?99+(\.9+)?")
_FEWEST_REPEATS = 3
# In ranges of the column's other values. A cap on a long tail, such as 99999, lies closer.
_FAR = 2


def codes_as_text(gaps: Any) -> str | None:
    """Spell the option as the command line does: -999,-200 or none."""
    if gaps is None:
        return None
    text = ",".join(map(str, np.ravel(gaps))) or "none"
    try:
        return text if text == "none" else ",".join(_spelt(float(x)) for x in text.split(","))
    except ValueError:
        raise KnnexpError(f"--gaps takes numbers such as -999, or none, not {text!r}.") from None


def _spelt(code: float) -> str:
    return str(code).removesuffix(".0")


def settle_gaps(tables: list[Table], Xs: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the rows and columns in use, and each feature's number of levels."""
    train, remarks = tables[0], tables[0].remarks
    names = [c.key for c in train.features] or [f"X[:, {c}]" for c in range(Xs[0].shape[1])]
    levels = np.array([len(c.levels or ()) for c in train.features] or [0] * len(names), int)
    Xs = _blank_codes(tables, Xs, {place: names[place] for place in np.flatnonzero(levels == 0)})
    if not any(np.isnan(X.min(initial=0)) for X in Xs):
        return [X if t.used.all() else X[t.used] for t, X in zip(tables, Xs, strict=True)], levels

    is_sparse = (np.isnan(Xs[0])[train.used].mean(axis=0) > 0.5) & (levels == 0)
    if is_sparse.any() and remarks.options["features"] is None:
        remarks.name("Left out, as mostly gaps: {}.", [*compress(names, is_sparse)])
        names, levels = [*compress(names, ~is_sparse)], levels[~is_sparse]
        train.features = [*compress(train.features, ~is_sparse)]
        Xs = [X.compress(~is_sparse, axis=1) for X in Xs]
    Xs = [_measured_rows(table, X, levels == 0) for table, X in zip(tables, Xs, strict=True)]

    # That a category was not filled in often says something, so the gap is its last level.
    has_gap_level = (levels > 0) & np.isnan(Xs[0]).any(axis=0)
    remarks.name("A gap counts as a level of its own in {}.", [*compress(names, has_gap_level)])
    for table, X in zip(tables, Xs, strict=True):
        for place in np.flatnonzero(has_gap_level):
            X[np.isnan(X[:, place]), place] = levels[place]
        counts = np.isnan(X).sum(axis=0)
        filled = f"Gaps in the {table.row_noun}s are filled with the training rows' mean"
        where = [*compress(names, counts)]
        remarks.name(f"{filled}: {counted(counts.sum(), 'cell')} of {{}}.", where)
    return Xs, levels + has_gap_level


def _measured_rows(table: Table, X: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    if X.size:  # Where most features are categories, they count as measurements too.
        is_measurement = is_number | (is_number.mean() < 0.5)
        table.leave_out(np.isnan(X).all(axis=1, where=is_measurement), "measurement")
    return X if table.used.all() else X[table.used]


def _blank_codes(
    tables: list[Table], Xs: list[np.ndarray], numeric: dict[Any, str]
) -> list[np.ndarray]:
    """Turn codes into NaN in the `numeric` columns, and leave out rows that have one as a label."""
    train, given = tables[0], tables[0].remarks.options["gaps"]
    if given == "none" or (given is None and Xs[0].dtype == np.uint8):  # Pixels have no codes.
        return Xs
    # The label joins the columns under the place None.
    names, labels = dict(numeric), []
    if train.label and train.label.is_numeric:
        names[None] = train.label.key
        labels = [to_numbers(t.label.cells, t.mark).astype(float) for t in tables if t.label]
    if given:
        codes = [(place, float(code)) for place in names for code in given.split(",")]
    else:
        codes = _find_codes(Xs[0], [*numeric], labels[:1])
    if codes:  # An array may be the caller's own, so it is copied.
        Xs = [X.astype(np.result_type(X, np.float32), copy=not train.columns) for X in Xs]
    found = []
    for position, (table, X) in enumerate(zip(tables, Xs, strict=True)):
        for place, code in codes:
            values = labels[position] if place is None else X[:, place]
            if (is_code := values == code).any():
                found.append((names[place], _spelt(code)))
                values[is_code] = np.nan
                table.leave_out(is_code & (place is None), "label")
    if found:
        where, spelt = ([*dict.fromkeys(part)] for part in zip(*found, strict=True))
        why = "as --gaps says" if given else "unless you give --gaps none"
        train.remarks.name(f"A value of {' or '.join(spelt)} is a gap in {{}}, {why}.", where)
    return Xs


def _find_codes(
    X: np.ndarray, places: list[int], labels: list[np.ndarray]
) -> list[tuple[Any, float]]:
    """A code is a column's smallest or largest value, repeated, and far from all the others."""
    lows, highs = np.fmin.reduce(X), np.fmax.reduce(X)
    columns: list[Any] = [(None, y, np.fmin.reduce(y), np.fmax.reduce(y)) for y in labels]
    columns += [(place, X[:, place], lows[place], highs[place]) for place in places]
    proven, suspects = set(), []
    for place, values, low, high in columns:
        for code in filter(lambda end: _CODE.fullmatch(_spelt(end)), (low, high)):
            is_far = _is_far(code, values)
            if is_far and np.sum(values == code) >= _FEWEST_REPEATS:
                proven.add(code)
            # A file that uses -200 as a code does so in every column, but 99 may be an age.
            if is_far or code == low < 0:
                suspects.append((place, code))
    return [(place, code) for place, code in suspects if code in proven]


def _is_far(code: float, values: np.ndarray) -> bool:
    # The same code with the other sign, as in -999 and 999, must not hide this one.
    others = values[(np.abs(values) != abs(code)) & ~np.isnan(values)].astype(float)
    return len(others) > 0 and 0 < _FAR * np.ptp(others) < np.abs(others - code).min()
