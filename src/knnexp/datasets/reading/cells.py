"""What a column's cells are: gaps, numbers with either decimal mark, or a category's levels."""

import unicodedata
from collections import Counter
from collections.abc import Sequence, Set
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.datasets.reading.header import GAPS, GAPS_AMONG_NUMBERS

Cells: TypeAlias = pa.ChunkedArray
# Squares of larger numbers, summed, would overflow.
LARGEST = np.float64(1e100)
_SPACERS = " '\u2019\u00a0\u202f\u2009"
_THOUSANDS = {".": f"[,{_SPACERS}]", ",": f"[.{_SPACERS}]"}
_NUMBER = {
    mark: rf"^[+\-−]?((\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][+-]?\d+)?$"
    for mark, thousands in _THOUSANDS.items()
}
ANY_NUMBER = "|".join(_NUMBER.values())
_SYMBOL = f"[{_SPACERS}]?[$€£¥%][{_SPACERS}]?"


def to_cells(values: Any) -> tuple[Cells, bool]:
    """Return a column as numbers or as trimmed text, and whether it is declared a category."""
    if not isinstance(values, pa.ChunkedArray):
        try:
            values = pa.chunked_array(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # Numbers and words are mixed.
            values = pa.chunked_array([["" if x is None else str(x) for x in values]])
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return values, False
    try:
        texts = pc.utf8_trim_whitespace(values.cast(pa.string()))
    except pa.ArrowException:  # Intervals, lists and pictures are text, like any other.
        texts = pa.chunked_array([["" if x is None else str(x)[-99:] for x in values.to_pylist()]])
    return texts, pa.types.is_dictionary(values.type)


def is_text(cells: Cells) -> bool:
    return cells.type == pa.string()


def matches(cells: Cells, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy()


def is_gap(cells: Cells, spellings: Set[str] = GAPS_AMONG_NUMBERS) -> np.ndarray:
    gaps = cells.is_null(nan_is_null=True).to_numpy()
    return gaps | pc.is_in(cells, pa.array(spellings)).to_numpy() if is_text(cells) else gaps


def bare(cells: Cells) -> Cells:
    """Return amounts without their currency or per cent sign."""
    return pc.replace_substring_regex(cells, _SYMBOL, "", max_replacements=1)


def proven_mark(cells: Cells) -> str | None:
    """Return the decimal mark that cells such as 0,5 or 1.25 prove, or None without any."""
    point, comma = (matches(cells, _NUMBER[mark]) for mark in ".,")
    points, commas = np.sum(point & ~comma), np.sum(comma & ~point)
    return None if points == commas == 0 else "." if points >= commas else ","


def to_values(cells: Cells, levels: list[str] | None, mark: str | None = None) -> np.ndarray:
    """Return numbers, or positions in `levels` (-1 for another name). The rest is NaN."""
    if levels is not None:
        codes = pc.index_in(names := _names(cells), pa.array(levels, pa.string())).fill_null(-1)
        return np.where(is_gap(names, GAPS), np.nan, codes)
    if not is_text(cells):
        return cells.to_numpy()  # Whole numbers stay so, which makes their checks faster.
    if (mark := mark or ".") == ".":
        with suppress(pa.ArrowInvalid):
            return pc.if_else(is_gap(cells), None, cells).cast(pa.float64()).to_numpy()
    cells = bare(cells)
    plain = pc.replace_substring_regex(cells, _THOUSANDS[mark], "")
    plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), "−", "-")
    numbers = pc.if_else(matches(cells, _NUMBER[mark]), plain, None).cast(pa.float64())
    truths = pc.index_in(pc.utf8_lower(cells), pa.array(["false", "true"])).cast(pa.float64())
    return pc.coalesce(numbers, truths).to_numpy()


def holds_numbers(cells: Cells) -> bool:
    """Tell a column of numbers, even one with stray words, from a column of text."""
    if not is_text(cells):
        return True
    cells = cells.filter(~is_gap(cells))
    is_word = np.isnan(to_values(cells, None))
    is_word &= is_word.any() and ~matches(pc.utf8_trim(bare(cells), "()-"), ANY_NUMBER)
    if is_word.all() or not is_word.any():
        return not is_word.all()
    numbers, words = (len(cells.filter(which).unique()) for which in (~is_word, is_word))
    is_whole = not matches(cells.filter(~is_word), "[.,]").any()
    is_scale = numbers + words <= 10 and is_word.sum() >= max(3, len(cells) / 20)  # 2, 4, more
    is_code = words > max(3, numbers / 10)  # 113803, PC 17599
    return numbers >= words and not (is_whole and (is_scale or is_code))


def _names(cells: Cells) -> Cells:
    """Return text with gaps as nulls, and with spaces and accents spelt in one way."""
    texts = pc.replace_substring_regex(cells.cast(pa.string()), r"[\s\x{a0}]+", " ")
    return pc.if_else(is_gap(texts, GAPS), None, pc.utf8_normalize(texts, "NFC"))


def levels(cells: Cells) -> list[str]:
    return sorted(_names(cells).unique().drop_null().to_pylist())


def alike(names: Sequence[str]) -> list[str]:
    """Return the names that differ from another only in case, width or a full stop."""
    plain = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names}
    counts = Counter(plain.values())
    return [name for name in names if counts[plain[name]] > 1]
