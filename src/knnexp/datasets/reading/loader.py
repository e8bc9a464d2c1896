"""From a file, a table in memory or a built-in name to checked features and labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted, listed
from knnexp.datasets.reading.built_in import load_digits, load_faces
from knnexp.datasets.reading.cells import LARGEST, is_gap, is_list, levels, to_codes
from knnexp.datasets.reading.columns import choose_features, match_features, suspect_values
from knnexp.datasets.reading.dates import ordered_dates, times
from knnexp.datasets.reading.formats import BUILT_IN
from knnexp.datasets.reading.gaps import codes_as_text, settle_gaps
from knnexp.datasets.reading.labels import with_labels
from knnexp.datasets.reading.readers import own_column, read_source
from knnexp.datasets.reading.tables import Remarks, Table
from knnexp.datasets.reading.text_layout import tidy
from knnexp.datasets.records import Data


def load_data(
    source: Any,
    *,
    label: Any = None,
    labels: str | Path | None = None,
    group: Any = None,
    time: Any = None,
    independent: bool | None = None,
    gaps: Sequence[float | str] | float | str | None = None,
    test: Any = None,
    task: str | None = None,
    ignore: Sequence[str | int] = (),
    features: Sequence[str | int] | None = None,
    decimal: str | None = None,
    other_flags: Sequence[str] = (),
) -> Data:
    """Read a file, a DataFrame, an array, or the data set "digits" or "faces".

    The options are validated keys of `Dataset`. `other_flags` end a command that an error offers.
    """
    if label is not None and labels is not None:
        raise KnnexpError("Give the labels once: --label names a column, and --labels a file.")
    options = {"label": _key(label), "labels": labels, "group": _key(group), "time": _key(time)}
    options |= {"independent": bool(independent) or None, "gaps": codes_as_text(gaps), "test": test}
    options |= {"ignore": _keys(ignore) or [], "features": _keys(features), "decimal": decimal}
    kinds = [f"--{key}" for key in ("group", "time", "independent") if options[key] is not None]
    if len(kinds) > 1:
        raise KnnexpError(f"Give only one of {listed(kinds)}: each says how to split the rows.")
    if time is not None and test is not None:
        raise KnnexpError("Give --time or --test, not both: each says which rows to score.")
    if isinstance(source, str) and source in BUILT_IN:
        options |= {"task": (task == "regression") or None, "ignore": ignore or None}
        options |= {"independent": None}
        if given := " and ".join(f"--{k}" for k, value in options.items() if value is not None):
            raise KnnexpError(f"The {source} have classes of their own, so leave out {given}.")
        data = load_digits() if source == "digits" else load_faces()
    else:
        data = _load(remarks := Remarks(source, options | {"task": task}))
        remarks.check(other_flags)
        data = replace(data, notes=tuple(remarks.notes))
    return replace(data, is_independent=bool(independent))


def _key(column: Any) -> Any:
    if isinstance(column, list | tuple):
        return np.array(column, object)
    return tidy(str(column)) if np.isscalar(column) else column


def _keys(columns: Any) -> list[str] | None:
    return None if columns is None else [*map(_key, [columns] if np.isscalar(columns) else columns)]


def _load(remarks: Remarks) -> Data:
    tables = [train := _read_training(remarks)]
    tables += [] if remarks.options["test"] is None else [_read_test(train)]
    time, dates = (times(train, train.time), "") if train.time else (None, ordered_dates(train))
    Xs = [*map(_from_columns, tables)] if train.columns else _from_arrays(tables)
    Xs, counts = (Xs, np.zeros(0)) if remarks.faults else settle_gaps(tables, Xs)
    is_flat = not remarks.faults and not (np.fmin.reduce(Xs[0]) < np.fmax.reduce(Xs[0])).any()
    if is_flat or not Xs[0].size:
        fault = f"The rows of {train.source} have the same features, or none. Use some that vary."
        remarks.refuse(" ".join([fault, *remarks.notes]))
    remarks.notes += ["Numbers were read with a decimal comma."] if train.mark == "," else []
    facts: dict[str, Any] = dict(zip(("X", "X_test"), Xs, strict=False))
    facts |= {"dates": dates, "time": None if time is None else time[train.used]}
    if counts.any():
        facts["levels"] = tuple(counts.tolist())
    if train.group:
        facts |= zip(("groups", "groups_test"), _group_codes(tables), strict=False)
    if train.array is not None and train.array.ndim == 3 and train.array[0].size == Xs[0].shape[1]:
        facts["image_shape"] = train.array.shape[1:]
    names = tuple(column.key for column in train.features)
    data = Data(y=None, task="", columns=names, is_table=train.array is None, **facts)
    with remarks.catching():
        data = with_labels(data, tables) if train.label else data
    return data


def _read_training(remarks: Remarks) -> Table:
    options = remarks.options
    label = Path(options["labels"]) if options["labels"] else options["label"]
    roles = {"label": label, "group": options["group"], "time": options["time"]}
    keys = [key for key in (*roles.values(), *options["ignore"]) if isinstance(key, str)]
    table = read_source(remarks.source, label if isinstance(label, str) else None, {*keys}, remarks)
    if table.label and isinstance(label, str) and label == table.label.name:
        keys.remove(roles.pop("label"))  # The label of an .npz or libsvm file needs no naming.
    if keys or options["features"]:
        table.split_array()
    for role, given in roles.items():
        if given is None:
            continue
        is_key = isinstance(given, str)
        column = table.find(given, f"from --{role}") if is_key else own_column(table, given, role)
        if is_list(column.cells):
            raise KnnexpError(f"{table.source}, {column} holds lists, so it cannot be the {role}.")
        if role != "label" and column is table.label:
            raise KnnexpError(
                f"The label cannot also be the {role}. Name another column with --{role}."
            )
        setattr(table, role, column)
    table.leave_out_unlabelled(table.label)
    if table.time:
        table.leave_out(is_gap(table.time.cells), "time")
    if table.columns:
        choose_features(table)
    return table


def _read_test(train: Table) -> Table:
    label, group = (column.key if column else None for column in (train.label, train.group))
    as_text = {c.key for c in train.columns} - {c.key for c in train.features if not c.levels}
    X, y = test if isinstance(test := train.remarks.options["test"], tuple) else (test, None)
    table = read_source(X, label, as_text, train.remarks)
    table.label = table.label if y is None else own_column(table, y, "The test label")
    if (table.array is None) != (train.array is None):
        raise KnnexpError(f"Give {train.source} and {table.source} both as tables or as arrays.")
    if train.columns:
        table.split_array()
    if label and not table.label:
        table.label = table.find(label, "the label, needed for scoring", by_number=False)
    table.group = next((column for column in table.columns if column.key == group), None)
    table.row_noun = "test row"
    table.leave_out_unlabelled(train.label)
    match_features(table, train)
    return table


def _from_columns(table: Table) -> np.ndarray:
    for column in {*table.columns, *table.features} - {table.label, table.group}:
        column.cells = None  # Their memory is needed for X.
    pa.default_memory_pool().release_unused()
    X = np.empty((table.rows, len(table.features)))
    for start in range(0, table.rows if table.features else 0, 1024):
        block = slice(start, start + 1024)  # A block that fits the cache is fast to transpose.
        X[block] = np.transpose([column.values[block] for column in table.features])
    return X


def _from_arrays(tables: list[Table]) -> list[np.ndarray]:
    """The columns of an array are used as they are."""
    flat, remarks = [np.asarray(t.array).reshape(t.rows, -1) for t in tables], tables[0].remarks
    if len(widths := dict.fromkeys(f"{X.shape[1]:,} values" for X in flat)) > 1:
        raise KnnexpError(f"A row has {' for training, but '.join(widths)} for testing.")
    for table, X in zip(tables, flat, strict=True):
        if max(-float(np.fmin.reduce(X, None)), float(np.fmax.reduce(X, None))) > LARGEST:
            row, column = np.argwhere(np.abs(X) > LARGEST)[0]
            fault = f"X[{row}, {column}] is {X[row, column]}, but the limit is ±{LARGEST:g}"
            remarks.refuse(f"{table.source}: {fault}. Replace it, or make it a gap with NaN.")
    X, head, names = flat[0], flat[0][:100], [f"X[:, {c}]" for c in range(flat[0].shape[1])]
    whole = (head == np.round(head)).all(axis=0) & (head[1:] != head[:-1]).any(axis=0)
    whole &= X.dtype != np.uint8 or len(X) <= 256
    ids = [names[c] for c in np.flatnonzero(whole) if suspect_values(X[:, c], X.T, is_first=c == 0)]
    remarks.name("Used as a feature, but perhaps a row number or an ID: {}.", ids)
    return flat


def _group_codes(tables: list[Table]) -> list[np.ndarray]:
    """Return the codes of each table's rows. A row with no group is a group of its own."""
    parts = [(t.group.cells if t.group else pa.nulls(t.rows)).filter(t.used) for t in tables]
    names = pa.chunked_array([part.cast(pa.string()).to_pylist() for part in parts], pa.string())
    names = pc.replace_substring_regex(names, r"^(\d+)\.0$", r"\1")
    codes = to_codes(names, known := levels(names))
    gaps = np.isnan(codes)
    codes[gaps] = len(known) + np.arange(gaps.sum())
    if count := gaps[: len(parts[0])].sum():
        fault = f"The group is missing in {counted(count, 'row')} of {tables[0].group}"
        tables[0].remarks.notes.append(f"{fault}, so each is a group of its own.")
    return np.split(codes.astype(np.int64), [len(parts[0])])[: len(parts)]
