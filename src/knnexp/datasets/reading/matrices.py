"""The features and groups of the rows in use, as arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted
from knnexp.datasets.reading import cells
from knnexp.datasets.reading.identifiers import suspect_values
from knnexp.datasets.reading.tables import Table


def from_columns(table: Table) -> np.ndarray:
    for column in {*table.columns} - {table.label, table.group}:
        column.cells = None  # Their memory is needed for X.
    pa.default_memory_pool().release_unused()
    X = np.empty((table.rows, len(table.features)))
    for start in range(0, table.rows if table.features else 0, 1024):
        block = slice(start, start + 1024)  # It fits the cache, where turning it round is fast.
        X[block] = np.transpose([column.values[block] for column in table.features])
    return X


def from_arrays(tables: list[Table]) -> list[np.ndarray]:
    """All columns of an array are used as they are, unless they are mostly gaps."""
    flat, remarks = [np.asarray(t.array).reshape(t.rows, -1) for t in tables], tables[0].remarks
    if len(widths := dict.fromkeys(f"{X.shape[1]:,} values" for X in flat)) > 1:
        raise KnnexpError(f"A row has {' for training, but '.join(widths)} for testing.")
    for table, X in zip(tables, flat, strict=True):
        if max(-float(np.fmin.reduce(X, None)), float(np.fmax.reduce(X, None))) > cells.LARGEST:
            row, column = np.argwhere(np.abs(X) > cells.LARGEST)[0]
            fault = f"X[{row}, {column}] is {X[row, column]}, but the limit is ±{cells.LARGEST:g}"
            remarks.refuse(f"{table.source}: {fault}. Replace it, or make it a gap with NaN.")
    X, head, names = flat[0], flat[0][:100], [f"X[:, {c}]" for c in range(flat[0].shape[1])]
    whole = (head == np.round(head)).all(axis=0) & (head[1:] != head[:-1]).any(axis=0)
    whole &= X.dtype != np.uint8 or len(X) <= 256
    ids = [names[c] for c in np.flatnonzero(whole) if suspect_values(X[:, c], X.T, c == 0, False)]
    remarks.name("Used as a feature, but perhaps a row number or an ID: {}.", ids)
    if np.isnan(X.min()) and (sparse := np.isnan(X)[tables[0].used].mean(axis=0) > 0.5).any():
        remarks.name("Left out, as mostly gaps: {}.", [names[c] for c in np.flatnonzero(sparse)])
        return [X.compress(~sparse, axis=1) for X in flat]
    return flat


def measured_rows(table: Table, X: np.ndarray) -> np.ndarray:
    """Return the rows of X that are in use and have a measurement."""
    if np.isnan(X.min(initial=0)):
        gaps, is_number = np.isnan(X), np.array([not c.levels for c in table.features] or [True])
        # Where most features are categories, they count as measurements too.
        table.leave_out(gaps.all(axis=1, where=is_number | (is_number.mean() < 0.5)), "measurement")
        counts = gaps[table.used].sum(axis=0)
        where = [column.key for column, n in zip(table.features, counts, strict=False) if n]
        filled = f"Gaps in the {table.row_noun}s are filled with the training rows' mean"
        sentence = f"{filled}: {counted(counts.sum(), 'cell')} of {{}}."
        table.remarks.name(sentence, where or ["X"] * int(counts.any()))
    return X if table.used.all() else X[table.used]


def group_codes(tables: list[Table]) -> list[np.ndarray]:
    """Return the codes of each table's rows. A row with no group is a group of its own."""
    parts = [(t.group.cells if t.group else pa.nulls(t.rows)).filter(t.used) for t in tables]
    names = pa.chunked_array([part.cast(pa.string()).to_pylist() for part in parts], pa.string())
    names = pc.replace_substring_regex(names, r"^(\d+)\.0$", r"\1")
    codes = cells.to_values(names, levels := cells.levels(names))
    codes[np.isnan(codes)] = len(levels) + np.arange(np.isnan(codes).sum())
    return np.split(codes.astype(np.int64), [len(parts[0])])[: len(parts)]
