"""The format and size of a file, found without reading all its values.

Planning a run calls `measure`, so this module imports no slow library.
"""

import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
lazy from pyarrow.parquet import read_metadata
lazy from python_calamine import CalamineSheet, SheetVisibleEnum, load_workbook

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.text_layout import (
    LONGEST_LINE,
    NOT_TEXT,
    SAMPLE_CHARACTERS,
    find_layout,
    open_bytes,
    open_text,
)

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
VECTOR = re.compile(r"\[\s*((-?(\d[-+.\deE]*|\.\d+|inf)|nan|NaN)\b\.?[\s,]*)++\]")
_PICKLED = "holds Python objects, and knnexp never unpickles. Save X.astype(float), y.astype(str)."
_HUGE_SHEET = "is past the limit of 100,000,000 cells in a workbook. Save a sample of its rows."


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
        head = file.read(SAMPLE_CHARACTERS) + file.readline(LONGEST_LINE)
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
        while rows * columns <= MAX_VALUES and (line := file.readline(LONGEST_LINE)):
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
