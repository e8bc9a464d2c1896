"""What a cell holds: a gap, a number with either decimal mark, or a level of a category."""

from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.datasets.reading.text_layout import GAPS, GAPS_AMONG_NUMBERS

type Cells = pa.ChunkedArray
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
_HAS_VALUE = r"(?i)\d|true|false|^[+-]?inf"  # A quick test, which spares plain words the rest.
_SYMBOL = f"[{_SPACERS}]?[$€£¥%][{_SPACERS}]?"


def to_cells(values: Any) -> tuple[Cells, bool]:
    """Return a column as numbers, lists or trimmed text, and whether it is declared a category."""
    if not isinstance(values, pa.ChunkedArray):
        try:
            values = pa.chunked_array(pa.array(values, from_pandas=True))
        except pa.ArrowException, OverflowError:  # Numbers and words are mixed.
            values = pa.chunked_array([["" if x is None else str(x) for x in values]])
    if _is_number(values.type) or (is_list(values) and _is_number(values.type.value_type)):
        return values, False
    try:
        texts = pc.utf8_trim_whitespace(values.cast(pa.string()))
    except pa.ArrowException:  # Intervals, lists of words and pictures are text, like any other.
        texts = pa.chunked_array([["" if x is None else str(x)[-99:] for x in values.to_pylist()]])
    return texts, pa.types.is_dictionary(values.type)


def to_columns(rows: Iterator[list[str]], width: int) -> list[Cells]:
    batches = iter(lambda: list(islice(rows, 1000)), [])
    lists = pa.chunked_array(batches, pa.list_(pa.string()))
    return [pc.list_element(lists, column) for column in range(width)]


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def is_list(cells: Cells) -> bool:
    return isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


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


def to_numbers(cells: Cells, mark: str | None = None) -> np.ndarray:
    """A cell that is not a number becomes NaN."""
    if not is_text(cells):
        return cells.to_numpy()  # Whole numbers stay so, which makes their checks faster.
    if (mark := mark or ".") == ".":
        with suppress(pa.ArrowInvalid):
            return pc.if_else(is_gap(cells), None, cells).cast(pa.float64()).to_numpy()
    if not matches(cells, _HAS_VALUE).any():
        return np.full(len(cells), np.nan)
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
    if not matches(cells, _HAS_VALUE).any():
        return False
    cells = cells.filter(~is_gap(cells))
    is_word = np.isnan(to_numbers(cells))
    is_word &= is_word.any() and ~matches(pc.utf8_trim(bare(cells), "()-"), ANY_NUMBER)
    if is_word.all() or not is_word.any():
        return not is_word.all()
    numbers, words = (len(cells.filter(which).unique()) for which in (~is_word, is_word))
    is_whole = not matches(cells.filter(~is_word), "[.,]").any()
    # Whole numbers among words may be a scale (2, 4, more) or codes (113803, PC 17599).
    is_scale = numbers + words <= 10 and is_word.sum() >= max(3, len(cells) / 20)
    is_code = words > max(3, numbers / 10)
    return numbers >= words and not (is_whole and (is_scale or is_code))


def folded(cells: Cells) -> Cells:
    """Return names without their differences in case, spaces, accents' spelling or a full stop."""
    return pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(_spaced(cells), "NFKC")), ".")


def level_names(cells: Cells) -> Cells:
    """Return one name for Yes and yes. Short codes, such as a and A or Aa and AA, stay apart."""
    words = folded(cells)
    is_word = pc.or_(pc.greater(pc.utf8_length(words), 2), pc.is_in(words, pa.array(["no", "ok"])))
    return pc.if_else(is_word, words, _spaced(cells))


def _spaced(cells: Cells) -> Cells:
    texts = pc.replace_substring_regex(cells.cast(pa.string()), r"[\s\x{a0}]+", " ")
    return pc.utf8_normalize(texts, "NFC")


def levels(cells: Cells, gaps: Set[str] = GAPS) -> list[str]:
    distinct = pa.chunked_array(cells.unique())
    return sorted(level_names(distinct.filter(~is_gap(distinct, gaps))).unique().to_pylist())


def to_codes(cells: Cells, levels: list[str]) -> np.ndarray:
    """Return positions in `levels`, with -1 for another name and NaN for a gap."""
    distinct = pa.chunked_array(cells.unique())
    codes = pc.index_in(level_names(distinct), pa.array(levels, pa.string())).fill_null(-1)
    codes = np.where(is_gap(distinct, GAPS) & (codes.to_numpy() < 0), np.nan, codes)
    return codes[pc.index_in(cells, distinct).to_numpy()]
