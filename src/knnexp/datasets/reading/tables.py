"""A table while it is being read: its cells, its columns, and the remarks for the user.

A cell is a gap, a number with either decimal mark, or a level of a category.
"""

import shlex
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.basics.spelling import nearest
from knnexp.basics.text import counted, quoted, quoted_list
from knnexp.datasets.reading.formats import GAPS, GAPS_AMONG_NUMBERS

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
_SYMBOL = f"[{_SPACERS}]?[$€£¥%][{_SPACERS}]?"


def to_cells(values: Any) -> tuple[Cells, bool]:
    """Return a column as numbers or as trimmed text, and whether it is declared a category."""
    if not isinstance(values, pa.ChunkedArray):
        try:
            values = pa.chunked_array(pa.array(values, from_pandas=True))
        except pa.ArrowException, OverflowError:  # Numbers and words are mixed.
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
    # Whole numbers among words may be a scale (2, 4, more) or codes (113803, PC 17599).
    is_scale = numbers + words <= 10 and is_word.sum() >= max(3, len(cells) / 20)
    is_code = words > max(3, numbers / 10)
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


@dataclass
class Remarks:
    """Notes for the findings, and faults, which are collected so as to report them all at once."""

    options: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    # Each fault has the options that would avoid it. If it has none, the file must be corrected.
    faults: list[tuple[str, dict[str, str]]] = field(default_factory=list)

    def name(self, sentence: str, names: Sequence[str]) -> None:
        self.notes += [sentence.format(quoted_list(names))] if names else []

    def refuse(self, fault: str, **way_out: str) -> None:
        self.faults.append((fault, way_out))

    @contextmanager
    def catching(self, **way_out: str) -> Iterator[None]:
        try:
            yield
        except KnnexpError as error:
            self.refuse(str(error), **way_out)

    def check(self, source: Any, other_flags: Sequence[str]) -> None:
        if not self.faults:
            return
        lines, ways = map(list, zip(*self.faults, strict=True))
        if len(lines) > 1:
            lines = [f"There are {len(lines):,} things to settle.", *(f"- {x}" for x in lines)]
        given = self.options | {name: value for way in ways for name, value in way.items()}
        given["ignore"] = [*self.options["ignore"], *(w["ignore"] for w in ways if "ignore" in w)]
        command = f"To go on with the data as they are:\n  {_command(source, given, other_flags)}"
        raise KnnexpError("\n".join([*lines, command] if all(ways) else lines))


def _command(source: Any, options: dict[str, Any], other_flags: Sequence[str]) -> str:
    given = {k: v for k, v in options.items() if isinstance(v, str | Path | list) and v}
    objects = [k for k, v in options.items() if hasattr(v, "shape") or isinstance(v, tuple)]
    if objects or not isinstance(source, str | Path):
        keywords = [*(f"{k}=..." for k in objects), *(f"{k}={v!r}" for k, v in given.items())]
        return f"knnexp.diagnose(data, {', '.join(keywords)})"
    words = ["knnexp", "data", str(source)]
    for name, value in given.items():
        values = [*dict.fromkeys(value)] if isinstance(value, list) else [str(value)]
        is_safe = not any(text.startswith("-") for text in values)  # -x would pass for a flag.
        words += [f"--{name}", *values] if is_safe else [f"--{name}={text}" for text in values]
    return shlex.join([*words, *other_flags])


@dataclass(eq=False)
class Column:
    """Options refer to it by `key`: its name or, if it has none, its number from 1."""

    name: str
    key: str
    cells: Cells
    is_category: bool = False  # As the source declares it.
    is_index: bool = False
    levels: list[str] | None = None  # Sorted. None for a column of numbers.
    values: np.ndarray = field(init=False)  # Numbers, or positions in `levels`.

    @cached_property
    def is_numeric(self) -> bool:
        return not self.is_category and holds_numbers(self.cells)

    def __str__(self) -> str:
        return f"column {quoted(self.name)}" if self.name else f"column {self.key} (unnamed)"


@dataclass
class Table:
    """An array stays whole, in `array`, unless an option picks columns of it."""

    source: str
    remarks: Remarks
    columns: list[Column] = field(default_factory=list)
    features: list[Column] = field(default_factory=list)
    array: np.ndarray | None = None
    label: Column | None = None
    group: Column | None = None
    _named: dict[str, list[Column]] = field(default_factory=dict)
    used: np.ndarray = field(init=False)  # For each row, whether it is still in use.
    row_number: Callable[[int], int] = lambda row: row + 1
    row_noun: str = "row"
    mark: str | None = None  # The decimal mark, once it is known.
    separator: str | None = None

    @cached_property
    def rows(self) -> int:
        return len(self.columns[0].cells if self.array is None else self.array)

    def add(self, name: str, values: Any, is_category: bool = False) -> None:
        key, (cells, is_dictionary) = name or str(len(self.columns) + 1), to_cells(values)
        self.columns.append(Column(name, key, cells, is_category or is_dictionary))
        self._named.setdefault(name, []).append(self.columns[-1])

    def split_array(self) -> None:
        for values in () if self.array is None else self.array.reshape(self.rows, -1).T:
            self.add(str(len(self.columns) + 1), values)

    def leave_out_unlabelled(self, like: Column | None) -> None:
        """If `like` holds numbers, the label NA is a gap. If it holds names, NA is a class."""
        if self.label and like:
            cells = self.label.cells
            self.leave_out(is_gap(cells) if like.is_numeric else is_gap(cells, {"", "?"}), "label")

    def leave_out(self, rows: np.ndarray, lack: str) -> None:
        if count := np.sum(rows & self.used):
            self.remarks.notes.append(f"Left out {counted(count, self.row_noun)} with no {lack}.")
        self.used &= ~rows
        if not self.used.any():
            raise KnnexpError(f"No row of {self.source} has a {lack}. Check the file.")

    def place(self, row: int, column: Column) -> str:
        return f"{self.source}, row {self.row_number(row)}, {column}"

    def find(self, key: str, purpose: str, *, by_number: bool = True) -> Column:
        """Return the one column with this name or, failing that, this number."""
        found = self._named.get(key, [])
        if not found and key.isdecimal():
            found = [c for c in self.columns[int(key) - 1 : int(key)] if by_number or not c.name]
        if len(found) > 1:
            raise KnnexpError(f"{self.source} has {len(found)} columns called {quoted(key)}.")
        if found:
            return found[0]
        names = [*dict.fromkeys(column.key for column in self.columns)]
        hint = f" Did you mean {quoted(near)}?" if (near := nearest(key, names)) else ""
        known = f"Its columns are {quoted_list(names) or 'numbered from 1'}."
        raise KnnexpError(f"{self.source} has no column {quoted(key)} ({purpose}).{hint} {known}")
