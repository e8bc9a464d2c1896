"""Where the table is in a text file or a sheet: its separator, its header and its rows."""

import csv
import gzip
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from pathlib import Path
from statistics import median
from typing import Any, cast

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.header import NUMBER, is_header

NOT_TEXT = 'is not a table in a known format. Save it again as UTF-8 (in Excel, "CSV UTF-8").'
_SEPARATORS = "\t;|,"  # The comma is last, since it also turns up inside numbers and names.
_SAMPLE_CHARACTERS = 100_000
_LONGEST_LINE = 4_000_000
_MARKUP = re.compile(r"\s*(\{|\[\s*[\[{]|<[!?]|<html)|.?\x00")
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\{?)""", re.I)

Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """Without a header the columns are named 1, 2, 3, ..., and the rows follow `header_line`."""

    names: list[str]
    header_line: int
    sample: list[list[str]]  # The first few rows.
    separator: str = ","
    has_title: bool = False
    has_header: bool | None = True  # None where the first row could be either.
    fit: tuple[int, ...] = ()  # Names the label, is as wide as its rows, regular rows, has numbers.
    # Only ARFF declares its categories, and it has quotes, escapes and comments of its own.
    categories: frozenset[int] = frozenset()
    quote: str = '"'
    escape: str | None = None

    def records(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[Record]:
        """Yield each row that is not blank, with the number of the line on which it ends."""
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        lines = ("" if self.escape and line.startswith("%") else line for line in lines)
        marks = {"delimiter": self.separator, "quotechar": self.quote, "escapechar": self.escape}
        reader = csv.reader(lines, skipinitialspace=True, strict=strict, **cast(Any, marks))
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells


def tidy(text: str) -> str:
    """Return a name or label without stray spaces, and with accents spelt in one way."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def open_text(path: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", newline="")


def find_layout(path: Path, label: str | None = None) -> Layout:
    """Work out the layout from the start of the file. The name of the label helps to find it."""
    with open_text(path) as file:
        text = file.read(_SAMPLE_CHARACTERS)
        is_arff = re.search(r"(?im)^\s*@relation\s", text)
        text += file.read(_LONGEST_LINE) if is_arff else ""
        text += "".join(file.readline(_LONGEST_LINE) for _ in range(6))
    head = io.StringIO(text, newline="").readlines()
    if is_arff:
        return _arff_layout(path, head)
    if _MARKUP.match(text):
        raise KnnexpError(f"{path} {NOT_TEXT}")
    # NumPy writes its header as a comment: the last one at the top.
    top = next((i for i, line in enumerate(head) if not line.startswith("# ")), 0)
    head[:top] = [line[2:] if i == top - 1 else "" for i, line in enumerate(head[:top])]
    layouts = filter(None, (_split(head, separator, label) for separator in _SEPARATORS))
    best, spaced = max(layouts, key=lambda x: x.fit, default=None), _split(head, " ", label)
    # Spaces are everywhere, so they separate cells only where nothing else does as well.
    rivals = filter(None, (best, spaced if spaced and spaced.fit[1] else None))
    if best := max(rivals, key=lambda x: (x.fit[:2], x.fit[3]), default=None):
        return best
    raise KnnexpError(f"{path} holds no table. It needs two or more rows and columns.")


def _split(lines: list[str], separator: str, label: str | None) -> Layout | None:
    # With the wrong separator a long row is one cell, which is more than the reader takes.
    with suppress(csv.Error):
        rows = list(Layout([], 0, [], separator).records(lines))
        layout = arrange(rows, label, is_quoted="".join(lines[:1]).startswith('"'))
        return layout and replace(layout, separator=separator)
    return None


def arrange(rows: list[Record], label: str | None, *, is_quoted: bool = False) -> Layout | None:
    """Find the header among the first rows, or None if they are no table."""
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
    fit = (name in names, len(names) == width, regular, has_numbers)
    has_header = is_header(names, sample, label) if sample else True
    if has_header is False:
        names, line = [str(place + 1) for place in range(len(names))], line - 1
    return Layout(names, line, sample, has_title=header > 0, has_header=has_header, fit=fit)


def _last_filled(cells: list[str]) -> int:
    return len(cells) - next(position for position, cell in enumerate(reversed(cells)) if cell)


def _arff_layout(path: Path, lines: list[str]) -> Layout:
    top = list(takewhile(lambda line: not line.strip().lower().startswith("@data"), lines))
    found, head = list(filter(None, map(_ATTRIBUTE.match, top))), lines[len(top) + 1 :][:100]
    if not found or any(line.startswith("{") for line in head):
        raise KnnexpError(f"{path} is sparse ARFF, or has no attributes. Save it as CSV.")
    names = [tidy(match[1] or match[2] or match[3] or "") for match in found]
    categories = frozenset(column for column, match in enumerate(found) if match[4])
    quote = '"' if re.search(r'(?m)(^|,) *"', "".join(lines[len(top) :])) else "'"
    layout = Layout(names, len(top) + 1, [], categories=categories, quote=quote, escape="\\")
    return replace(layout, sample=[r for _, r in layout.records(head) if len(r) == len(names)])
