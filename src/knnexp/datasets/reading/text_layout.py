"""How a table is laid out in a text file: its separator, its title and its header."""

import csv
import gzip
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from knnexp.basics.errors import KnnexpError

NUMBER = re.compile(r"[+-]?[\d.,]*\d\.?([eE][+-]?\d+)?")
GAPS = frozenset({"", "?", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
# These mark gaps only in a column of numbers. In a column of words they may be levels.
GAPS_AMONG_NUMBERS = GAPS | {"na", "NAN", "None", "none", "-", "–", "—", "."}
# A first row of 0, 1, 2, ... with at least so many columns is surely a header.
_SURELY_COUNTED = 5
NOT_TEXT = 'is not a table in a known format. Save it again as UTF-8 (in Excel, "CSV UTF-8").'
_SEPARATORS = "\t;|,"  # The comma is last, since it also turns up inside numbers and names.
SAMPLE_CHARACTERS, _SAMPLE_ROWS = 100_000, 5000
LONGEST_LINE = 4_000_000
_MARKUP = re.compile(r"\s*(\{|\[\s*[\[{]|<[!?]|<html)|.?\x00")
# One cell may hold a whole document, which is far more than the module allows by default.
csv.field_size_limit(2**31 - 1)


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.replace("−", "-"))) or cell.casefold() in ("true", "false")


def is_header(first: list[str], body: list[list[str]], label: str | None) -> bool | None:
    """None if the row could be a header or data. Names may be numbers, such as years."""
    columns = list(zip(first, zip(*body, strict=True), strict=False))
    words = {cell: below for cell, below in columns if cell and not _is_value(cell)}
    values = [cell for cell in first if _is_value(cell)]
    again = sum(word in below for word, below in words.items())
    names = {word: below for word, below in words.items() if word not in GAPS_AMONG_NUMBERS}
    above_numbers = any(2 * sum(map(_is_value, below)) > len(below) for below in names.values())
    if not values:
        return above_numbers or 2 * again <= len(words)
    if again or above_numbers:
        return not again
    if values == [str(place) for place in range(len(values))]:  # pandas' default names.
        is_whole = all(cell.isdecimal() for row in body for cell in row)
        return True if len(values) >= _SURELY_COUNTED or not first[0] or not is_whole else None
    if not names:
        return False
    # A word that is not repeated below may be a name, but also a class with only one row.
    if sum(cell in names and 2 * len({*below}) <= len(below) for cell, below in columns) > 2:
        return True
    if label in first and label not in map(str, range(1, len(first) + 1)):
        return True
    whole = [int(cell) for cell in values if cell.isdecimal()]
    steps = {b - a for a, b in pairwise(whole)}
    return len(whole) == len(values) >= 3 and len(steps) == 1 and 0 not in steps


Record = tuple[int, list[str]]


class LayoutFit(NamedTuple):
    """How well a layout fits the file. Layouts are ranked by these fields, in this order."""

    names_label: bool = False
    is_as_wide_as_rows: bool = False
    regular_rows: int = 0
    has_numbers: bool = False


@dataclass(frozen=True)
class TextLayout:
    """Without a header the columns are named 1, 2, 3, ..., and the rows follow `header_line`."""

    names: list[str]
    header_line: int
    sample: list[list[str]]  # The first few rows.
    separator: str = ","
    has_title: bool = False
    has_header: bool | None = True  # None where the first row could be either.
    fit: LayoutFit = field(default_factory=LayoutFit)

    def records(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[Record]:
        """Yield each row but the empty lines, with the number of the line on which it ends."""
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]) or len(cells) > 1:
                yield reader.line_num, cells


def tidy(text: str) -> str:
    """Return a name or label without stray spaces, and with accents spelt in one way."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def open_text(path: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", newline="")


def find_layout(path: Path, label: str | None = None) -> TextLayout:
    """Work out the layout from the start of the file. The name of the label helps to find it."""
    with open_text(path) as file:
        text = file.read(SAMPLE_CHARACTERS)
        text += file.read(LONGEST_LINE) if text.count('"') % 2 else ""  # Finish a long cell.
        text += "".join(file.readline(LONGEST_LINE) for _ in range(6))
    head = io.StringIO(text, newline="").readlines()
    if _MARKUP.match(text):
        raise KnnexpError(f"{path} {NOT_TEXT}")
    # NumPy writes its header as a comment: the last one at the top.
    top = next((i for i, line in enumerate(head) if not line.startswith("# ")), 0)
    head[:top] = [line[2:] if i == top - 1 else "" for i, line in enumerate(head[:top])]
    layouts = filter(None, (_split(head, sign, label) for sign in _SEPARATORS if sign in text))
    best, spaced = max(layouts, key=lambda x: x.fit, default=None), _split(head, " ", label)
    # Spaces are everywhere, so they separate cells only where nothing else does as well.
    choices = filter(None, (best, spaced if spaced and spaced.fit.is_as_wide_as_rows else None))
    if best := max(choices, key=lambda x: x.fit._replace(regular_rows=0), default=None):
        return best
    raise KnnexpError(f"{path} holds no table. It needs two or more rows and columns.")


def _split(lines: list[str], separator: str, label: str | None) -> TextLayout | None:
    rows = list(islice(TextLayout([], 0, [], separator).records(lines), _SAMPLE_ROWS))
    layout = arrange(rows, label, is_quoted="".join(lines[:1]).startswith('"'))
    return layout and replace(layout, separator=separator)


def arrange(rows: list[Record], label: str | None, *, is_quoted: bool = False) -> TextLayout | None:
    """Find the header among the first rows, or None if they are no table."""
    top = rows[0][0] if rows else 0
    rows = [row for row in rows if not GAPS.issuperset(row[1])]
    filled = [sum(map(bool, cells)) for _, cells in rows]
    # A title fills a cell or two of its row, and a header most of them.
    enough = max(1, median(filled or [0]) / 2)
    if not (full := [position for position, count in enumerate(filled[:-1]) if count > enough]):
        return None
    name = None if label is None or label.isdecimal() else label
    wordy = [row for row in full[:50] if not any(map(NUMBER.fullmatch, rows[row][1]))]
    with_label = [row for row in (full[0], *wordy) if name in list(map(tidy, rows[row][1]))]
    likely = wordy[0] if wordy and wordy[0] in full[:3] else full[0]
    header = max(with_label, key=filled.__getitem__, default=likely)
    (line, cells), body = rows[header], [cells for _, cells in rows[header + 1 :]]
    width, regular = Counter(map(len, body)).most_common(1)[0]

    names = [tidy(cell) for cell in cells[: _last_filled(cells)]]
    firsts = [row[0] for row in body]
    is_counted = firsts == [str(row + 1) for row in range(len(body))]
    if len(names) <= width and (max(map(_last_filled, body)) <= len(names) or len(cells) == width):
        names += [""] * (width - len(names))
    elif len(names) == width - 1 and (is_counted or (is_quoted and len({*firsts}) == len(body))):
        names.insert(0, "")  # R gives its row names no cell in the header
    sample = [row for row in body if len(row) == len(names)]
    has_numbers = any(map(NUMBER.fullmatch, chain(*sample)))
    fit = LayoutFit(name in names, len(names) == width, regular, has_numbers)
    has_header = is_header(names, sample, label) if sample else True
    if has_header is False:
        names, line = [str(place + 1) for place in range(len(names))], (line if header else top) - 1
    return TextLayout(names, line, sample, has_title=header > 0, has_header=has_header, fit=fit)


def _last_filled(cells: list[str]) -> int:
    return len(cells) - next(position for position, cell in enumerate(reversed(cells)) if cell)
