"""Which rows are used, and which belong together."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted
from knnexp.datasets.reading import cells
from knnexp.datasets.reading.columns import Levels
from knnexp.datasets.reading.header import GAPS_AMONG_NUMBERS
from knnexp.datasets.reading.remarks import Remarks
from knnexp.datasets.reading.tables import Table


def keep_labelled(table: Table, train: Table, remarks: Remarks) -> None:
    """Among numbers NA is a gap. Among names it is a class, as None is."""
    table.used = np.ones(table.rows, bool)
    if table.label and train.label:
        spellings = GAPS_AMONG_NUMBERS if train.label.is_numeric else {"", "?"}
        _leave_out(table, cells.is_gap(table.label.cells, spellings), "label", remarks)


def measured_rows(table: Table, X: np.ndarray, levels: Levels, remarks: Remarks) -> np.ndarray:
    """Return the rows of X that are in use and have a measurement."""
    if np.isnan(X.min(initial=0)):
        gaps, is_number = np.isnan(X), np.array([x is None for x in levels.values()] or [True])
        # Where most features are categories, they count as measurements too.
        empty = gaps.all(axis=1, where=is_number | (is_number.mean() < 0.5))
        _leave_out(table, empty & table.used, "measurement", remarks)
        counts, names = gaps[table.used].sum(axis=0), [*levels] or range(1, X.shape[1] + 1)
        where = [str(name) for name, count in zip(names, counts, strict=True) if count]
        filled = f"Gaps in the {table.row_noun}s are filled with the training rows' mean"
        remarks.name(f"{filled}: {counted(counts.sum(), 'cell')} of {{}}.", where)
    return X if table.used.all() else X[table.used]


def _leave_out(table: Table, rows: np.ndarray, lack: str, remarks: Remarks) -> None:
    if rows.any():
        remarks.notes.append(f"Left out {counted(rows.sum(), table.row_noun)} with no {lack}.")
    table.used &= ~rows
    if not table.used.any():
        raise KnnexpError(f"No row of {table.source} has a {lack}. Check the file and the options.")


def group_codes(tables: list[Table]) -> list[np.ndarray]:
    """Return the training and the test rows' codes. A row with no group is a group of its own."""
    parts = [(t.group.cells if t.group else pa.nulls(t.rows)).filter(t.used) for t in tables]
    names = pa.chunked_array([part.cast(pa.string()).to_pylist() for part in parts], pa.string())
    names = pc.replace_substring_regex(names, r"^(\d+)\.0$", r"\1")
    codes = cells.to_codes(names, levels := cells.levels(names))
    codes[np.isnan(codes)] = len(levels) + np.arange(np.isnan(codes).sum())
    return np.split(codes.astype(np.int64), [len(parts[0])])
