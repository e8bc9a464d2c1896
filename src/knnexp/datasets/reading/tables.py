"""CSV, TSV and Parquet files as named columns, whose cells can be traced back to their rows."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted, quoted_list
from knnexp.datasets.reading.cells import is_number, is_text, proven_mark, reads_either_way
from knnexp.datasets.reading.formats import file_format, reading
from knnexp.datasets.reading.text_layout import (
    Layout,
    Record,
    find_layout,
    open_text,
    records,
    tidy,
)


@dataclass
class Table:
    """Columns of numbers or of trimmed text, without the blank rows.

    `mark` is the decimal mark, once it is known. `row_number` gives the number under which the
    user finds a row. `index` names the columns that a Parquet file stores as its index.
    """

    path: Path
    names: list[str]
    columns: list[pa.ChunkedArray]
    row_number: Callable[[int], int]
    mark: str | None
    separator: str | None = None
    index: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return max(map(len, self.columns), default=0)

    @cached_property
    def keys(self) -> list[str]:
        """What options call the columns: an unnamed one goes by its number, from 1."""
        return [name or str(position + 1) for position, name in enumerate(self.names)]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, key in enumerate(self.keys):
            positions.setdefault(key, []).append(position)
        return positions

    def release(self, columns: list[int]) -> None:
        """Give back the memory of columns whose values have been copied out and checked."""
        for column in columns:
            self.columns[column] = pa.chunked_array([], pa.string())
        pa.default_memory_pool().release_unused()

    def title(self, column: int) -> str:
        name = self.names[column]
        return f"column {quoted(name)}" if name else f"column {column + 1} (unnamed)"

    def place(self, row: int, column: int) -> str:
        return f"{self.path}, row {self.row_number(row)}, {self.title(column)}"

    def find(self, name: str, purpose: str) -> int:
        """Return the position of the one column with this key."""
        names = self.keys
        if len(self._positions.get(name, ())) == 1:
            return self._positions[name][0]
        if name in names:
            raise KnnexpError(
                f"{self.path} has {names.count(name)} columns called {quoted(name)}. "
                "Give each column a name of its own."
            )
        folded = {other.casefold(): other for other in names}
        nearest = get_close_matches(name.casefold(), folded, n=1, cutoff=0.5)
        hint = f" Did you mean {quoted(folded[nearest[0]])}?" if nearest else ""
        raise KnnexpError(
            f"{self.path} has no column {quoted(name)} ({purpose}).{hint} "
            f"Its columns are {quoted_list(names)}."
        )

    def settle_mark(self, columns: list[int], otherwise: str | None = None) -> str:
        """Return the decimal mark of these columns, or ask if their values hang on a guess."""
        texts = [column for column in columns if is_text(self.columns[column])]
        for column in texts:
            self.mark = self.mark or proven_mark(self.columns[column])
        self.mark = self.mark or otherwise
        for column in [] if self.mark else texts:
            for row in np.flatnonzero(reads_either_way(self.columns[column])).tolist():
                cell = self.columns[column][row].as_py()
                # Where commas separate the columns, nobody writes a thousand as 1.000.
                if "," in cell or self.separator not in (",", None):
                    sign = "," if "," in cell else "."
                    small, large = cell.replace(",", "."), cell.replace(sign, "")
                    other = "." if sign == "," else ","
                    raise KnnexpError(
                        f"{self.place(row, column)}: the {sign!r} in {cell} could mark decimals "
                        f"or thousands. Give --decimal '{sign}' if it is {small}, or "
                        f"--decimal '{other}' if it is {large}."
                    )
        return self.mark or "."


def read_table(
    path: Path, label: str | None, mark: str | None, is_wanted: Callable[[str], bool]
) -> Table:
    """Read every column. Only those that are wanted as features may prove the decimal mark."""
    with reading(path):
        if file_format(path) == "parquet":
            table = _read_parquet(path, mark)
        else:
            table = _read_text(path, label, mark, is_wanted)
    if len(table) == 0:
        raise KnnexpError(f"{path} has no rows of data. Check that it is the right file.")
    return table


def is_empty(cells: pa.ChunkedArray) -> np.ndarray:
    if is_text(cells):
        return pc.equal(cells, "").fill_null(True).to_numpy()
    return cells.is_null(nan_is_null=False).to_numpy()


def _read_parquet(path: Path, mark: str | None) -> Table:
    with pyarrow.parquet.ParquetFile(path) as file:
        stored = file.read(use_threads=False)
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    return Table(
        path,
        [tidy(name) for name in stored.column_names],
        [_plain(cells) for cells in stored.columns],
        lambda row: row + 1,
        mark,
        index=tuple(tidy(name) for name in index if isinstance(name, str)),
    )


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a Parquet column as numbers or as text."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _plain(cells.cast(kind.value_type))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells
    if pa.types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())
    try:
        return pc.utf8_trim_whitespace(cells.cast(pa.string()))
    except pa.ArrowException:
        # Lists and pictures are no features, but they must not stop a run that ignores them.
        return pa.chunked_array([[f"<{kind} {row + 1}>" for row in range(len(cells))]], pa.string())


def _read_text(
    path: Path, label: str | None, mark: str | None, is_wanted: Callable[[str], bool]
) -> Table:
    layout = find_layout(path, label)
    if layout.has_header is None:
        raise KnnexpError(
            f"{path}, row {layout.header_line}: {', '.join(layout.names)} could be a header or "
            "data. Give the table a first row that names the columns in words."
        )
    wanted = [i for i, name in enumerate(layout.names) if name != label and is_wanted(name)]
    sample = pa.chunked_array([[row[i] for i in wanted for row in layout.sample]], pa.string())
    mark = mark or proven_mark(sample)
    try:
        columns = _parse(path, layout, _likely_types(layout, wanted, sample, mark), mark)
    except pa.ArrowInvalid:
        # Some cell is no plain number. As text it can be read with care, or shown to the user.
        try:
            columns = _parse(path, layout, [pa.string()] * len(layout.names), mark)
        except pa.ArrowInvalid:
            _check_rows(path, layout)
            raise
    texts = [cells for cells in columns if is_text(cells)]
    if any(pc.any(pc.match_substring(cells, "\n")).as_py() for cells in texts):
        _check_rows(path, layout)  # an unclosed quote swallows the rows after it
    columns = _without_blank_rows(
        [pc.utf8_trim_whitespace(c) if is_text(c) else c for c in columns]
    )

    def row_number(row: int) -> int:
        return next(islice(_rows(path, layout), row, None))[0]

    notes = tuple(_layout_notes(path, layout))
    return Table(path, layout.names, columns, row_number, mark, layout.separator, notes=notes)


def _layout_notes(path: Path, layout: Layout) -> Iterator[str]:
    if not layout.has_header:
        yield f"{path.name} has no header, so its columns go by their numbers."
    if layout.has_title:
        start = layout.header_line + (not layout.has_header)
        yield f"The table of {path.name} starts in row {start}; what is above was skipped."


def _likely_types(
    layout: Layout, wanted: list[int], sample: pa.ChunkedArray, mark: str | None
) -> list[pa.DataType]:
    """Pick the columns to parse straight into numbers, which saves time and memory."""
    numeric = is_number(sample, mark) if mark else pc.utf8_is_digit(sample).to_numpy()
    types = [pa.string()] * len(layout.names)
    for column, cells in zip(wanted, numeric.reshape(len(wanted), len(layout.sample)), strict=True):
        if cells.all():
            # Until the mark is known, a cell that is not a whole number must fail to parse.
            types[column] = pa.float64() if mark else pa.int64()
    return types


def _parse(
    path: Path, layout: Layout, types: list[pa.DataType], mark: str | None
) -> list[pa.ChunkedArray]:
    keys = [str(position) for position in range(len(types))]

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(layout.separator, "").strip('" \t\xa0') else "skip"

    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(
            column_names=keys, skip_rows=layout.header_line, block_size=1 << 24, use_threads=False
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=on_ragged
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict(zip(keys, types, strict=True)),
            null_values=[""],
            decimal_point=mark or ".",
        ),
    ).columns


def _without_blank_rows(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    blank = np.ones(len(columns[0]), bool)
    for cells in columns:
        blank &= is_empty(cells)
        if not blank.any():
            return columns
    kept = pa.array(~blank)
    return [cells.filter(kept) for cells in columns]


def _rows(path: Path, layout: Layout, *, strict: bool = False) -> Iterator[Record]:
    """Walk the rows slowly, with their line numbers, for the sake of a message."""
    last = layout.header_line
    with open_text(path) as file:
        body = islice(file, layout.header_line, None)
        try:
            for line, cells in records(body, layout.separator, strict=strict):
                last = layout.header_line + line
                yield last, cells
        except csv.Error:
            raise KnnexpError(
                f'{path}, row {last + 1}: a quotation mark (") is not closed where its cell '
                "ends. Close it or remove it."
            ) from None


def _check_rows(path: Path, layout: Layout) -> None:
    for line, cells in _rows(path, layout, strict=True):
        if len(cells) != len(layout.names):
            raise KnnexpError(
                f"{path}, row {line}: the table has {len(layout.names)} columns, but this row "
                f"has {len(cells)}. Complete or delete the row, and put quotes around any cell "
                f"that holds a {layout.separator!r}."
            )
