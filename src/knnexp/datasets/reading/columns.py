"""Which columns of a table are features, and their values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted, quoted_list
from knnexp.datasets.constants import is_constant
from knnexp.datasets.reading import cells as cell
from knnexp.datasets.reading.cells import LARGEST, MARK_NAMES, is_gap, to_codes, to_names
from knnexp.datasets.reading.identifiers import suspect
from knnexp.datasets.reading.refusals import Refusals
from knnexp.datasets.reading.tables import Table

MOST_LEVELS = 60


@dataclass
class Features:
    """`levels` has the sorted levels of each category, and None for each column of numbers."""

    X: np.ndarray
    names: list[str]
    levels: list[pa.Array | None]
    notes: list[str]


def choose_features(
    table: Table, roles: Sequence[int | None], rows: np.ndarray, refusals: Refusals
) -> Features:
    """Judge each column on the `rows` that have a label. `roles` are the label and the group."""
    as_given = refusals.options["features"] is not None
    columns = _candidates(table, roles, refusals.options["ignore"], refusals.options["features"])
    numeric = {c for c in {*columns, roles[0]} if c is not None and _holds_numbers(table, c)}
    settle_mark(table, sorted(numeric, key=lambda c: (c == roles[0], c)), refusals)
    values, levels = np.empty((len(columns), table.rows)), []
    for position, column in enumerate(columns):
        names = None if column in numeric else to_names(table.columns[column]).filter(rows)
        levels.append(None if names is None else names.unique().drop_null().sort())
        values[position] = _values(table, column, levels[-1])

    kept, notes = [], []
    left_out: dict[str, list[str]] = defaultdict(list)
    for position, column in enumerate(columns):
        key, found, title = table.key(column), levels[position], table.title(column)
        known = values[position][rows & ~np.isnan(values[position])]
        is_sparse = 2 * np.sum(rows & is_gap(table.columns[column])) > rows.sum()
        if found is not None:
            is_sparse = 2 * len(known) < rows.sum()
        is_declared = as_given or column in table.categories
        most = min(MOST_LEVELS, np.inf if is_declared else max(2, len(known) / 2))
        is_free_text = found is not None and len(found) > most
        if as_given and (is_free_text or not len(known)):
            fault = "is free text" if is_free_text else "is empty"
            refusals.add(f"{table.source}, {title} {fault}, so it cannot be a feature.", ignore=key)
        elif column in table.index and not as_given:
            notes.append(f"Left out {title}: it is the stored index.")
        elif is_sparse and not as_given:
            left_out["as mostly gaps"] += [key] if table.names[column] or len(known) else []
        elif not as_given and (
            doubt := suspect(table.names[column], position, values, found is not None)
        ):
            can_group = doubt.groups_rows and refusals.options["group"] is None
            advice = (
                f"If rows with one value belong together, give --group {quoted(key)}. " * can_group
            )
            if doubt.certain:
                notes.append(
                    f"Left out {title}: {doubt.reason}. {advice}To use it, list it in --features."
                )
                continue
            refusals.add(
                f"{table.source}, {title} may be a row number or an ID: {doubt.reason}. {advice}"
                f"{'Or leave' if advice else 'Leave'} it out with --ignore {quoted(key)}, or, "
                "if it is a measurement, list the columns to use with --features.",
                **{"group" if can_group else "ignore": key},
            )
        elif is_free_text:
            left_out["as free text, with too many values for a category"].append(key)
        elif found is None and _refuse_strays(table, column, values[position], rows, refusals):
            continue
        elif not as_given and is_constant(known):
            left_out["with the same value in every row"].append(key)
        else:
            with refusals.catching(ignore=key):
                table.find(
                    table.names[column] or key, "a feature"
                )  # refuses a name that comes twice
                kept.append(position)
    notes += [f"Left out, {why}: {quoted_list(keys)}." for why, keys in left_out.items() if keys]
    if not kept:
        nothing = f"{table.source} has no feature that can be used."
        refusals.add(" ".join([nothing, *notes, "Add columns of numbers or categories."]))
    keys = [table.key(columns[position]) for position in kept]
    if categories := [key for key, p in zip(keys, kept, strict=True) if levels[p] is not None]:
        notes.append(f"Taken as categories: {quoted_list(categories)}.")
    return Features(_as_rows(table, columns, values, kept), keys, [levels[p] for p in kept], notes)


def same_features(
    table: Table, train: Features, rows: np.ndarray, refusals: Refusals
) -> np.ndarray:
    """Return the test file's X: the training file's columns, matched by name."""
    found = {}
    for position, name in enumerate(train.names):
        with refusals.catching(ignore=name):
            found[position] = table.find(name, "a feature of the training rows", by_number=False)
    settle_mark(table, [c for p, c in found.items() if train.levels[p] is None], refusals)
    values = np.zeros((len(train.names), table.rows))
    for position, column in found.items():
        values[position] = _values(table, column, train.levels[position])
        if train.levels[position] is None:
            _refuse_strays(table, column, values[position], rows, refusals)
    return _as_rows(table, list(found.values()), values, list(range(len(values))))


def _candidates(
    table: Table, roles: Sequence[int | None], ignore: list[str], features: list[str] | None
) -> list[int]:
    ignored = {column for column, name in enumerate(table.names) if name in ignore}
    ignored |= {table.find(key, "from --ignore") for key in ignore if key not in table.names}
    if features is None:
        return [c for c in range(len(table.names)) if c not in ignored and c not in roles]
    chosen = list(dict.fromkeys(table.find(key, "from --features") for key in features))
    for column in set(chosen) & set(roles[:1]):
        raise KnnexpError(f"The label, {table.title(column or 0)}, cannot also be a feature.")
    return [column for column in chosen if column not in ignored and column not in roles]


def _holds_numbers(table: Table, column: int) -> bool:
    return column not in table.categories and cell.holds_numbers(table.columns[column])


def settle_mark(table: Table, columns: list[int], refusals: Refusals) -> None:
    """Find the decimal mark of these columns of numbers, or ask if their values hang on a guess."""
    texts = [column for column in columns if cell.is_text(table.columns[column])]
    for column in texts:
        table.mark = table.mark or cell.proven_mark(cell.bare(table.columns[column]))
    table.mark = table.mark or table.likely_mark
    for column in [] if table.mark else texts:
        bare = cell.bare(table.columns[column])
        for row in np.flatnonzero(cell.matches(bare, cell.EITHER_WAY)).tolist():
            text = bare[row].as_py()
            sign, other = ",." if "," in text else ".,"
            # Where commas separate the columns, nobody writes a thousand as 1.000.
            if sign == "," or table.separator not in (",", None):
                table.mark = "." if table.separator == "," else sign
                return refusals.add(
                    f"{table.place(row, column)}: the {sign!r} in {text} could mark decimals or "
                    f"thousands. Give --decimal '{sign}' if it is {text.replace(',', '.')}, or "
                    f"--decimal '{other}' if it is {text.replace(sign, '')}.",
                    decimal=table.mark,
                )


def _values(table: Table, column: int, levels: pa.Array | None) -> np.ndarray:
    if levels is None:
        return cell.to_numbers(table.columns[column], table.mark or ".")
    return to_codes(to_names(table.columns[column]), levels)


def _as_rows(table: Table, columns: list[int], values: np.ndarray, kept: list[int]) -> np.ndarray:
    for column in columns:  # Their memory is needed for X.
        table.columns[column] = pa.chunked_array([], pa.string())
    pa.default_memory_pool().release_unused()
    X = np.empty((values.shape[1], len(kept)))
    for start in range(0, len(X), 1024):
        X[start : start + 1024] = values[kept, start : start + 1024].T
    return X


def _refuse_strays(
    table: Table, column: int, values: np.ndarray, rows: np.ndarray, refusals: Refusals
) -> bool:
    cells, mark = table.columns[column], table.mark or "."
    strays = np.flatnonzero(rows & ~(np.abs(values) <= LARGEST) & ~is_gap(cells)).tolist()
    if not strays:
        return False
    row, key = strays[0], table.key(column)
    if not np.isnan(values[row]):
        fault = f"is too large (the limit is {LARGEST:g})"
    elif cell.matches(cell.bare(cells[row : row + 1]), cell.ANY_NUMBER)[0]:
        fault = f"does not fit the file's decimal {MARK_NAMES[mark]}, which --decimal sets"
    else:
        fault = "is not a number"
    more = f" (the first of {len(strays):,} such cells in the column)" if strays[1:] else ""
    refusals.add(
        f"{table.place(row, column)}: {quoted(str(cells[row].as_py()))} {fault}{more}. Correct or "
        f"empty the cell, or leave the column out with --ignore {quoted(key)}.",
        ignore=key,
    )
    return True
