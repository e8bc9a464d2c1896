"""The format, size and layout of a file, found without reading all its values.

Planning a run calls `measure`, so this module imports no slow library.
"""

import csv
import gzip
import io
import math
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, pairwise, takewhile
from pathlib import Path
from statistics import median
from typing import IO, Any, NamedTuple, cast

import numpy as np
from numpy.lib import format as npy
lazy from pyarrow.parquet import read_metadata

from knnexp.basics.errors import KnnexpError

MAX_VALUES = 200_000_000
MAX_COLUMNS = 20_000
BUILT_IN = {"digits": (1797, 64), "faces": (400, 4096)}
# Any other suffix is text.
FORMATS = {".parquet": "parquet", ".pq": "parquet", ".npz": "npz", ".npy": "npy", ".xlsx": "xlsx"}
_PICKLED = "holds Python objects, and knnexp never unpickles. Save X.astype(float), y.astype(str)."
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')  # Unless empty.

NUMBER = re.compile(r"[+-]?[\d.,]*\d\.?([eE][+-]?\d+)?")
GAPS = frozenset({"", "?", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
# These mark gaps only in a column of numbers. In a column of words they may be levels.
GAPS_AMONG_NUMBERS = GAPS | {"na", "NAN", "None", "none", "-", "–", "—", "."}
# A first row of 0, 1, 2, ... with at least so many columns is surely a header.
_SURELY_COUNTED = 5
NOT_TEXT = 'is not a table in a known format. Save it again as UTF-8 (in Excel, "CSV UTF-8").'
_SEPARATORS = "\t;|,"  # The comma is last, since it also turns up inside numbers and names.
_SAMPLE_CHARACTERS = 100_000
_LONGEST_LINE = 4_000_000
_MARKUP = re.compile(r"\s*(\{|\[\s*[\[{]|<[!?]|<html)|.?\x00")
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\{?)""", re.I)


def measure(source: Any) -> tuple[int, int]:
    """Return upper estimates of the rows and columns, and refuse what is past the limits."""
    if isinstance(source, str) and source in BUILT_IN:
        return BUILT_IN[source]
    name, path = name_of(source), as_path(source)
    if path and not path.is_file():
        fault = f"{path} is a folder" if path.is_dir() else f"There is no file {path.absolute()}"
        raise KnnexpError(f"{fault}. Name a file, or a built-in data set: digits or faces.")
    with reading(name):
        size, changed = (path.stat().st_size, path.stat().st_mtime_ns) if path else (0, 0)
        shape = _shape(path, size, changed) if path else np.shape(source)
    rows, columns = math.prod(shape[:1]), math.prod(shape[1:])
    if columns > MAX_COLUMNS:
        raise KnnexpError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_VALUES:
        fault = f"{name} is past the limit of {MAX_VALUES:,} values (rows × columns)."
        raise KnnexpError(f"{fault} Save a random sample of under {MAX_VALUES // columns:,} rows.")
    return rows, columns


def as_path(source: Any) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | Path) else None


def name_of(source: Any) -> str:
    return str(as_path(source) or f"the {type(source).__name__.removeprefix('nd')}")


@contextmanager
def reading(name: str | Path) -> Iterator[None]:
    """Turn a reader's complaint about a damaged file into a message that names the file."""
    try:
        yield
    except KnnexpError, MemoryError:
        raise
    except UnicodeDecodeError:
        raise KnnexpError(f"{name} {NOT_TEXT}") from None
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own.
        fault = f"cannot be read ({error}). Check that you may read it, or save it again."
        raise KnnexpError(f"{name} {_PICKLED if 'allow_pickle' in fault else fault}") from error


@lru_cache(maxsize=32)
def _shape(path: Path, _size: int, _changed: int) -> tuple[int, ...]:
    """Cached until the file changes, since it is asked for once for every job."""
    kind = FORMATS.get(path.suffix.lower(), "text")
    if kind == "parquet":
        return (metadata := read_metadata(path)).num_rows, metadata.num_columns
    with open_bytes(path) as file:
        if kind == "text":
            columns, lines = len(find_layout(path).names), 0
            while lines * columns <= MAX_VALUES and (block := file.read(1 << 20)):
                lines += block.count(b"\n") or block.count(b"\r")
            return lines, columns  # A header makes up for a last line without a line break.
        archive: Any = None if kind == "npy" else zipfile.ZipFile(file)
        if kind == "xlsx":
            sheets = [name for name in archive.namelist() if re.search(r"sheets/[^/]*$", name)]
            return max((_sheet_shape(archive.open(name)) for name in sheets), key=math.prod)
        if archive and "X.npy" not in archive.namelist():
            raise KnnexpError(f"{path} needs an array X. Save it with numpy.savez(path, X=X, y=y).")
        is_old = npy.read_magic(array := archive.open("X.npy") if archive else file) == (1, 0)
        return (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(array)[0]


def _sheet_shape(xml: IO[bytes]) -> tuple[int, int]:
    """Look at the cells themselves, since the size that a sheet states is often wrong."""
    rows, columns, count, tail = 1, 1, 0, b""
    while rows * columns <= MAX_VALUES and (block := xml.read(1 << 20)):
        cells, tail = _CELL.findall(tail + block), block[-200:]
        count += block.count(b"row>")  # Addresses are optional.
        rows = max([rows, count, *{int(row) for _, row in cells}])
        for letters in {letters for letters, _ in cells}:
            columns = max(columns, sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])))
    return rows, columns


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.replace("−", "-"))) or cell.casefold() in ("true", "false")


