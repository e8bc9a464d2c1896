"""Which columns of a table are features."""

from collections import Counter, defaultdict

import numpy as np

from knnexp.basics.text import quoted
from knnexp.datasets.constants import is_constant
from knnexp.datasets.reading import cells
from knnexp.datasets.reading.identifiers import is_identifier
from knnexp.datasets.reading.tables import Column, Table

MOST_LEVELS = 60


def choose_features(table: Table) -> None:
    """Judge each column on the rows in use. Those in --features are taken at the user's word."""
    remarks, columns = table.remarks, _candidates(table)
    for column in columns:
        column.levels = None if column.is_numeric else cells.levels(column.cells.filter(table.used))
    _convert(table, columns)
    as_given, names = remarks.options["features"] is not None, Counter(c.name for c in columns)
    values, left_out = [column.values for column in columns], defaultdict[str, list[str]](list)
    for column in columns:
        known, strays = column.values[table.used & ~np.isnan(column.values)], _strays(table, column)
        most = MOST_LEVELS if as_given or column.is_category else max(2, len(known) / 2)
        is_free_text = len(column.levels or ()) > min(most, MOST_LEVELS)
        if as_given and (is_free_text or not len(known) + len(strays)):
            remarks.refuse(f"{table.source}, {column} is empty or free text.", ignore=column.key)
        elif not as_given and 2 * (len(known) + len(strays)) < table.used.sum():
            left_out["as mostly gaps"] += [column.key] if column.name or len(known) else []
        elif not as_given and is_identifier(table, column, values):
            continue
        elif is_free_text:
            left_out["as free text, with too many values for a category"].append(column.key)
        elif strays:
            _refuse_strays(table, column, strays)
        elif not as_given and is_constant(known):
            left_out["with the same value in every row"].append(column.key)
        elif column.name and names[column.name] > 1:
            fault = f"{table.source} has {names[column.name]} columns called {quoted(column.name)}."
            remarks.refuse(f"{fault} Rename one.", ignore=str(table.columns.index(column) + 1))
            names[column.name] -= 1
        else:
            table.features.append(column)
    for reason, keys in left_out.items():
        remarks.name(f"Left out, {reason}: {{}}.", keys)
    remarks.name("Taken as categories: {}.", [c.key for c in table.features if c.levels])
    alike = [name for column in table.features for name in cells.alike(column.levels or ())]
    remarks.name("The levels {} look alike, but count as different.", alike)


def match_features(test: Table, train: Table) -> None:
    """Find the training rows' features among the test file's columns, by name."""
    for model in train.features:
        with test.remarks.catching(ignore=model.key):
            test.features.append(test.find(model.key, "a feature", by_number=False))
            test.features[-1].levels = model.levels
    _convert(test, test.features, train.mark if test.separator == train.separator else None)
    for column in test.features:
        if strays := _strays(test, column):
            _refuse_strays(test, column, strays)


def _candidates(table: Table) -> list[Column]:
    ignore, listed = table.remarks.options["ignore"], table.remarks.options["features"]
    taken = {table.label, table.group, *(c for c in table.columns if c.name in ignore)}
    names = {column.name for column in table.columns}
    taken |= {table.find(key, "from --ignore") for key in ignore if key not in names}
    table.remarks.name("Left out, as asked: {}.", ignore)
    chosen = [table.find(key, "from --features") for key in dict.fromkeys(listed or ())]
    if table.label in chosen:
        table.remarks.refuse("The label cannot also be a feature. Take it out of --features.")
    return [c for c in (table.columns if listed is None else chosen) if c not in taken]


def _convert(table: Table, columns: list[Column], usual: str | None = None) -> None:
    """Give the columns their values, and ask for the decimal mark if they hang on a guess."""
    numeric = [c for c in columns if c.levels is None]
    numeric += [table.label] if table.label and table.label.is_numeric else []
    texts = {c: cells.bare(c.cells) for c in numeric if not table.mark and cells.is_text(c.cells)}
    table.mark = table.mark or next(filter(None, map(cells.proven_mark, texts.values())), usual)
    for column, bare in texts.items():
        # Where commas separate the columns, nobody writes a thousand as 1.000.
        signs = "," if table.separator in (",", None) else ".,"
        rows = np.flatnonzero(cells.matches(bare, rf"^[+\-−]?[1-9]\d?\d?[{signs}]\d{{3}}$"))
        if len(rows) and not table.mark:
            sign, other = (",", ".") if "," in (text := str(bare[rows[0]])) else (".", ",")
            table.mark = "." if table.separator == "," else sign
            table.remarks.refuse(
                f"{table.place(rows[0], column)}: the {sign!r} in {text} could mark decimals or "
                f"thousands. Give --decimal '{sign}' if it is {text.replace(',', '.')}, or "
                f"--decimal '{other}' if it is {text.replace(sign, '')}.",
                decimal=table.mark,
            )
    for column in columns:
        column.values = cells.to_values(column.cells, column.levels, table.mark)


def _strays(table: Table, column: Column) -> list[int]:
    odd = table.used & ~(np.abs(column.values) <= cells.LARGEST) & (column.levels is None)
    return np.flatnonzero(odd & ~cells.is_gap(column.cells)).tolist() if odd.any() else []


def _refuse_strays(table: Table, column: Column, rows: list[int]) -> None:
    cell, fault = column.cells[rows[0] : rows[0] + 1], "is not a number"
    if not np.isnan(column.values[rows[0]]):
        fault = f"is too large (the limit is {cells.LARGEST:g})"
    elif cells.matches(cells.bare(cell), cells.ANY_NUMBER)[0]:
        fault = f"does not fit the decimal mark {table.mark or '.'!r}, which --decimal sets"
    fault += f" (the first of {len(rows):,} such cells)" if rows[1:] else ""
    fault = f"{table.place(rows[0], column)}: {quoted(str(cell[0]))} {fault}. Correct or empty it"
    table.remarks.refuse(f"{fault}, or give --ignore {quoted(column.key)}.", ignore=column.key)
