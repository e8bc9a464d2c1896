"""From a file, a table in memory or a built-in name to checked features and labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading import matrices
from knnexp.datasets.reading.columns import choose_features, match_features
from knnexp.datasets.reading.formats import BUILT_IN
from knnexp.datasets.reading.labels import with_labels
from knnexp.datasets.reading.origins import own_column, read_source
from knnexp.datasets.reading.remarks import Remarks
from knnexp.datasets.reading.tables import Table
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

    docs/data-files.md gives the options. `other_flags` end the command that a refusal offers.
    """
    if task not in (None, "classification", "regression"):
        raise KnnexpError(f"--task is classification or regression, not {task!r}.")
    if decimal not in (None, ".", ","):
        raise KnnexpError(f"--decimal is '.' or ',', not {decimal!r}.")
    if label is not None and labels is not None:
        raise KnnexpError("Give the labels once: --label names a column, and --labels a file.")
    options = {"label": _key(label), "labels": labels, "group": _key(group), "test": test}
    options |= {"ignore": _keys(ignore) or [], "features": _keys(features), "decimal": decimal}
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
    tables = [train := _read_training(source, remarks)]
    tables += [] if remarks.options["test"] is None else [_read_test(train)]
    Xs = [*map(matrices.from_columns, tables)] if train.columns else matrices.from_arrays(tables)
    if not remarks.faults:
        Xs = list(map(matrices.measured_rows, tables, Xs))
    is_flat = not remarks.faults and not (np.fmin.reduce(Xs[0]) < np.fmax.reduce(Xs[0])).any()
    if is_flat or not Xs[0].size:
        fault = f"The rows of {train.source} have the same features, or none. Use some that vary."
        remarks.refuse(" ".join([fault, *remarks.notes]))
    remarks.notes += ["Numbers were read with a decimal comma."] if train.mark == "," else []
    facts: dict[str, Any] = dict(zip(("X", "X_test"), Xs, strict=False))
    if train.group:
        facts |= zip(("groups", "groups_test"), matrices.group_codes(tables), strict=False)
    if any(column.levels for column in train.features):
        facts["levels"] = tuple(len(column.levels or ()) for column in train.features)
    if train.array is not None and train.array.ndim == 3 and train.array[0].size == Xs[0].shape[1]:
        facts["image_shape"] = train.array.shape[1:]
    names = tuple(column.key for column in train.features)
    data = Data(y=None, task="", columns=names, is_table=train.array is None, **facts)
    with remarks.catching():
        data = with_labels(data, tables) if train.label else data
    return data


def _read_training(source: Any, remarks: Remarks) -> Table:
    options = remarks.options
    label = Path(options["labels"]) if options["labels"] else options["label"]
    keys = {key for key in (label, options["group"], *options["ignore"]) if isinstance(key, str)}
    table = read_source(source, label if isinstance(label, str) else None, keys, remarks)
    if table.label and isinstance(label, str) and label == table.label.name:
        keys, label = keys - {label}, None  # The y of an .npz file needs no naming.
    if keys or options["features"]:
        table.split_array()
    for role, given in {"label": label, "group": options["group"]}.items():
        if isinstance(given, str):
            setattr(table, role, table.find(given, f"from --{role}"))
        elif given is not None:
            setattr(table, role, own_column(table, given, role))
    if table.label and table.label is table.group:
        raise KnnexpError("The label cannot also be the group. Name another column with --group.")
    table.leave_out_unlabelled(table.label)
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