def is_header(first: list[str], body: list[list[str]], label: str | None) -> bool | None:
    """None if the row could be a header or data. Names may be numbers, such as years."""
    columns = zip(first, zip(*body, strict=True), strict=False)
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


def find_layout(path: Path, label: str | None = None) -> TextLayout:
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
    choices = filter(None, (best, spaced if spaced and spaced.fit.is_as_wide_as_rows else None))
    if best := max(choices, key=lambda x: x.fit._replace(regular_rows=0), default=None):
        return best
    raise KnnexpError(f"{path} holds no table. It needs two or more rows and columns.")


def _split(lines: list[str], separator: str, label: str | None) -> TextLayout | None:
    # With the wrong separator a long row is one cell, which may pass the csv module's limit.
    with suppress(csv.Error):
        rows = list(TextLayout([], 0, [], separator).records(lines))
        layout = arrange(rows, label, is_quoted="".join(lines[:1]).startswith('"'))
        return layout and replace(layout, separator=separator)
    return None


def arrange(rows: list[Record], label: str | None, *, is_quoted: bool = False) -> TextLayout | None:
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
    fit = LayoutFit(name in names, len(names) == width, regular, has_numbers)
    has_header = is_header(names, sample, label) if sample else True
    if has_header is False:
        names, line = [str(place + 1) for place in range(len(names))], line - 1
    return TextLayout(names, line, sample, has_title=header > 0, has_header=has_header, fit=fit)


def _last_filled(cells: list[str]) -> int:
    return len(cells) - next(position for position, cell in enumerate(reversed(cells)) if cell)


def _arff_layout(path: Path, lines: list[str]) -> TextLayout:
    top = list(takewhile(lambda line: not line.strip().lower().startswith("@data"), lines))
    found, head = list(filter(None, map(_ATTRIBUTE.match, top))), lines[len(top) + 1 :][:100]
    if not found or any(line.startswith("{") for line in head):
        raise KnnexpError(f"{path} is sparse ARFF, or has no attributes. Save it as CSV.")
    names = [tidy(match[1] or match[2] or match[3] or "") for match in found]
    categories = frozenset(column for column, match in enumerate(found) if match[4])
    quote = '"' if re.search(r'(?m)(^|,) *"', "".join(lines[len(top) :])) else "'"
    layout = TextLayout(names, len(top) + 1, [], categories=categories, quote=quote, escape="\\")
    return replace(layout, sample=[r for _, r in layout.records(head) if len(r) == len(names)])
