"""The format and size of a data set, found without reading its values."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.text_layout import find_layout

MAX_VALUES = 200_000_000
MAX_COLUMNS = 20_000
BUILT_IN = {"digits": (1797, 64), "faces": (400, 4096)}
_FORMATS = {
    ".csv": "text",
    ".tsv": "text",
    ".txt": "text",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".npz": "npz",
}


def measure(source: str | Path) -> tuple[int, int]:
    """Return upper estimates of the rows and columns of a file, or of "digits" or "faces".

    A missing file, an unknown format and an input past the limits are refused.
    """
    if isinstance(source, str) and source in BUILT_IN:
        return BUILT_IN[source]
    path = Path(source).expanduser()
    kind = file_format(path)
    with reading(path):
        status = path.stat()
        rows, columns = _shape(path, kind, status.st_size, status.st_mtime_ns)
    if columns > MAX_COLUMNS:
        raise KnnexpError(
            f"{path} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save a copy with fewer columns."
        )
    if rows * columns > MAX_VALUES:
        raise KnnexpError(
            f"{path} is past the limit of {MAX_VALUES:,} values (rows × columns). With its "
            f"{columns:,} columns, save a random sample of under {MAX_VALUES // columns:,} rows."
        )
    return rows, columns


def file_format(path: Path) -> str:
    """Return "text", "parquet" or "npz" for a file that exists."""
    if path.is_dir():
        raise KnnexpError(f"{path} is a folder. Name one CSV, TSV, Parquet or .npz file.")
    if not path.is_file():
        raise KnnexpError(
            f"There is no file {path.absolute()}. Check the path, or name a built-in data set: "
            f"{' or '.join(BUILT_IN)}."
        )
    if path.suffix.lower() not in _FORMATS:
        raise KnnexpError(
            f"{path} is not in a format that knnexp reads. Save it as .csv, .tsv, .parquet, "
            "or .npz with the arrays X and y."
        )
    return _FORMATS[path.suffix.lower()]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a reader's complaint about a damaged file into a message that names the file."""
    try:
        yield
    except (KnnexpError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own.
        raise KnnexpError(
            f"{path} cannot be read as a {path.suffix} file ({error}). Check that you may read "
            "it, or save it again."
        ) from error


@lru_cache(maxsize=32)
def _shape(path: Path, kind: str, _size: int, _changed: int) -> tuple[int, int]:
    """Remembered for each state of the file, since every job's resources ask for it."""
    return {"text": _text, "parquet": _parquet, "npz": _npz}[kind](path)


def _text(path: Path) -> tuple[int, int]:
    columns = len(find_layout(path).names)
    lines = 0
    with path.open("rb") as file:
        while lines * columns <= MAX_VALUES and (block := file.read(1 << 20)):
            lines += block.count(b"\n") or block.count(b"\r")
    # The header makes up for a last line without a line break.
    return lines, columns


def _parquet(path: Path) -> tuple[int, int]:
    from pyarrow.parquet import read_metadata

    metadata = read_metadata(path)
    return metadata.num_rows, metadata.num_columns


def _npz(path: Path) -> tuple[int, int]:
    from numpy.lib import format as npy

    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        if not {"X.npy", "y.npy"} <= set(archive.namelist()):
            raise KnnexpError(
                f"{path} needs the arrays X and y, but holds {', '.join(names) or 'none'}. "
                "Save it with numpy.savez(path, X=features, y=labels)."
            )
        with archive.open("X.npy") as file:
            first = npy.read_magic(file) == (1, 0)
            shape = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)[0]
    return math.prod(shape[:1]), math.prod(shape[1:])
