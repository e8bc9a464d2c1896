"""Weka's ARFF, dense or sparse. No library for Python follows its rules for comments and tabs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted
from knnexp.datasets.reading.cells import Cells, is_gap, to_cells, to_columns
from knnexp.datasets.reading.tables import Table
from knnexp.datasets.reading.text_layout import Record, open_text, tidy

# Text in either kind of quotes, a comment, a brace or a word. Commas and spaces only separate.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_DATE_PARTS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "'": ""}


class Attribute(NamedTuple):
    name: str
    kind: str  # "{" for a nominal attribute.
    details: list[str]  # Its values if it is nominal, or the format of a date.


def read_arff(table: Table, path: Path) -> None:
    lines: list[int] = []
    with open_text(path) as file:
        tokens = ((number, words) for number, line in enumerate(file, 1) if (words := _split(line)))
        attributes = _header(path, tokens)
        columns = to_columns(_rows(table, tokens, attributes, lines), len(attributes))
    table.mark, table.row_number = ".", lines.__getitem__
    for (name, kind, details), cells in zip(attributes, columns, strict=True):
        cells = pc.if_else(is_gap(cells, {"?"}), None, cells)
        table.add(name, _as_dates(cells, details) if kind == "date" else cells, kind == "{")
        if kind == "{" and not (is_declared := is_gap(cells, {*details})).all():
            row = int(is_declared.argmin())
            fault = f"{table.place(row, table.columns[-1])}: {quoted(str(cells[row]))}"
            raise KnnexpError(f"{fault} is not among the values that its @attribute line lists.")


def _split(line: str) -> list[str]:
    if not any(sign in line for sign in "'\"%{"):  # Most lines are plain, and this is faster.
        return line.replace(",", " ").split()
    return [token for token in _TOKEN.findall(line) if not token.startswith("%")]


def _unquoted(token: str) -> str:
    if token[0] in "'\"" and token[-1] == token[0]:
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return token


def _header(path: Path, tokens: Iterator[Record]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for line, (keyword, *words) in tokens:
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() == "@attribute":
            if len(words) < 2 or words[1].lower() == "relational":
                raise KnnexpError(
                    f"{path}, row {line}: an attribute needs a name and a plain type."
                )
            details = [_unquoted(word) for word in words[2:] if word != "}"]
            attributes.append(Attribute(tidy(_unquoted(words[0])), words[1].lower(), details))
    raise KnnexpError(f"{path} needs @attribute lines, and then a line with @data.")


def _rows(
    table: Table, tokens: Iterator[Record], attributes: list[Attribute], lines: list[int]
) -> Iterator[list[str]]:
    """Yield each row in full, and add its number to `lines`."""
    # A sparse row omits its zeros. The zero of a nominal attribute is its first value.
    zeros = [a.details[0] if a.kind == "{" and a.details else "0" for a in attributes]
    width, has_weights = len(attributes), False
    for line, words in tokens:
        if len(words) > 3 and words[-3] == "{":
            words, has_weights = words[:-3], True
        if words[0] == "{":
            places, values, words = words[1:-1:2], words[2:-1:2], zeros.copy()
            if len(places) != len(values) or not all(
                p.isdecimal() and int(p) < width for p in places
            ):
                fault = f"a sparse row needs pairs of an index below {width} and a value"
                raise KnnexpError(f"{table.source}, row {line}: {fault}.")
            for place, value in zip(places, values, strict=True):
                words[int(place)] = value
        if len(words) != width:
            fault = (
                f"{table.source} has {width} attributes, but row {line} has {len(words)} values."
            )
            raise KnnexpError(f"{fault} Mend it, and quote values with a space or a comma.")
        lines.append(line)
        text = "".join(words)
        yield [*map(_unquoted, words)] if "'" in text or '"' in text else words
    if has_weights:
        table.remarks.notes.append("The instance weights were not used: every row counts once.")


def _as_dates(cells: Cells, pattern: list[str]) -> Cells:
    """Spell dates as 2024-12-31. In a format that is unknown here, they stay as they are."""
    spelling = re.sub("|".join(_DATE_PARTS), lambda part: _DATE_PARTS[part[0]], " ".join(pattern))
    with suppress(ValueError):
        return to_cells(pd.to_datetime(cells.to_numpy(), format=spelling or "ISO8601"))[0]
    return cells
