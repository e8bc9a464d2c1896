"""A table while it is being read: its columns, and the remarks for the user."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from knnexp.basics.errors import KnnexpError
from knnexp.basics.spelling import nearest
from knnexp.basics.text import counted, quoted, quoted_list
from knnexp.datasets.reading.cells import (
    Cells,
    folded,
    holds_numbers,
    is_gap,
    is_list,
    is_text,
    level_names,
    to_cells,
)


@dataclass
class Remarks:
    """Notes for the findings, and faults, which are collected so as to report them all at once."""

    source: Any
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

    def check(self, flags: Sequence[str]) -> None:
        if not self.faults:
            return
        lines, ways = map(list, zip(*self.faults, strict=True))
        if len(lines) > 1:
            lines = [f"There are {len(lines):,} things to settle.", *(f"- {x}" for x in lines)]
        given = self.options | {name: value for way in ways for name, value in way.items()}
        given["ignore"] = [*self.options["ignore"], *(w["ignore"] for w in ways if "ignore" in w)]
        command = f"To go on with the data as they are:\n  {_command(self.source, given, flags)}"
        raise KnnexpError("\n".join([*lines, command] if all(ways) else lines))


def _command(source: Any, options: dict[str, Any], other_flags: Sequence[str]) -> str:
    given = {k: v for k, v in options.items() if isinstance(v, str | Path | list | bool) and v}
    objects = [k for k, v in options.items() if hasattr(v, "shape") or isinstance(v, tuple)]
    if objects or not isinstance(source, str | Path):
        keywords = [*(f"{k}=..." for k in objects), *(f"{k}={v!r}" for k, v in given.items())]
        return f"knnexp.diagnose(data, {', '.join(keywords)})"
    words = ["knnexp", "data", str(source)]
    for name, value in given.items():
        values = [*dict.fromkeys(value)] if isinstance(value, list) else [str(value)]
        values = [] if value is True else values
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
        return not (self.is_category or is_list(self.cells)) and holds_numbers(self.cells)

    @cached_property
    def first_texts(self) -> list[str]:
        """The first few cells that hold text, which are enough to tell what kind it is."""
        if not is_text(self.cells):
            return []
        head = self.cells.drop_null()[:100]
        return head.filter(~is_gap(head)).to_pylist()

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
    time: Column | None = None
    vectors: dict[str, int] = field(default_factory=dict)  # The length of each that is in use.
    _named: dict[str, list[Column]] = field(default_factory=dict)
    row_number: Callable[[int], int] = lambda row: row + 1
    row_noun: str = "row"
    mark: str | None = None  # The decimal mark, once it is known.
    separator: str | None = None

    @cached_property
    def rows(self) -> int:
        return len(self.columns[0].cells if self.array is None else self.array)

    @cached_property
    def used(self) -> np.ndarray:
        """For each row, whether it is still in use."""
        return np.ones(self.rows, bool)

    def add(self, name: str, values: Any, is_category: bool = False) -> None:
        key, (cells, is_dictionary) = name or str(len(self.columns) + 1), to_cells(values)
        self.columns.append(Column(name, key, cells, is_category or is_dictionary))
        self._named.setdefault(name, []).append(self.columns[-1])

    def check_spellings(
        self, column: Column, names: Sequence[str], advice: str | None, **way_out: str
    ) -> None:
        """Report the names that look alike. With `advice`, ask about those that may differ."""
        cells, alike = pa.chunked_array([names], pa.string()), defaultdict[str, dict](dict)
        for name, word, level in zip(names, folded(cells), level_names(cells), strict=True):
            alike[word.as_py()][" ".join(name.split())] = level.as_py()
        sets = [spellings for spellings in alike.values() if len(spellings) > 1]
        apart = [*sorted(one) for one in sets if len({*one.values()}) > 1]
        same = [*sorted(one) for one in sets if len({*one.values()}) == 1]
        if same:
            sentence = f"In {column}, spellings of one word count as one: {quoted_list(same)}."
            self.remarks.notes.append(sentence)
        if apart and advice and not column.is_category:
            fault = f"{self.source}, {column} has {quoted_list(apart)}, which look alike."
            self.remarks.refuse(f"{fault} If they are the same, spell them so. {advice}", **way_out)
        else:
            self.remarks.name("The values {} look alike, but count as different.", apart)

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

    def transposed(self, sign: str) -> str:
        fault = f"{self.source} seems to have its samples in columns: {sign}."
        return f"{fault} If so, transpose it, so that each sample is a row."

    def find(self, key: str, purpose: str, *, by_number: bool = True) -> Column:
        """Return the one column with this name or, failing that, this number."""
        found = self._named.get(key, [])
        if not found and key.isdecimal():
            found = [c for c in self.columns[int(key) - 1 : int(key)] if by_number or not c.name]
        if len(found) > 1:
            raise KnnexpError(f"{self.source} has {len(found)} columns called {quoted(key)}.")
        if found:
            return found[0]
        if any(is_text(c.cells) and c.cells.to_pylist().count(key) == 1 for c in self.columns[:1]):
            raise KnnexpError(self.transposed(f"{quoted(key)} names a row, and no column"))
        names = [*dict.fromkeys(column.key for column in self.columns)]
        hint = f" Did you mean {quoted(near)}?" if (near := nearest(key, names)) else ""
        known = f"Its columns are {quoted_list(names) or 'numbered from 1'}."
        raise KnnexpError(f"{self.source} has no column {quoted(key)} ({purpose}).{hint} {known}")
