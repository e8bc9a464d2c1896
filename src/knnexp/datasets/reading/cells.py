"""Cells as numbers, with either decimal mark and with or without thousands separators."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MARK_NAMES = {".": "point", ",": "comma"}
# Squares of larger numbers, summed, would overflow.
LARGEST = 1e100
_SPACERS = " '\u2019\u00a0\u202f\u2009"
_EITHER_WAY = r"^[+\-−]?[1-9]\d{0,2}[.,]\d{3}$"


def _separators(mark: str) -> str:
    return f"[{',' if mark == '.' else '.'}{_SPACERS}]"


def _pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_separators(mark)}\d{{3}})+)"
    return rf"^[+\-−]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"


def is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type == pa.string()


def is_number(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    """Tell for each text cell whether it is a number when `mark` is the decimal mark."""
    return pc.match_substring_regex(cells, _pattern(mark)).fill_null(False).to_numpy()


def reads_either_way(cells: pa.ChunkedArray) -> np.ndarray:
    """Tell for each text cell whether, like 1.234, its value depends on the decimal mark."""
    return pc.match_substring_regex(cells, _EITHER_WAY).fill_null(False).to_numpy()


def proven_mark(cells: pa.ChunkedArray) -> str | None:
    """Return the decimal mark that cells such as 0,5 or 1.25 prove, or None without any."""
    point, comma = is_number(cells, "."), is_number(cells, ",")
    points, commas = np.sum(point & ~comma), np.sum(comma & ~point)
    if points == commas == 0:
        return None
    return "." if points >= commas else ","


def to_numbers(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    """Return the cells as float64, with NaN for what is no number. True is 1 and false is 0."""
    if not is_text(cells):
        return cells.cast(pa.float64(), safe=False).to_numpy()
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy()
    plain = pc.replace_substring_regex(cells, _separators(mark), "")
    plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), "−", "-")
    numbers = pc.if_else(is_number(cells, mark), plain, None).cast(pa.float64())
    truths = pc.index_in(pc.utf8_lower(cells), pa.array(["false", "true"])).cast(pa.float64())
    return pc.coalesce(numbers, truths).to_numpy()


def unusable(values: np.ndarray) -> np.ndarray:
    """Tell for each value whether it is NaN, infinite or too large for a distance."""
    return ~(np.abs(values) <= np.float64(LARGEST))
