"""Any source, in a file or in memory, as a table."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted_list
from knnexp.datasets.reading.formats import as_path, file_format, measure, name_of, reading
from knnexp.datasets.reading.header import NUMBER
from knnexp.datasets.reading.tables import Table
from knnexp.datasets.reading.text_layout import open_text, tidy
from knnexp.datasets.reading.text_tables import Wanted, read_text, read_workbook


def read_source(source: Any, label: str | None, mark: str | None, is_wanted: Wanted) -> Table:
    measure(source)
    path, table = as_path(source), Table(name_of(source), mark=mark)
    with reading(table.source):
        if path is None:
            _add_object(table, source)
        elif file_format(path) == "text":
            table = read_text(path, label, mark, is_wanted)
        elif file_format(path) == "xlsx":
            table = read_workbook(path, label, mark)
        elif file_format(path) == "parquet":
            _add_parquet(table, path)
        else:
            _add_arrays(table, path)
    if table.rows == 0:
        raise KnnexpError(f"{table.source} has no rows of data. Check that it is the right one.")
    return table


def add_column(table: Table, values: Any, name: str) -> int:
    """Return the position of labels or groups that come on their own, one for each row."""
    if path := as_path(values):
        with reading(path):
            name, values = path.name, _label_file(path, table.rows)
    if hasattr(values, "columns") and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.shape(values) not in ((table.rows,), (table.rows, 1)):
        raise KnnexpError(
            f"{name} must hold one number or name for each of the {table.rows:,} rows of "
            f"{table.source}, but has the shape {np.shape(values)}."
            + " For one-hot labels, save y.argmax(axis=1)."
            * (np.ndim(values) == 2)
        )
    added = table.append(name, np.ravel(values) if np.ndim(values) == 2 else values)
    # With label=frame["y"], that column must not be a feature as well.
    first = next(i for i, cells in enumerate(table.columns) if _same(cells, table.columns[added]))
    if first < added:
        del table.names[added], table.columns[added]
    return first


def _same(cells: pa.ChunkedArray, others: pa.ChunkedArray) -> bool:
    return cells is others or cells.equals(others)


def _label_file(path: Path, rows: int) -> Any:
    if file_format(path) == "npy":
        return _without_pickle(lambda: np.load(path), path)
    with open_text(path) as file:
        lines = [line.strip().strip('"') for line in file.read().rstrip().splitlines()]
    if lines and lines[0].startswith(('",', ",")):  # pandas and R save an index first.
        lines = [line.partition(",")[2].strip('"') for line in lines[1:]]
    has_header = len(lines) == rows + 1 and lines[0] not in lines[1:] and not NUMBER.match(lines[0])
    return lines[has_header:]


def _add_object(table: Table, source: Any) -> None:
    if not hasattr(source, "columns"):
        source = np.asarray(source)
        if source.dtype.kind in "biufc":
            return _add_numbers(table, source)
    import pandas as pd

    frame = pd.DataFrame(source.to_pandas() if hasattr(source, "to_pandas") else source)
    for number, (name, values) in enumerate(frame.items(), 1):
        is_unnamed = isinstance(source, np.ndarray) and not source.dtype.names
        table.append(tidy(str(number if is_unnamed else name)), values)


def _add_parquet(table: Table, path: Path) -> None:
    with pyarrow.parquet.ParquetFile(path) as file:
        stored = file.read(use_threads=False)
    facts = stored.schema.pandas_metadata or {}
    # Parquet itself forgets that a column of numbers was categorical.
    declared = [
        c["field_name"] for c in facts.get("columns", []) if c["pandas_type"] == "categorical"
    ]
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        column = table.append(tidy(name), cells.dictionary_encode() if name in declared else cells)
        if name in facts.get("index_columns", []):
            table.index |= {column}


def _add_arrays(table: Table, path: Path) -> None:
    if file_format(path) == "npy":
        return _add_numbers(table, _without_pickle(lambda: np.load(path), path))
    with np.load(path) as archive:
        _add_numbers(table, _without_pickle(lambda: archive["X"], f"{path}: X"))
        if "y" in archive:
            add_column(table, _without_pickle(lambda: archive["y"], f"{path}: y"), "y")
        if others := sorted(set(archive.files) - {"X", "y"}):
            table.notes.append(f"Only X and y of {path.name} were used, not {quoted_list(others)}.")


def _without_pickle(load: Any, name: str | Path) -> np.ndarray:
    try:
        return load()
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise KnnexpError(
            f"{name} holds Python objects, and knnexp never unpickles, since that can run code. "
            "Save it as X.astype(float), or labels as y.astype(str)."
        ) from None


def _add_numbers(table: Table, X: np.ndarray) -> None:
    if X.dtype.kind not in "biuf" or X.ndim == 0 or X.size == 0:
        raise KnnexpError(
            f"{table.source}: X must hold real numbers, a row for each point, but it has the type "
            f"{X.dtype} and the shape {X.shape}. Save it again as numbers."
        )
    smallest = (kind for kind in (np.uint8, np.float32) if np.can_cast(X.dtype, kind))
    table.array = X.astype(next(smallest, np.float64), order="C", copy=False)
    table.was_array = True
