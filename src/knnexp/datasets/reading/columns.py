"""Which columns of a table are features, and their values."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted, quoted_list
from knnexp.datasets.constants import is_constant
from knnexp.datasets.reading.cells import LARGEST, MARK_NAMES, is_text, to_numbers, unusable
from knnexp.datasets.reading.identifiers import suspect
from knnexp.datasets.reading.tables import Table, is_empty


def candidate_columns(
    table: Table, label: int, ignore: Sequence[str], features: Sequence[str] | None
) -> tuple[list[int], list[str]]:
    """Return the columns that the options leave in play, and notes on the others."""
    for name in ignore:
        if name not in table.names:
            table.find(name, "from --ignore")
    names = table.keys
    notes = [f"Left out, as asked: {quoted_list(ignore)}."] if ignore else []
    if features is not None:
        chosen = [table.find(name, "from --features") for name in dict.fromkeys(features)]
        if label in chosen:
            raise KnnexpError(
                f"The label {quoted(names[label])} cannot also be a feature. "
                "Take it out of --features."
            )
        return [column for column in chosen if names[column] not in ignore], notes

    chosen = []
    for column, name in enumerate(table.names):
        if column == label or names[column] in ignore:
            continue
        if name in table.index:
            notes.append(_left_out(table, column, "it is the stored index"))
        elif name or not is_empty(table.columns[column]).all():
            chosen.append(column)
    return chosen, notes


def choose_features(
    table: Table, columns: list[int], mark: str, *, as_given: bool
) -> tuple[np.ndarray, list[int], list[str]]:
    """Return X, the columns that it holds, and notes on IDs and constants that were left out."""
    values = _values(table, columns, mark)
    kept, constant, notes = [], [], []
    for position, column in enumerate(columns):
        name = table.names[column]
        suspicion = None if as_given else suspect(name, position, values)
        if suspicion and suspicion.certain:
            notes.append(_left_out(table, column, suspicion.reason))
            continue
        if suspicion:
            raise KnnexpError(
                f"{table.path}, {table.title(column)} may be a row number or an ID: "
                f"{suspicion.reason}. Leave it out with --ignore {_option(table, column)}, or, "
                "if it is a measurement, list the columns to use with --features."
            )
        if not as_given and _is_constant(table, column, values[position]):
            constant.append(table.keys[column])
            continue
        _check_cells(table, column, values[position], mark)
        kept.append(position)
    if constant:
        notes.append(f"Left out, with the same value in every row: {quoted_list(constant)}.")
    if not kept:
        raise KnnexpError(
            " ".join([f"{table.path} has no feature beside its label.", *notes])
            + " Add columns of numbers, or list the columns to use with --features."
        )
    table.release(columns)
    return _as_rows(values, kept), [columns[position] for position in kept], notes


def read_features(table: Table, columns: list[int], mark: str) -> np.ndarray:
    """Return exactly these columns as X."""
    values = _values(table, columns, mark)
    for position, column in enumerate(columns):
        _check_cells(table, column, values[position], mark)
    table.release(columns)
    return np.ascontiguousarray(values.T)


def _values(table: Table, columns: list[int], mark: str) -> np.ndarray:
    values = np.empty((len(columns), len(table)))
    for position, column in enumerate(columns):
        values[position] = to_numbers(table.columns[column], mark)
    return values


def _as_rows(values: np.ndarray, kept: list[int]) -> np.ndarray:
    X = np.empty((values.shape[1], len(kept)))
    for start in range(0, len(X), 1024):
        X[start : start + 1024] = values[kept, start : start + 1024].T
    return X


def _is_constant(table: Table, column: int, values: np.ndarray) -> bool:
    if np.isnan(values).all():
        return len(table.columns[column].unique()) == 1
    return bool(np.isfinite(values).all() and is_constant(values))


def _left_out(table: Table, column: int, reason: str) -> str:
    return f"Left out {table.title(column)}: {reason}. To use it, list it in --features."


def _option(table: Table, column: int) -> str:
    return quoted(table.keys[column])


def _check_cells(table: Table, column: int, values: np.ndarray, mark: str) -> None:
    rows = np.flatnonzero(unusable(values))
    if len(rows):
        _refuse_cell(table, int(rows[0]), column, mark, others=len(rows) - 1)


def _refuse_cell(table: Table, row: int, column: int, mark: str, others: int) -> NoReturn:
    cells = table.columns[column].slice(row, 1)
    text = quoted(str(cells[0].as_py()))
    other_mark = "," if mark == "." else "."
    if is_empty(cells)[0]:
        fault, fix = "the cell is empty", "Fill it in or delete the row"
    elif abs(to_numbers(cells, mark)[0]) > LARGEST:
        fault, fix = f"{text} is too large (the limit is {LARGEST:g})", "Correct it"
    elif is_text(cells) and np.isfinite(to_numbers(cells, other_mark)[0]):
        fault = f"{text} does not fit the decimal {MARK_NAMES[mark]} that the file is read with"
        fix = "Use one decimal mark throughout, name it with --decimal"
    else:
        fault, fix = f"{text} is not a number", "Replace it with a number or delete the row"
    more = f" (the first of {others + 1:,} such cells in the column)" if others else ""
    raise KnnexpError(
        f"{table.place(row, column)}: {fault}{more}. {fix}, or leave the column out with "
        f"--ignore {_option(table, column)}."
    )
