"""Which columns of a table are features.

IDs need special care: in a file that is sorted by its label, an ID predicts the label perfectly.
"""

import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted
from knnexp.datasets.reading import cells
from knnexp.datasets.reading.dates import holds_dates
from knnexp.datasets.reading.tables import Column, Table
from knnexp.datasets.reading.text_layout import GAPS
from knnexp.datasets.reading.vectors import unpack
from knnexp.datasets.transforms import is_constant

MOST_LEVELS = 60
_ID_NAME = re.compile(
    r"id|uid|uuid|guid|idx|identifier|row ?(id|no|nr|num|number|names?|index)|unnamed \d+( \d+)?"
    r"|(sample|record|case) (id|no|nr|number)|index level \d+"
)
_ID_WORD = re.compile(r"(user|customer|patient|subject|sample|item|order|u|uu|gu)?id|identifier")
# These names may also be measurements, so the column's values must look like an ID too.
_COUNTER_NAME = re.compile(
    r"#|index|level \d|row|line|key|obs|observation|sample|record|case|serial|subject|patient"
    r"|(.* )?(no|nr|num|number|code)"
)
_FEWEST_ROWS = 10
_FEWEST_GROUPS = 5


def choose_features(table: Table) -> None:
    """Judge each column on the rows in use. Those in --features are not doubted."""
    remarks, as_given = table.remarks, table.remarks.options["features"] is not None
    columns = _candidates(table)
    dates = [] if as_given else [column for column in columns if holds_dates(column)]
    left_out = defaultdict(list, {"as dates or times": [column.key for column in dates]})
    columns = [*unpack(table, column) for column in columns if column not in dates]
    for column in columns:
        if not column.is_numeric:  # A declared category may have a level called NA.
            gaps = {""} if column.is_category else GAPS
            column.levels = cells.levels(column.cells.filter(table.used), gaps)
    _convert(table, columns)
    values, names = [c.values for c in columns], Counter(c.name for c in columns if c.name)
    strays = {column: _strays(table, column) for column in columns}
    _refuse_transposed(table, names, strays)
    for column in columns:
        known = column.values[table.used & ~np.isnan(column.values)]
        filled, rows = len(known) + len(strays[column]), table.used.sum()
        most = MOST_LEVELS if as_given or column.is_category else max(2, len(known) / 2)
        is_free_text = len(column.levels or ()) > min(most, MOST_LEVELS)
        # In a category a gap is a level, so it counts as a value.
        has_gap_level = bool(column.levels) and filled < rows
        if as_given and (is_free_text or not filled):
            remarks.refuse(f"{table.source}, {column} is empty or free text.", ignore=column.key)
        elif not as_given and 2 * filled < rows and not has_gap_level:
            left_out["as mostly gaps"] += [column.key] if column.name or len(known) else []
        elif not as_given and _is_identifier(table, column, values):
            continue
        elif is_free_text:
            left_out["as free text, with too many values for a category"].append(column.key)
        elif strays[column]:
            _refuse_strays(table, column, strays[column])
        elif not as_given and not has_gap_level and is_constant(known):
            left_out["with the same value in every row"].append(column.key)
        elif names[column.name] > 1:
            fault = f"{table.source} has {names[column.name]} columns called {quoted(column.name)}."
            remarks.refuse(f"{fault} Rename one.", ignore=str(table.columns.index(column) + 1))
            names[column.name] -= 1
        else:
            table.features.append(column)
    for reason, keys in left_out.items():
        remarks.name(f"Left out, {reason}: {{}}.", keys)
    categories = [column for column in table.features if column.levels]
    remarks.name("Taken as categories: {}.", [column.key for column in categories])
    advice = None if as_given else "If they differ, list the column in --features."
    for column in categories:
        spellings = column.cells.filter(table.used & ~np.isnan(column.values)).unique()
        table.check_spellings(
            column, spellings.cast("string").to_pylist(), advice, ignore=column.key
        )


def match_features(test: Table, train: Table) -> None:
    """Find the training rows' features among the test file's columns, by name."""
    elements: dict[str, Column] = {}
    for key, length in train.vectors.items():
        elements |= {c.key: c for c in unpack(test, test.find(key, "a feature", by_number=False))}
        if test.vectors.get(key) != length:
            raise KnnexpError(
                f"{test.source} needs vectors of {length:,} numbers in {quoted(key)}."
            )
    for model in train.features:
        with test.remarks.catching(ignore=model.key):
            column = elements.get(model.key) or test.find(model.key, "a feature", by_number=False)
            if cells.is_list(column.cells):
                raise KnnexpError(f"{test.source}, {column} holds lists, unlike the training file.")
            column.levels = model.levels
            test.features.append(column)
    _convert(test, test.features, train.mark if test.separator == train.separator else None)
    for column in test.features:
        if strays := _strays(test, column):
            _refuse_strays(test, column, strays)


