"""The format and size of a data set, found without reading its values."""

import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.text_layout import NOT_TEXT, find_layout, open_bytes

MAX_VALUES = 200_000_000
MAX_COLUMNS = 20_000
BUILT_IN = {"digits": (1797, 64), "faces": (400, 4096)}
# Any other suffix is text.
FORMATS = {".parquet": "parquet", ".pq": "parquet", ".npz": "npz", ".npy": "npy", ".xlsx": "xlsx"}
_PICKLED = "holds Python objects, and knnexp never unpickles. Save X.astype(float), y.astype(str)."
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')  # Unless empty.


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
    except (KnnexpError, MemoryError):
        raise
    except UnicodeDecodeError:
        raise KnnexpError(f"{name} {NOT_TEXT}") from None
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own.
        fault = f"cannot be read ({error}). Check that you may read it, or save it again."
        raise KnnexpError(f"{name} {_PICKLED if 'allow_pickle' in fault else fault}") from error


@lru_cache(maxsize=32)
def _shape(path: Path, _size: int, _changed: int) -> tuple[int, ...]:
    """Remembered for each state of the file, since every job's resources ask for it."""
    kind = FORMATS.get(path.suffix.lower(), "text")
    if kind == "parquet":
        from pyarrow.parquet import read_metadata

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
    """Go by the cells themselves: the size that a sheet states is often wrong."""
    rows, columns, count, tail = 1, 1, 0, b""
    while rows * columns <= MAX_VALUES and (block := xml.read(1 << 20)):
        cells, tail = _CELL.findall(tail + block), block[-200:]
        count += block.count(b"row>")  # Addresses are optional.
        rows = max([rows, count, *{int(row) for _, row in cells}])
        for letters in {letters for letters, _ in cells}:
            columns = max(columns, sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])))
    return rows, columns
