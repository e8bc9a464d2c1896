"""From a file, a table in memory or a built-in name to checked features and labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.arrays import array_features
from knnexp.datasets.reading.columns import Levels, choose_features, same_features
from knnexp.datasets.reading.formats import BUILT_IN
from knnexp.datasets.reading.labels import with_labels
from knnexp.datasets.reading.remarks import Remarks
from knnexp.datasets.reading.rows import group_codes, keep_labelled, measured_rows
from knnexp.datasets.reading.sources import own_column, read_source
from knnexp.datasets.reading.tables import Column, Table
from knnexp.datasets.reading.text_layout import tidy
from knnexp.datasets.records import Data


def load_data(
    source: Any,
    *,
    label: Any = None,
    labels: str | Path | None = None,
    group: Any = None,
    test: Any = None,
    task: str | None = None,
    ignore: Sequence[str | int] = (),
    features: Sequence[str | int] | None = None,
    decimal: str | None = None,
    other_flags: Sequence[str] = (),
) -> Data:
    """Read a file, a DataFrame, an array, or the data set "digits" or "faces".

    The options are those of docs/data-files.md. `label` and `group` are a column's name, its number
    from 1, or one value for each row. `other_flags` end the command that a refusal offers.
    """
    if task not in (None, "classification", "regression"):
        raise KnnexpError(f"--task is classification or regression, not {task!r}.")
    if decimal not in (None, ".", ","):
        raise KnnexpError(f"--decimal is '.' or ',', not {decimal!r}.")
    if label is not None and labels is not None:
        raise KnnexpError("Give the labels once: --label names a column, and --labels a file.")
    options = {"label": _key(label), "labels": labels, "group": _key(group), "test": test}
    options |= {"ignore": _keys(ignore), "features": _keys(features), "decimal": decimal}
    if isinstance(source, str) and source in BUILT_IN:
        from knnexp.datasets.reading import built_in  # scikit-learn takes a second to import

        options |= {"task": (task == "regression") or None, "ignore": ignore or None}
        if given := " and ".join(f"--{k}" for k, value in options.items() if value is not None):
            raise KnnexpError(f"The {source} have classes of their own, so leave out {given}.")
        return built_in.load_digits() if source == "digits" else built_in.load_faces()
    remarks = Remarks(options | {"task": task})
    data = _load(source, remarks)
    remarks.check(source, other_flags)
    return replace(data, notes=tuple(remarks.notes))


def _key(column: Any) -> Any:
    if isinstance(column, list | tuple):
        return np.array(column, object)
    return tidy(str(column)) if np.isscalar(column) else column


def _keys(columns: Any) -> list[str] | None:
    return None if columns is None else [*map(_key, [columns] if np.isscalar(columns) else columns)]


def _load(source: Any, remarks: Remarks) -> Data:
    tables = [train := _open_training(source, remarks)]
    X, levels = choose_features(train, remarks) if train.columns else (np.empty(0), {})
    if remarks.options["test"] is not None:
        tables.append(_open_test(train, levels, remarks))
    if train.columns:
        Xs = [X, *(same_features(test, train, levels, remarks) for test in tables[1:])]
    else:
        Xs = array_features(tables, remarks)
    remarks.notes += ["Numbers were read with a decimal comma."] if train.mark == "," else []
    counts = tuple(0 if found is None else len(found) for found in levels.values())
    if not remarks.faults:
        Xs = [measured_rows(t, X, levels, remarks) for t, X in zip(tables, Xs, strict=True)]
    if not Xs[0].size or not (
        remarks.faults or (np.fmin.reduce(Xs[0]) < np.fmax.reduce(Xs[0])).any()
    ):
        fault = f"The rows of {train.source} have the same features, or none. Use some that vary."
        remarks.refuse(" ".join([fault, *remarks.notes]))
    data = Data(Xs[0], None, task="", columns=tuple(levels), is_table=train.array is None)
    data = replace(data, X_test=Xs[1] if Xs[1:] else None, levels=counts if any(counts) else ())
    if np.ndim(train.array) == 3 and np.size(train.array) == train.rows * data.X.shape[1]:
        data = replace(data, image_shape=np.shape(train.array)[1:])
    if train.group:
        groups, groups_test = group_codes(tables)
        data = replace(data, groups=groups, groups_test=groups_test if Xs[1:] else None)
    with remarks.catching():
        data = with_labels(data, tables, remarks) if train.label else data
    return data


def _open_training(source: Any, remarks: Remarks) -> Table:
    options = remarks.options
    label = Path(options["labels"]) if options["labels"] else options["label"]
    keys = {key for key in (label, options["group"]) if isinstance(key, str)} | {*options["ignore"]}
    table = read_source(source, label if isinstance(label, str) else None, keys, remarks)
    if table.label and isinstance(label, str) and label == table.label.name:
        keys, label = keys - {label}, None
    if keys or options["features"]:
        table.split_array()

    def column(given: Any, role: str) -> Column | None:
        if isinstance(given, str):
            return table.find(given, f"from --{role}")
        return None if given is None else own_column(table, given, role)

    table.label, table.group = (
        column(label, "label") or table.label,
        column(options["group"], "group"),
    )
    if table.label and table.label is table.group:
        raise KnnexpError("The label cannot also be the group. Name another column with --group.")
    if table.label and isinstance(label, str) and label != table.label.name:
        remarks.notes.append(f"The label is {table.label}.")
    keep_labelled(table, table, remarks)
    return table


def _open_test(train: Table, levels: Levels, remarks: Remarks) -> Table:
    label, group = (column.key if column else None for column in (train.label, train.group))
    as_text = {column.key for column in train.columns if levels.get(column.key, ()) is not None}
    table = read_source(remarks.options["test"], label, as_text, remarks)
    if (table.array is None) != (train.array is None):
        raise KnnexpError(f"Give {train.source} and {table.source} both as tables or as arrays.")
    if train.columns:
        table.split_array()
    if not (label and table.label):
        table.label = (
            table.find(label, "the label, for scoring", by_number=False) if label else None
        )
    table.group = next((column for column in table.columns if column.key == group), None)
    table.row_noun = "test row"
    keep_labelled(table, train, remarks)
    return table
