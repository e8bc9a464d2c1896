"""Named columns, whose cells can be traced back to their rows, whatever they were read from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted, quoted_list
from knnexp.datasets.reading.cells import Cells


@dataclass
class Table:
    """Columns of numbers or of trimmed text. The features of an array stay whole, in `array`.

    `row_number` gives the number under which the user finds a row, and `mark` is the decimal mark
    once it is known. `index` and `categories` are the columns that the source declares as such.
    """

    source: str
    names: list[str] = field(default_factory=list)
    columns: list[Cells] = field(default_factory=list)
    row_number: Callable[[int], int] = lambda row: row + 1
    mark: str | None = None
    likely_mark: str | None = None
    separator: str | None = None
    index: frozenset[int] = frozenset()
    categories: frozenset[int] = frozenset()
    notes: list[str] = field(default_factory=list)
    array: np.ndarray | None = None
    was_array: bool = False

    @cached_property
    def rows(self) -> int:
        return max(map(len, self.columns), default=0) if self.array is None else len(self.array)

    def append(self, name: str, values: Any) -> int:
        """Add a column, given as Arrow cells, an array or a Series, and return its position."""
        if not isinstance(values, pa.ChunkedArray):
            values = _to_arrow(values)
        if pa.types.is_dictionary(values.type):
            self.categories |= {len(self.columns)}
            values = values.cast(values.type.value_type).cast(pa.string())
        self.names.append(name)
        self.columns.append(_plain(values))
        return len(self.columns) - 1

    def spread(self, *, keep: bool) -> None:
        """Put an array's columns, named 1, 2, 3, ..., before the others or in their place."""
        if self.array is not None:
            flat, self.array = self.array.reshape(self.rows, -1), None
            self.names = [str(c + 1) for c in range(flat.shape[1])] + self.names * keep
            self.columns = [_to_arrow(values) for values in flat.T] + self.columns * keep

    def key(self, column: int) -> str:
        """What options call a column: its name or, without one of its own, its number from 1."""
        name = self.names[column]
        return name if name and self.names.count(name) == 1 else str(column + 1)

    def title(self, column: int) -> str:
        name = self.names[column]
        return f"column {quoted(name)}" if name else f"column {column + 1} (unnamed)"

    def place(self, row: int, column: int) -> str:
        return f"{self.source}, row {self.row_number(row)}, {self.title(column)}"

    def find(self, key: str, purpose: str, *, by_number: bool = True) -> int:
        """Return the position of the one column with this name or, failing that, this number."""
        if self.names.count(key) == 1:
            return self.names.index(key)
        if key in self.names:
            raise KnnexpError(
                f"{self.source} has {self.names.count(key)} columns called {quoted(key)}. "
                "Give each column a name of its own."
            )
        is_number = key.isdecimal() and 0 < int(key) <= len(self.names)
        if is_number and (by_number or self.key(int(key) - 1) == key):
            return int(key) - 1
        folded = {name.casefold(): name for name in self.names}
        nearest = get_close_matches(key.casefold(), folded, n=1, cutoff=0.5)
        hint = f" Did you mean {quoted(folded[nearest[0]])}?" if nearest else ""
        known = f" Its columns are {quoted_list(self.names)}." if self.names else ""
        raise KnnexpError(f"{self.source} has no column {quoted(key)} ({purpose}).{hint}{known}")


def _to_arrow(values: Any) -> Cells:
    if isinstance(values, np.ndarray):
        values = values.astype(values.dtype.newbyteorder("="))
    try:
        return pa.chunked_array([pa.array(values, from_pandas=True)])
    except (pa.ArrowException, OverflowError):  # Numbers and words are mixed.
        return pa.chunked_array([["" if value is None else str(value) for value in values]])


def _plain(cells: Cells) -> Cells:
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells
    if pa.types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())
    try:
        return pc.utf8_trim_whitespace(cells.cast(pa.string()))
    except pa.ArrowException:
        # Lists and pictures are left out like any free text.
        return pa.chunked_array([[f"<{kind} {row + 1}>" for row in range(len(cells))]], pa.string())
