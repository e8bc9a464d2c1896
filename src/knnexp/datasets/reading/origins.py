"""Any source, in a file or in memory, as a table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.cells import to_cells
from knnexp.datasets.reading.formats import FORMATS, as_path, measure, name_of, reading
from knnexp.datasets.reading.header import NUMBER
from knnexp.datasets.reading.remarks import Remarks
from knnexp.datasets.reading.tables import Column, Table
from knnexp.datasets.reading.text_layout import open_text, tidy
from knnexp.datasets.reading.text_tables import read_text, read_workbook


def read_source(source: Any, label: str | None, as_text: set[str], remarks: Remarks) -> Table:
    """The name of the label helps to find the header. Columns in `as_text` keep their spelling."""
    measure(source)
    path, table = as_path(source), Table(name_of(source), remarks, mark=remarks.options["decimal"])
    kind = FORMATS.get(path.suffix.lower(), "text") if path else None
    with reading(table.source):
        if path is None or kind == "npy":
            _read_object(table, np.load(path) if path else source)
        elif kind == "text":
            read_text(table, path, label, as_text)
        elif kind == "xlsx":
            read_workbook(table, path, label)
        elif kind == "parquet":
            _read_parquet(table, path)
        else:
            with np.load(path) as archive:
                _read_object(table, archive["X"])
                table.label = own_column(table, archive["y"], "y") if "y" in archive else None
                remarks.name("The arrays {} were not used.", sorted({*archive} - {"X", "y"}))
    if (table.array is None and not table.columns) or not table.rows:
        raise KnnexpError(f"{table.source} has no rows of data. Check that it is the right one.")
    table.used = np.ones(table.rows, bool)
    return table


def own_column(table: Table, values: Any, name: str) -> Column:
    """Return labels or groups that come on their own, one for each row."""
    if path := as_path(values):
        with reading(name := str(path)):
            values = np.load(path) if path.suffix.lower() == ".npy" else _lines(path, table.rows)
    if np.shape(values) not in ((table.rows,), (table.rows, 1)):
        fault = f"{name} must hold one value for each of the {table.rows:,} rows of {table.source}"
        advice = " For one-hot labels, use y.argmax(axis=1)." if np.ndim(values) == 2 else ""
        raise KnnexpError(f"{fault}, but has the shape {np.shape(values)}.{advice}")
    column = Column(name, name, *to_cells(np.ravel(values) if np.ndim(values) == 2 else values))
    # With label=frame["y"] or np.log(frame["y"]), that column must not be a feature as well.
    twins, texts = table.columns, column.cells.cast("string")
    for rows in (slice(100), slice(None)):  # The first rows rule out most columns.
        twins = [twin for twin in twins if twin.cells[rows].cast("string").equals(texts[rows])]
    origins = [c.key for c in table.columns if c.name == getattr(values, "name", None)]
    table.remarks.options["ignore"] += [] if twins else origins
    return twins[0] if twins else column


def _lines(path: Path, rows: int) -> list[str]:
    with open_text(path) as file:
        lines = file.read().rstrip().replace('"', "").splitlines()
    if lines and lines[0].startswith(","):  # pandas and R save an index first.
        return [line.partition(",")[2] for line in lines[1:]]
    has_header = len(lines) == rows + 1 and lines[0] not in lines[1:] and not NUMBER.match(lines[0])
    return lines[has_header:]


def _read_parquet(table: Table, path: Path) -> None:
    with pyarrow.parquet.ParquetFile(path) as file:
        stored = file.read(use_threads=False)
    # Parquet itself forgets that a column of numbers was categorical.
    facts = stored.schema.pandas_metadata or {}
    kinds = {column.get("field_name"): column["pandas_type"] for column in facts.get("columns", [])}
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        table.add(tidy(name), cells, kinds.get(name) == "categorical")
        table.columns[-1].is_index = name in facts.get("index_columns", [])


def _read_object(table: Table, X: Any) -> None:
    if hasattr(X, "columns") or (X := np.asarray(X)).dtype.kind == "O":
        for number, (name, values) in enumerate(pd.DataFrame(X).items(), 1):
            table.add(tidy(str(name if hasattr(X, "columns") else number)), values)
    elif X.dtype.kind not in "biuf" or X.ndim == 0 or X.size == 0:
        raise KnnexpError(f"{table.source}: X must hold real numbers, not {X.dtype} {X.shape}.")
    else:
        smallest = (kind for kind in (np.uint8, np.float32) if np.can_cast(X.dtype, kind))
        table.array = X.astype(next(smallest, np.float64), order="C", copy=False)
