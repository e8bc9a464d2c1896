"""Which columns of a table are features, and their values."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa

from knnexp.basics.text import quoted
from knnexp.datasets.constants import is_constant
from knnexp.datasets.reading import cells
from knnexp.datasets.reading.identifiers import suspect
from knnexp.datasets.reading.remarks import Remarks
from knnexp.datasets.reading.tables import Column, Table

MOST_LEVELS = 60
# For each feature's key: a category's sorted levels, or None for numbers.
Levels = dict[str, pa.Array | None]


def choose_features(table: Table, remarks: Remarks) -> tuple[np.ndarray, Levels]:
    """Judge each column on the rows in use. Those in --features are taken at the user's word."""
    as_given, columns = remarks.options["features"] is not None, _candidates(table, remarks)
    settle_mark(table, [c for c in (*columns, table.label) if c and c.is_numeric], remarks)
    levels = [None if c.is_numeric else cells.levels(c.cells.filter(table.used)) for c in columns]
    values, kept = _values(table, columns, levels), {}
    left_out, names = defaultdict(list), Counter(column.name for column in columns)
    for place, (column, found) in enumerate(zip(columns, levels, strict=True)):
        known = values[place][table.used & ~np.isnan(values[place])]
        strays = _strays(table, column, values[place]) if found is None else []
        most = MOST_LEVELS if as_given or column.is_category else max(2, len(known) / 2)
        is_free_text = found is not None and len(found) > min(most, MOST_LEVELS)
        if as_given and (is_free_text or not len(known) + len(strays)):
            remarks.refuse(f"{table.source}, {column} is empty or free text.", ignore=column.key)
        elif not as_given and 2 * (len(known) + len(strays)) < table.used.sum():
            left_out["as mostly gaps"] += [column.key] if column.name or len(known) else []
        elif not as_given and _is_identifier(table, column, place, values, remarks):
            continue
        elif is_free_text:
            left_out["as free text, with too many values for a category"].append(column.key)
        elif strays:
            _refuse_strays(table, column, strays, remarks)
        elif not as_given and is_constant(known):
            left_out["with the same value in every row"].append(column.key)
        elif column.name and names[column.name] > 1:
            fault = f"{table.source} has {names[column.name]} columns called {quoted(column.name)}."
            remarks.refuse(f"{fault} Rename one.", ignore=str(table.columns.index(column) + 1))
            names[column.name] -= 1
        else:
            kept[place] = column.key
    for reason, keys in left_out.items():
        remarks.name(f"Left out, {reason}: {{}}.", keys)
    categories = {key: found for place, key in kept.items() if (found := levels[place]) is not None}
    remarks.name("Taken as categories: {}.", list(categories))
    alike = [name for found in categories.values() for name in cells.alike(found.to_pylist())]
    remarks.name("The levels {} look alike, but count as different.", alike)
    return _as_rows(columns, values, list(kept)), {key: levels[p] for p, key in kept.items()}


def same_features(table: Table, train: Table, levels: Levels, remarks: Remarks) -> np.ndarray:
    """Return the test rows' X, with the columns matched by name."""
    found = {}
    for key in levels:
        with remarks.catching(ignore=key):
            found[table.find(key, "a feature of the training rows", by_number=False)] = levels[key]
    numeric = [column for column in found if found[column] is None]
    usual = train.mark if table.separator == train.separator else None
    settle_mark(
        table, [*numeric, *(c for c in [table.label] if c and c.is_numeric)], remarks, usual
    )
    values = _values(table, list(found), list(found.values()))
    for column, numbers in zip(found, values, strict=True):
        if found[column] is None and (strays := _strays(table, column, numbers)):
            _refuse_strays(table, column, strays, remarks)
    return _as_rows(list(found), values, list(range(len(found))))


