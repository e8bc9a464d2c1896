"""A reader for each kind of source."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv
lazy from sklearn.datasets import load_svmlight_files

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import listed
from knnexp.datasets.reading import formats, text_layout
from knnexp.datasets.reading.arff import read_arff
from knnexp.datasets.reading.cells import (
    ANY_NUMBER,
    Cells,
    is_gap,
    is_list,
    is_text,
    matches,
    proven_mark,
    to_cells,
    to_columns,
)
from knnexp.datasets.reading.tables import Column, Remarks, Table
from knnexp.datasets.reading.text_layout import Record, TextLayout
from knnexp.datasets.reading.workbooks import sheet_rows

Walk = Callable[[], Iterator[Record]]
_TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt|average|mean):?$"


def read_source(source: Any, label: str | None, as_text: set[str], remarks: Remarks) -> Table:
    """The name of the label helps to find the header. Columns in `as_text` keep their spelling."""
    formats.measure(source)
    path = formats.as_path(source)
    table = Table(formats.name_of(source), remarks, mark=remarks.options["decimal"])
    with formats.reading(table.source):
        if path:
            _read_file(table, path, label, as_text)
        else:
            _read_object(table, source)
    if (table.array is None and not table.columns) or not table.rows:
        raise KnnexpError(f"{table.source} has no rows of data. Check that it is the right one.")
    return table


def _read_file(table: Table, path: Path, label: str | None, as_text: set[str]) -> None:
    match kind := formats.format_of(path):
        case "npy":
            _read_object(table, np.load(path))
        case "npz":
            with np.load(path) as archive:
                _read_object(table, archive["X"])
                table.label = own_column(table, archive["y"], "y") if "y" in archive else None
                table.remarks.name("The arrays {} were not used.", sorted({*archive} - {"X", "y"}))
        case "parquet":
            _read_parquet(table, path)
        case "workbook":
            _read_workbook(table, path, label)
        case "arff":
            read_arff(table, path)
        case "libsvm":
            _read_libsvm(table, path)
        case "word2vec" | "glove" if not as_text:  # If an option names a column, it is a table.
            _read_word_vectors(table, path, has_header=kind == "word2vec")
        case _:
            _read_text(table, path, label, as_text)


def own_column(table: Table, values: Any, name: str) -> Column:
    """Make a column of labels or groups that are given apart from the table."""
    if path := formats.as_path(values):
        with formats.reading(name := str(path)):
            values = np.load(path) if path.suffix.lower() == ".npy" else _lines(path, table.rows)
    if np.shape(values) not in ((table.rows,), (table.rows, 1)):
        fault = f"{name} must hold one value for each of the {table.rows:,} rows of {table.source}"
        advice = " For one-hot labels, use y.argmax(axis=1)." if np.ndim(values) == 2 else ""
        raise KnnexpError(f"{fault}, but has the shape {np.shape(values)}.{advice}")
    column = Column(name, name, *to_cells(np.ravel(values) if np.ndim(values) == 2 else values))
    table.used[:] = True  # Even a blank row has its value.
    # With label=frame["y"] or np.log(frame["y"]), that column must not be a feature as well.
    if is_list(column.cells):
        return column
    twins, texts = [c for c in table.columns if not is_list(c.cells)], column.cells.cast("string")
    for rows in (slice(100), slice(None)):  # The first rows rule out most columns.
        twins = [twin for twin in twins if twin.cells[rows].cast("string").equals(texts[rows])]
    origins = [c.key for c in table.columns if c.name == getattr(values, "name", None)]
    table.remarks.options["ignore"] += [] if twins else origins
    return twins[0] if twins else column


def _lines(path: Path, rows: int) -> list[str]:
    with text_layout.open_text(path) as file:
        lines = file.read().rstrip().replace('"', "").splitlines()
    if lines and lines[0].startswith(","):  # pandas and R save an index first.
        return [line.partition(",")[2] for line in lines[1:]]
    is_name = len(lines) == rows + 1 and lines[0] not in lines[1:]
    return lines[1:] if is_name and not text_layout.NUMBER.match(lines[0]) else lines


def _read_parquet(table: Table, path: Path) -> None:
    with pyarrow.parquet.ParquetFile(path) as file:
        stored = file.read(use_threads=False)
    # Parquet itself forgets that a column of numbers was categorical.
    facts = stored.schema.pandas_metadata or {}
    kinds = {column.get("field_name"): column["pandas_type"] for column in facts.get("columns", [])}
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        table.add(text_layout.tidy(name), cells, kinds.get(name) == "categorical")
        table.columns[-1].is_index = name in facts.get("index_columns", [])


def _read_libsvm(table: Table, path: Path) -> None:
    # A file states neither its width nor its first index, so training and test are read together.
    paths = [path]
    for other in map(formats.as_path, (table.remarks.source, table.remarks.options["test"])):
        if other and other != path:
            formats.measure(other)
            paths += [other] if formats.format_of(other) == "libsvm" else []
    with ExitStack() as stack:
        X, y, *_ = load_svmlight_files(
            [stack.enter_context(text_layout.open_bytes(p)) for p in paths]
        )
    formats.check_size(table.source, *X.shape)
    table.array = X.toarray()
    table.label = own_column(table, y, "1")


def _read_word_vectors(table: Table, path: Path, *, has_header: bool) -> None:
    # Counting from the end of the line skips the word, even if it holds a space.
    numbers = range(-formats.measure(path)[1], 0)
    with text_layout.open_text(path) as file:
        table.array = np.loadtxt(
            file, comments=None, skiprows=int(has_header), usecols=numbers, ndmin=2
        )
    table.remarks.notes.append(f"{path.name} was read as word vectors, without their words.")


def _read_object(table: Table, X: Any) -> None:
    if np.ma.is_masked(X) and X.dtype.kind in "biufO":
        X = X.astype(np.result_type(X.dtype, np.float32)).filled(np.nan)
    if hasattr(X, "columns") or (X := np.asarray(X)).dtype.kind == "O":
        for number, (name, values) in enumerate(pd.DataFrame(X).items(), 1):
            table.add(text_layout.tidy(str(name if hasattr(X, "columns") else number)), values)
        index = getattr(X, "index", None)
        if isinstance(index, pd.DatetimeIndex) and index.name not in X.columns:
            table.add(str(index.name or "index"), index)
    elif X.dtype.kind not in "biuf" or X.ndim == 0 or X.size == 0:
        raise KnnexpError(f"{table.source}: X must hold real numbers, not {X.dtype} {X.shape}.")
    else:
        smallest = (kind for kind in (np.uint8, np.float32) if np.can_cast(X.dtype, kind))
        table.array = X.astype(next(smallest, np.float64), order="C", copy=False)


def _read_text(table: Table, path: Path, label: str | None, as_text: set[str]) -> None:
    layout = text_layout.find_layout(path, label)
    table.separator = layout.separator
    types = _likely_types(table, layout, as_text)
    # If a cell fails to parse as a number, read all as text, to convert it or report it later.
    columns = _parse(path, layout, types, table.mark) or _parse(path, layout, {}, table.mark)
    _fill(table, layout, lambda: _rows(path, layout), columns)


def _read_workbook(table: Table, path: Path, label: str | None) -> None:
    """Read the first sheet that names the label, or else the longest."""
    table.mark, sheets = table.mark or ".", []
    for name, rows in sheet_rows(path, table.mark):
        if layout := text_layout.arrange(rows[:1000], label):
            sheets.append((name, layout, rows[layout.header_line :]))
    if not sheets:
        raise KnnexpError(f"{path} holds no table. It needs two or more rows and columns.")
    name, layout, body = max(sheets, key=lambda s: np.inf if s[1].fit.names_label else len(s[2]))
    table.remarks.name("Of the sheets, only {} was read.", [name] if sheets[1:] else [])
    _fill(table, layout, lambda: iter(body), [])


def _fill(table: Table, layout: TextLayout, walk: Walk, columns: list[Cells]) -> None:
    """Add the columns to the table. If there are none, build them from the rows of `walk`."""
    if layout.has_header is None:
        fault = f"{table.source}, row {layout.header_line}: this could be a header or data."
        raise KnnexpError(f"{fault} Give the table a first row that names the columns in words.")
    columns = columns or to_columns((cells for _, cells in walk()), len(layout.names))
    name, start = Path(table.source).name, layout.header_line + (not layout.has_header)
    if not layout.has_header:
        table.remarks.notes.append(f"{name} has no header, so its columns go by their numbers.")
    if layout.has_title:
        table.remarks.notes.append(f"The rows of {name} above row {start} were skipped.")
    # Blank rows keep their places, since labels from another file are matched by position.
    blank = np.ones(len(columns[0]), bool)
    for cells in columns:
        blank &= blank.any() and is_gap(cells, {""})
    last = max(np.flatnonzero(~blank)[-1:], default=0)
    texts = (c for c in columns if is_text(c) and matches(c[last : last + 1], _TOTAL).any())
    if any(matches(cells, _TOTAL).sum() == 1 for cells in texts):
        table.remarks.notes.append(f"Left out the last row of {name}: it sums up the others.")
        columns, blank = [cells[:last] for cells in columns], blank[:last]
    for name, cells in zip(layout.names, columns, strict=True):
        table.add(name, cells)
    table.used = ~blank
    table.row_number = lambda row: next(islice(walk(), row, None))[0]


def _likely_types(table: Table, layout: TextLayout, as_text: set[str]) -> dict[int, pa.DataType]:
    """Pick the columns to parse straight into numbers, which saves time and memory."""
    keys = {i: {name, str(i + 1)} for i, name in enumerate(layout.names)}
    listed = {*(table.remarks.options["features"] or ())}
    wanted = [i for i in keys if not keys[i] & as_text and (keys[i] & listed or not listed)]
    sample = pa.chunked_array([[row[i] for i in wanted for row in layout.sample]], pa.string())
    shape = (len(wanted), len(layout.sample))
    numbers, gaps = matches(sample, ANY_NUMBER).reshape(shape), is_gap(sample).reshape(shape)
    numeric = numbers.any(axis=1) & (numbers | gaps).all(axis=1)
    mark = table.mark = table.mark or proven_mark(sample.filter(numeric.repeat(shape[1])))
    # Until the mark is known, a cell that is not a whole number must fail to parse.
    return dict.fromkeys(np.compress(numeric, wanted), pa.float64() if mark else pa.int64())


def _parse(path: Path, layout: TextLayout, types: dict[int, Any], mark: str | None) -> list[Cells]:
    """Read a regular file fast, or return nothing if it has to be read row by row."""

    def on_ragged(row: InvalidRow) -> str:
        return "error" if row.text.replace(layout.separator, "").strip('" \t\xa0') else "skip"

    named = {str(column): types.get(column, pa.string()) for column in range(len(layout.names))}
    read = ReadOptions(column_names=[*named], skip_rows=layout.header_line, block_size=1 << 24)
    parse = ParseOptions(delimiter=layout.separator)
    read.use_threads, parse.newlines_in_values, parse.invalid_row_handler = False, True, on_ragged
    convert = ConvertOptions(column_types=named, decimal_point=mark or ".")
    convert.null_values = text_layout.GAPS_AMONG_NUMBERS
    try:
        with pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as file:
            parsed = read_csv(file, read, parse, convert).columns
    except pa.ArrowInvalid:
        return []
    columns = [pc.utf8_trim_whitespace(cells) if is_text(cells) else cells for cells in parsed]
    # Arrow misreads unclosed quotes, and quotes after a space. Look for their traces.
    is_misread = any(matches(cells, '\n|^"').any() for cells in columns if is_text(cells))
    return [] if is_misread else columns


def _rows(path: Path, layout: TextLayout) -> Iterator[Record]:
    """Walk the rows slowly, with their line numbers."""
    last, width, ragged = layout.header_line, len(layout.names), []
    with text_layout.open_text(path) as file:
        try:
            for line, cells in layout.records(islice(file, last, None), strict=True):
                last = layout.header_line + line
                if any(cells) and (len(cells) < width or any(cells[width:])):
                    ragged.append(f"row {last} has {len(cells)}")
                elif any(cells) or len(cells) == width:
                    yield last, cells
        except csv.Error:
            raise KnnexpError(f"{path}, row {last + 1}: a quotation mark is not closed.") from None
    if ragged:
        fault = f"{path} has {width} columns, but {listed(ragged[:8])} ({len(ragged):,} in all)."
        raise KnnexpError(f"{fault} Mend each row, and quote cells with a {layout.separator!r}.")
