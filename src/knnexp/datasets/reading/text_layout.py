"""Where the table is in a text file: its separator, its header and its rows."""

import csv
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TextIO

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.header import NUMBER, is_header

# The comma is last, since it also turns up inside numbers and names.
_SEPARATORS = "\t;|,"
_SAMPLE_CHARACTERS = 100_000

Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """`names` has an entry for each cell of a row, and `sample` holds the first few rows.

    Without a header the columns are named 1, 2, 3, ..., and the rows follow `header_line` too.
    `has_header` is None where the first row could be either.
    """

    separator: str
    header_line: int
    names: list[str]
    sample: list[list[str]]
    has_title: bool
    has_header: bool | None


def tidy(text: str) -> str:
    """Return a name or label without stray spaces, and with accents spelt in one way."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def find_layout(path: Path, label: str | None = None) -> Layout:
    """Work out the layout from the start of the file. The name of the label helps to find it."""
    with open_text(path) as file:
        lines = file.readlines(_SAMPLE_CHARACTERS) + [file.readline() for _ in range(5)]
    candidates = []
    for separator in _SEPARATORS:
        # With the wrong separator a long row is one cell, which is more than the reader takes.
        with suppress(csv.Error):
            if candidate := _try_separator(lines, separator, label):
                candidates.append(candidate)
    if not candidates:
        raise KnnexpError(
            f"{path} holds no table. It needs two or more rows, with two or more "
            "columns separated by commas, semicolons or tabs."
        )
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _try_separator(
    lines: list[str], separator: str, label: str | None
) -> tuple[tuple[bool, bool, int], Layout] | None:
    """Return how well the separator fits, and the layout that it gives."""
    rows = list(records(lines, separator))
    filled = [sum(map(bool, cells)) for _, cells in rows]
    if len(rows) < 2:
        return None
    # A title fills a cell or two of its row, and a header most of them.
    enough = max(1, median(filled) / 2)
    full = [position for position, count in enumerate(filled[:-1]) if count > enough]
    if not full:
        return None
    wordy = [row for row in full[:50] if not any(map(NUMBER.fullmatch, rows[row][1]))]
    with_label = [row for row in (full[0], *wordy) if label in list(map(tidy, rows[row][1]))]
    likely = wordy[0] if wordy and wordy[0] in full[:3] else full[0]
    header = max(with_label, key=filled.__getitem__, default=likely)
    line, cells = rows[header]
    body = [cells for _, cells in rows[header + 1 :]]
    width, regular = Counter(map(len, body)).most_common(1)[0]

    # NumPy writes "# " before its header.
    names = [tidy(cell) for cell in [cells[0].removeprefix("# "), *cells[1:]]]
    while names and not names[-1]:
        names.pop()
    used = max(len(row) - _empty_at_end(row) for row in body)
    if len(names) <= width and (used <= len(names) or len(cells) == width):
        names += [""] * (width - len(names))
    elif len(names) == width - 1 and _has_row_names(lines[line], body):
        names.insert(0, "")  # R gives its row names no cell in the header
    fit = (label in names, len(names) == width, regular)
    sample = [row for row in body if len(row) == len(names)]
    has_header = is_header(names, sample, label) if sample else True
    if has_header is False:
        names, line = [str(place + 1) for place in range(len(names))], line - 1
    return fit, Layout(separator, line, names, sample, header > 0, has_header)


def _has_row_names(first_line: str, body: list[list[str]]) -> bool:
    names = [row[0] for row in body]
    counted = [str(row + 1) for row in range(len(body))]
    return names == counted or (first_line.startswith('"') and len(set(names)) == len(names))


def _empty_at_end(cells: list[str]) -> int:
    return next(position for position, cell in enumerate(reversed(cells)) if cell)


def records(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[Record]:
    """Yield each row that is not blank, with the number of the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator, strict=strict)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield reader.line_num, cells


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise KnnexpError(
            f'{path} is not UTF-8 text. Save it again as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None