def settle_mark(
    table: Table, columns: list[Column], remarks: Remarks, usual: str | None = None
) -> None:
    """Find the decimal mark of these columns of numbers, or ask if their values hang on a guess."""
    texts = {c: cells.bare(c.cells) for c in columns if not table.mark and cells.is_text(c.cells)}
    table.mark = table.mark or next(filter(None, map(cells.proven_mark, texts.values())), usual)
    for column, bare in {} if table.mark else texts.items():
        for row in np.flatnonzero(cells.matches(bare, cells.EITHER_WAY)).tolist():
            sign, other = (",", ".") if "," in (text := bare[row].as_py()) else (".", ",")
            # Where commas separate the columns, nobody writes a thousand as 1.000.
            if sign == "," or table.separator not in (",", None):
                table.mark = "." if table.separator == "," else sign
                fault = (
                    f"{table.place(row, column)}: the {sign!r} in {text} could mark decimals or "
                    f"thousands. Give --decimal '{sign}' if it is {text.replace(',', '.')}, or "
                    f"--decimal '{other}' if it is {text.replace(sign, '')}."
                )
                return remarks.refuse(fault, decimal=table.mark)


def _candidates(table: Table, remarks: Remarks) -> list[Column]:
    ignore, features = remarks.options["ignore"], remarks.options["features"]
    taken = {table.label, table.group, *(c for c in table.columns if c.name in ignore)}
    taken |= {table.find(k, "from --ignore") for k in {*ignore} - {c.name for c in table.columns}}
    remarks.name("Left out, as asked: {}.", ignore)
    chosen = (
        table.columns if features is None else [table.find(k, "from --features") for k in features]
    )
    if features and table.label in chosen:
        remarks.refuse("The label cannot also be a feature. Take it out of --features.")
    return [column for column in dict.fromkeys(chosen) if column not in taken]


def _is_identifier(
    table: Table, column: Column, place: int, values: np.ndarray, remarks: Remarks
) -> bool:
    if not (doubt := suspect(column, place, values)):
        return False
    key = column.key
    can_group = (
        doubt.groups_rows and not table.group and all("group" not in f[1] for f in remarks.faults)
    )
    advice = f"If rows with one value belong together, give --group {quoted(key)}. " * can_group
    if doubt.certain:
        remarks.notes.append(f"Left out {column}: {doubt.reason}. {advice}--features can list it.")
    else:
        fault = (
            f"{table.source}, {column} may be a row number or an ID: {doubt.reason}. {advice}"
            f"--ignore {quoted(key)} leaves it out, and listing it in --features uses it."
        )
        remarks.refuse(fault, **{"group" if can_group else "ignore": key})
    return True


def _values(table: Table, columns: list[Column], levels: list[pa.Array | None]) -> np.ndarray:
    values, mark = np.empty((len(columns), table.rows)), table.mark or "."
    for row, c, found in zip(values, columns, levels, strict=True):
        row[:] = (
            cells.to_numbers(c.cells, mark) if found is None else cells.to_codes(c.cells, found)
        )
    return values


def _as_rows(columns: list[Column], values: np.ndarray, kept: list[int]) -> np.ndarray:
    for column in columns:  # Their memory is needed for X.
        column.cells = None
    pa.default_memory_pool().release_unused()
    X = np.empty((values.shape[1], len(kept)))
    for start in range(0, len(X), 1024):
        X[start : start + 1024] = values[kept, start : start + 1024].T
    return X


def _strays(table: Table, column: Column, values: np.ndarray) -> list[int]:
    unusable = table.used & ~(np.abs(values) <= cells.LARGEST)
    return np.flatnonzero(unusable & ~cells.is_gap(column.cells)).tolist() if unusable.any() else []


def _refuse_strays(table: Table, column: Column, rows: list[int], remarks: Remarks) -> None:
    cell = column.cells[rows[0] : rows[0] + 1]
    fault = "is not a number"
    if not np.isnan(cells.to_numbers(cell, table.mark or ".")[0]):
        fault = f"is too large (the limit is {cells.LARGEST:g})"
    elif cells.matches(cells.bare(cell), cells.ANY_NUMBER)[0]:
        fault = f"does not fit the decimal mark {table.mark or '.'!r}, which --decimal sets"
    more = f" (the first of {len(rows):,} such cells)" if rows[1:] else ""
    fault = f"{table.place(rows[0], column)}: {quoted(str(cell[0]))} {fault}{more}."
    advice = f"Correct or empty it, or give --ignore {quoted(column.key)}."
    remarks.refuse(f"{fault} {advice}", ignore=column.key)
