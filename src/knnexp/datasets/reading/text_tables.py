"""The rows of a text file or a workbook, as a table."""

import csv
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted
from knnexp.datasets.reading.cells import ANY_NUMBER, Cells, is_gap, is_text, matches, proven_mark
from knnexp.datasets.reading.header import GAPS_AMONG_NUMBERS
from knnexp.datasets.reading.tables import Table
from knnexp.datasets.reading.text_layout import Layout, Record, arrange, find_layout, open_text

# Whether the column with this name and number may be a feature.
Wanted = Callable[[str, str], bool]
_TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt|average|mean):?$"


def read_text(path: Path, label: str | None, mark: str | None, is_wanted: Wanted) -> Table:
    layout = find_layout(path, label)
    types, mark = _likely_types(layout, is_wanted, mark)
    # If some cell is no plain number, then as text it can be read with care, or shown to the user.
    columns = _parse(path, layout, types, mark) or _parse(path, layout, {}, mark)
    table = _table(path, layout, lambda: _rows(path, layout), columns)
    table.mark, table.separator = mark, layout.separator
    return table


def read_workbook(path: Path, label: str | None, mark: str | None) -> Table:
    """Read the first sheet that names the label, or else the longest."""
    from python_calamine import CalamineWorkbook

    def text(cell: object) -> str:
        is_number = isinstance(cell, float)
        return str(cell).removesuffix(".0").replace(".", mark or ".") if is_number else str(cell)

    sheets = []
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            grid = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            lines = enumerate(([text(cell).strip() for cell in row] for row in grid), 1)
            rows = [(line, cells) for line, cells in lines if any(cells)]
            if layout := arrange(rows[:1000], label):
                sheets.append((name, layout, [row for row in rows if row[0] > layout.header_line]))
    if not sheets:
        raise KnnexpError(f"{path} holds no table. It needs two or more rows and columns.")
    name, layout, body = max(sheets, key=lambda sheet: np.inf if sheet[1].fit[0] else len(sheet[2]))
    table = _table(path, layout, lambda: iter(body), None)
    table.mark = mark or "."
    if len(sheets) > 1:
        table.notes.append(f"Of the sheets of {path.name}, only {quoted(name)} was read.")
    return table


def _table(
    path: Path, layout: Layout, walk: Callable[[], Iterator[Record]], columns: list[Cells] | None
) -> Table:
    """Without `columns`, take them from the rows that `walk` yields."""
    if layout.has_header is None:
        raise KnnexpError(
            f"{path}, row {layout.header_line}: {', '.join(layout.names)} could be a header or "
            "data. Give the table a first row that names the columns in words."
        )
    if columns is None:
        rows, kind = (cells for _, cells in walk()), pa.list_(pa.string())
        blocks = iter(lambda: list(islice(rows, 1000)), [])
        lists = pa.chunked_array([pa.array(block, kind) for block in blocks], kind)
        columns = [pc.list_element(lists, column) for column in range(len(layout.names))]
    notes = (
        []
        if layout.has_header
        else [f"{path.name} has no header, so its columns go by their numbers."]
    )
    if layout.has_title:
        start = layout.header_line + (not layout.has_header)
        notes.append(f"The table of {path.name} starts in row {start}; what is above was skipped.")
    texts = (cells for cells in columns if is_text(cells) and matches(cells[-1:], _TOTAL).any())
    if any(matches(cells, _TOTAL).sum() == 1 for cells in texts):
        columns = [cells[:-1] for cells in columns]
        notes.append(f"Left out the last row of {path.name}: it sums up the others.")

    def row_number(row: int) -> int:
        return next(islice(walk(), row, None))[0]

    declared = layout.categories
    return Table(str(path), layout.names, columns, row_number, categories=declared, notes=notes)


def _likely_types(
    layout: Layout, is_wanted: Wanted, mark: str | None
) -> tuple[dict[int, pa.DataType], str | None]:
    """Pick the columns to parse straight into numbers, which saves time and memory."""
    wanted = [i for i, name in enumerate(layout.names) if is_wanted(name, str(i + 1))]
    wanted = [i for i in wanted if i not in layout.categories]
    sample = pa.chunked_array([[row[i] for i in wanted for row in layout.sample]], pa.string())
    shape = (len(wanted), len(layout.sample))
    numbers, gaps = matches(sample, ANY_NUMBER).reshape(shape), is_gap(sample).reshape(shape)
    numeric = numbers.any(axis=1) & (numbers | gaps).all(axis=1)
    mark = mark or proven_mark(sample.filter(numeric.repeat(shape[1])))
    plain = matches(sample, rf"^-?[\d{mark}]+([eE].*)?$" if mark else r"^-?\d+$").reshape(shape)
    # Until the mark is known, a cell that is not a whole number must fail to parse.
    kind = pa.float64() if mark else pa.int64()
    return dict.fromkeys(np.compress(numeric & (plain | gaps).all(axis=1), wanted), kind), mark


def _parse(
    path: Path, layout: Layout, types: dict[int, pa.DataType], mark: str | None
) -> list[Cells] | None:
    """Read a regular file fast. None means that it has to be read row by row."""
    named = {str(column): types.get(column, pa.string()) for column in range(len(layout.names))}

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(layout.separator, "").strip('" \t\xa0') else "skip"

    with suppress(pa.ArrowInvalid):
        columns = pyarrow.csv.read_csv(
            pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None),
            pyarrow.csv.ReadOptions(
                column_names=list(named),
                skip_rows=layout.header_line,
                block_size=1 << 24,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=layout.quote,
                newlines_in_values=True,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=named, null_values=GAPS_AMONG_NUMBERS, decimal_point=mark or "."
            ),
        ).columns
        blank = np.ones(len(columns[0]), bool)
        for column, cells in enumerate(columns):
            if is_text(cells):
                columns[column] = cells = pc.utf8_trim_whitespace(cells)
                # An open quote swallows rows, and Arrow knows no comments or padded quotes.
                if matches(pa.chunked_array([cells.unique()]), "\n|^[\"'%]").any():
                    return None
            blank &= blank.any() and is_gap(cells, frozenset({""}))
        return [cells.filter(~blank) for cells in columns] if blank.any() else columns
    return None


def _rows(path: Path, layout: Layout) -> Iterator[Record]:
    """Walk the rows slowly, with their line numbers."""
    last, width, ragged = layout.header_line, len(layout.names), []
    with open_text(path) as file:
        try:
            for line, cells in layout.records(islice(file, last, None), strict=True):
                last = layout.header_line + line
                if len(cells) < width or any(cells[width:]):
                    ragged.append((last, len(cells)))
                yield last, cells
        except csv.Error:
            raise KnnexpError(
                f"{path}, row {last + 1}: a quotation mark ({layout.quote}) is not closed where "
                "its cell ends. Close it or remove it."
            ) from None
    if ragged:
        rows = ", ".join(f"row {line} has {cells}" for line, cells in ragged[:8])
        more = f", and {len(ragged) - 8:,} more rows differ" if len(ragged) > 8 else ""
        raise KnnexpError(
            f"{path} has {width} columns, but {rows}{more}. Complete or delete each such row, and "
            f"put quotes around any cell that holds a {layout.separator!r}."
        )