def _refuse_transposed(table: Table, names: Counter[str], strays: dict[Column, list[int]]) -> None:
    """With its samples in columns, a table would get the same complaint about each of them."""
    word_rows = Counter(rows[0] for rows in strays.values() if rows)
    if names.total() - len(names) >= max(4, len(strays) / 3):
        name, count = names.most_common(1)[0]
        sign, other = f"{count} columns are called {quoted(name)}", "give each column its own name"
    elif word_rows and max(word_rows.values()) >= max(4, 0.9 * (len(strays) - 1)):
        row = table.row_number(word_rows.most_common(1)[0][0])
        sign, other = f"row {row} has words where the others have numbers", "delete that row"
    else:
        return
    raise KnnexpError(f"{table.transposed(sign)} Otherwise, {other}.")


def _candidates(table: Table) -> list[Column]:
    ignore, listed = table.remarks.options["ignore"], table.remarks.options["features"]
    taken = {table.label, table.group, table.time, *(c for c in table.columns if c.name in ignore)}
    names = {column.name for column in table.columns}
    taken |= {table.find(key, "from --ignore") for key in ignore if key not in names}
    table.remarks.name("Left out, as asked: {}.", ignore)
    chosen = [table.find(key, "from --features") for key in dict.fromkeys(listed or ())]
    if table.label in chosen:
        table.remarks.refuse("The label cannot also be a feature. Take it out of --features.")
    return [c for c in (table.columns if listed is None else chosen) if c not in taken]


def _convert(table: Table, columns: list[Column], usual: str | None = None) -> None:
    """Convert the cells to values. Ask for the decimal mark if the cells leave it in doubt."""
    numeric = [c for c in columns if c.levels is None]
    numeric += [c for c in (table.label, table.time) if c and c.is_numeric]
    texts = {c: cells.bare(c.cells) for c in numeric if not table.mark and cells.is_text(c.cells)}
    table.mark = table.mark or next(filter(None, map(cells.proven_mark, texts.values())), usual)
    for column, amounts in texts.items():
        # Where commas separate the columns, nobody writes a thousand as 1.000.
        signs = "," if table.separator in (",", None) else ".,"
        rows = np.flatnonzero(cells.matches(amounts, rf"^[+\-−]?[1-9]\d?\d?[{signs}]\d{{3}}$"))
        if len(rows) and not table.mark:
            sign, other = (",", ".") if "," in (text := str(amounts[rows[0]])) else (".", ",")
            table.mark = "." if table.separator == "," else sign
            table.remarks.refuse(
                f"{table.place(rows[0], column)}: the {sign!r} in {text} could mark decimals or "
                f"thousands. Give --decimal '{sign}' if it is {text.replace(',', '.')}, or "
                f"--decimal '{other}' if it is {text.replace(sign, '')}.",
                decimal=table.mark,
            )
    for column in columns:
        if column.levels is None:
            column.values = cells.to_numbers(column.cells, table.mark)
        else:
            column.values = cells.to_codes(column.cells, column.levels)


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


class Suspicion(NamedTuple):
    certain: bool
    reason: str
    groups_rows: bool = False


def _is_identifier(table: Table, column: Column, columns: list[np.ndarray]) -> bool:
    """Leave out a certain ID, or ask about a possible one. `columns` has every column's values."""
    if not (doubt := _suspect(column, columns)):
        return False
    is_taken = table.group or table.time or table.remarks.options["independent"]
    is_taken = is_taken or any("group" in way_out for _, way_out in table.remarks.faults)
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
    if not column.is_numeric:
        return None
    return suspect_values(column.values, columns, is_first=is_first, named=named)


def suspect_values(
    column: Any, columns: Any, *, is_first: bool, named: bool = False
) -> Suspicion | None:
    """Judge a column of whole numbers by its values. `named` says that its name is a hint too."""
    values = column[np.isfinite(column)]
    rows, low, span = len(values), values.min(), float(values.max()) - float(values.min()) + 1
    if span < rows / 3:
        return None
    keys = values[np.sort(np.unique(values, return_index=True)[1])]
    if len(keys) < (3 if named else _FEWEST_ROWS):
        return None
    if not _is_key(column, columns):
        # A measurement repeats at least as often as uniform draws from its range would.
        by_chance = rows + span * np.expm1(-rows / span)
        repeats = rows - len(keys)
        if (named and repeats < rows / 10) or (by_chance > 30 and repeats < by_chance / 4):
            return Suspicion(False, "nearly every row has a whole number of its own")
        return None
    rising = bool((keys[1:] > keys[:-1]).all())
    if span == len(keys) and (named or (rising and low in (0, 1))):
        return Suspicion(True, "it numbers the rows")
    # n measurements in this span all differ with a probability of about exp(-n² / (2 span)).
    crowded = span == len(keys) or len(keys) ** 2 / (2 * span) > 14
    if named or crowded or (rising and is_first):
        return Suspicion(False, "each row has a whole number of its own")
    return None


def _is_key(values: np.ndarray, columns: Any) -> bool:
    """Tell whether a value is repeated only where the whole row is."""
    _, first, group = np.unique(values, return_index=True, return_inverse=True)
    again = np.flatnonzero((first[group] != np.arange(len(values))) & np.isfinite(values))[:200]
    same = (np.array_equal(c[again], c[first[group[again]]], equal_nan=True) for c in columns)
    return not len(again) or (len(columns) > 1 and all(same))
