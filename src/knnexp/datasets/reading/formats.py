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
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
lazy from pyarrow.parquet import read_metadata
lazy from python_calamine import CalamineSheet, SheetVisibleEnum, load_workbook

from knnexp.basics.errors import KnnexpError

MAX_VALUES = 200_000_000
MAX_COLUMNS = 20_000
BUILT_IN = {"digits": (1797, 64), "faces": (400, 4096)}
_SUFFIXES = {".parquet": "parquet", ".pq": "parquet", ".npz": "npz", ".npy": "npy"}
_SUFFIXES |= dict.fromkeys((".xlsx", ".xls", ".ods"), "workbook")
# Under any other suffix a file is text, and its first lines tell what kind.
_OPENINGS = {
    "arff": re.compile(r"(?is)(.*?\n)?[ \t]*@relation\s"),
    "libsvm": re.compile(r"(#.*\n|[-+.\d]+\s*\n)*[-+.\d]+([ \t]+(qid|\d+):[-+.\deE]+)+\s*(#|\n|$)"),
    "word2vec": re.compile(r"\d+ \d+\s*\n(?=.*\.\d)\S+( -?\d[-+.\deE]*){2,} ?\r?\n"),
    "glove": re.compile(r"(?![-+.\d]*\d )(?=.*\.\d)(\S+( -?\d[-+.\deE]*){10,} ?\r?\n){2}"),
}
_PICKLED = "holds Python objects, and knnexp never unpickles. Save X.astype(float), y.astype(str)."
_HUGE_SHEET = "is past the limit of 100,000,000 cells in a workbook. Save a sample of its rows."

NUMBER = re.compile(r"[+-]?[\d.,]*\d\.?([eE][+-]?\d+)?")
VECTOR = re.compile(r"\[\s*((-?(\d[-+.\deE]*|\.\d+|inf)|nan|NaN)\b\.?[\s,]*)++\]")
GAPS = frozenset({"", "?", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
# These mark gaps only in a column of numbers. In a column of words they may be levels.
GAPS_AMONG_NUMBERS = GAPS | {"na", "NAN", "None", "none", "-", "–", "—", "."}
# A first row of 0, 1, 2, ... with at least so many columns is surely a header.
_SURELY_COUNTED = 5
NOT_TEXT = 'is not a table in a known format. Save it again as UTF-8 (in Excel, "CSV UTF-8").'
_SEPARATORS = "\t;|,"  # The comma is last, since it also turns up inside numbers and names.
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 100_000, 5000
_LONGEST_LINE = 4_000_000
_MARKUP = re.compile(r"\s*(\{|\[\s*[\[{]|<[!?]|<html)|.?\x00")
# One cell may hold a whole document, which is far more than the module allows by default.
csv.field_size_limit(2**31 - 1)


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
    check_size(name, rows, columns)
    return rows, columns


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise KnnexpError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_VALUES:
        fault = f"{name} is past the limit of {MAX_VALUES:,} values (rows × columns)."
        raise KnnexpError(f"{fault} Save a random sample of under {MAX_VALUES // columns:,} rows.")


def format_of(path: Path) -> str:
    if kind := _SUFFIXES.get(path.suffix.lower()):
        return kind
    with open_text(path) as file:
        head = file.read(_SAMPLE_CHARACTERS) + file.readline(_LONGEST_LINE)
    return next((kind for kind, opening in _OPENINGS.items() if opening.match(head)), "text")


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
        fault = _HUGE_SHEET if "Cell limit exceeded" in fault else fault
        raise KnnexpError(f"{name} {_PICKLED if 'allow_pickle' in fault else fault}") from error


@lru_cache(maxsize=32)
def _shape(path: Path, _size: int, _changed: int) -> tuple[int, ...]:
    """Cached until the file changes, since it is asked for once for every job."""
    match kind := format_of(path):
        case "npy" | "npz":
            return _array_shape(path, is_archive=kind == "npz")
        case "parquet":
            metadata = read_metadata(path)
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            # A column of vectors has many values in each row.
            values = sum(g.column(c).num_values for g in groups for c in range(g.num_columns))
            return metadata.num_rows, math.ceil(values / max(metadata.num_rows, 1))
        case "workbook":
            shapes = ((sheet.height, sheet.width) for sheet in visible_sheets(path))
            return max(shapes, key=math.prod, default=(0, 0))
        case "text":
            return _table_shape(path)
    return _shape_by_lines(path, kind)


def _shape_by_lines(path: Path, kind: str) -> tuple[int, int]:
    rows = columns = 0
    with open_text(path) as file:
        while rows * columns <= MAX_VALUES and (line := file.readline(_LONGEST_LINE)):
            is_attribute = kind == "arff" and line.lstrip()[:10].lower() == "@attribute"
            rows, columns = rows + (not is_attribute), columns + is_attribute
            if kind == "libsvm":  # The last index of a line is its largest.
                index = "".join(line.partition("#")[0].rpartition(":")[0].rsplit(None, 1)[-1:])
                columns = max(columns, int(index) + 1 if index.isdecimal() else 1)
            elif kind != "arff" and rows == 2:  # The first line may be word2vec's header.
                columns = len(line.split()) - 1
    return rows, columns


def _array_shape(path: Path, *, is_archive: bool) -> tuple[int, ...]:
    with path.open("rb") as file:
        archive = zipfile.ZipFile(file) if is_archive else None
        if archive and "X.npy" not in archive.namelist():
            raise KnnexpError(f"{path} needs an array X. Save it with numpy.savez(path, X=X, y=y).")
        is_old = npy.read_magic(array := archive.open("X.npy") if archive else file) == (1, 0)
        return (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(array)[0]


def _table_shape(path: Path) -> tuple[int, int]:
    layout, lines = find_layout(path), 0
    head = layout.sample[:20]
    vectors = [cell for row in head for cell in row if cell[:1] == "[" and VECTOR.fullmatch(cell)]
    extra = sum(len(re.findall(r"[^][,\s]+", cell)) - 1 for cell in vectors)
    columns = len(layout.names) + math.ceil(extra / max(len(head), 1))
    # NumPy prints a long vector on several lines.
    lines_per_row = 1 + min((cell.count("\n") for cell in vectors), default=0)
    with open_bytes(path) as file:
        while lines // lines_per_row * columns <= MAX_VALUES and (block := file.read(1 << 20)):
            lines += block.count(b"\n") or block.count(b"\r")
    return lines // lines_per_row, columns  # A header makes up for a last line without a break.


def visible_sheets(path: Path, *, with_merges: bool = False) -> Iterator[CalamineSheet]:
    with load_workbook(path) as book:
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                yield book.get_sheet_by_name(sheet.name, load_merged_cells=with_merges)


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
        text = file.read(_SAMPLE_CHARACTERS)
        text += file.read(_LONGEST_LINE) if text.count('"') % 2 else ""  # Finish a long cell.
        text += "".join(file.readline(_LONGEST_LINE) for _ in range(6))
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
