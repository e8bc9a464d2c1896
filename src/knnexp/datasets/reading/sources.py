"""Any source, in a file or in memory, as a table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.cells import to_cells
from knnexp.datasets.reading.formats import as_path, file_format, measure, name_of, reading
from knnexp.datasets.reading.header import NUMBER
from knnexp.datasets.reading.remarks import Remarks
from knnexp.datasets.reading.tables import Column, Table
from knnexp.datasets.reading.text_layout import open_text, tidy
from knnexp.datasets.reading.text_tables import read_text, read_workbook


def read_source(source: Any, label: str | None, as_text: set[str], remarks: Remarks) -> Table:
    """The name of the label helps to find the header. Columns in `as_text` keep their spelling."""
    measure(source)
    path, table = as_path(source), Table(name_of(source), mark=remarks.options["decimal"])
    with reading(table.source):
        match path and file_format(path), path:
            case "text", Path() as file:
                read_text(table, file, label, as_text, remarks)
            case "xlsx", Path() as file:
                read_workbook(table, file, label, remarks)
            case "parquet", Path() as file:
                _read_parquet(table, file)
            case "npy", Path() as file:
                _read_array(table, np.load(file))
            case "npz", Path() as file:
                with np.load(file) as archive:
                    _read_array(table, archive["X"])
                    table.label = own_column(table, archive["y"], "y") if "y" in archive else None
                    remarks.name("The arrays {} were not used.", sorted({*archive} - {"X", "y"}))
            case _ if hasattr(source, "columns") or np.asarray(source).dtype.kind == "O":
                for number, (name, values) in enumerate(pd.DataFrame(source).items(), 1):
                    table.add(tidy(str(name if hasattr(source, "columns") else number)), values)
            case _:
                _read_array(table, np.asarray(source))
    if (table.array is None and not table.columns) or not table.rows:
        raise KnnexpError(f"{table.source} has no rows of data. Check that it is the right one.")
    return table


def own_column(table: Table, values: Any, name: str) -> Column:
    """Return labels or groups that come on their own, one for each row."""
    if path := as_path(values):
        with reading(name := str(path)):
            values = np.load(path) if file_format(path) == "npy" else _lines(path, table.rows)
    if np.shape(values) not in ((table.rows,), (table.rows, 1)):
        raise KnnexpError(
            f"{name} must hold one value for each of the {table.rows:,} rows of {table.source}, "
            f"but has the shape {np.shape(values)}. For one-hot labels, use y.argmax(axis=1)."
        )
    column = Column(name, name, *to_cells(np.ravel(values) if np.ndim(values) == 2 else values))
    # With label=frame["y"], that column must not be a feature as well.
    return next((twin for twin in table.columns if twin.cells.equals(column.cells)), column)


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


def _read_array(table: Table, X: np.ndarray) -> None:
    if X.dtype.kind not in "biuf" or X.ndim == 0 or X.size == 0:
        raise KnnexpError(f"{table.source}: X must hold real numbers, not {X.dtype} {X.shape}.")
    smallest = (kind for kind in (np.uint8, np.float32) if np.can_cast(X.dtype, kind))
    table.array = X.astype(next(smallest, np.float64), order="C", copy=False)
