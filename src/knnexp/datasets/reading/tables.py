"""Named columns, whose cells can be traced back to their rows, whatever they were read from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.spelling import nearest
from knnexp.basics.text import counted, quoted, quoted_list
from knnexp.datasets.reading.cells import Cells, holds_numbers, is_gap, to_cells
from knnexp.datasets.reading.remarks import Remarks


@dataclass(eq=False)
class Column:
    """`key` is what options call it: its name or, without one of its own, its number from 1."""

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
        """Among numbers NA is a gap. Among names it is a class, as None is."""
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
