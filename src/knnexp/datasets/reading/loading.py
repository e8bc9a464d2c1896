"""From a file, a table in memory or a built-in name to checked features and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted, quoted_list
from knnexp.datasets.reading.arrays import array_features
from knnexp.datasets.reading.cells import MARK_NAMES, holds_numbers, to_codes, to_names
from knnexp.datasets.reading.columns import choose_features, same_features, settle_mark
from knnexp.datasets.reading.formats import BUILT_IN
from knnexp.datasets.reading.labels import TASKS, Labels, encode_labels, has_label
from knnexp.datasets.reading.refusals import Refusals
from knnexp.datasets.reading.sources import add_column, read_source
from knnexp.datasets.reading.tables import Table
from knnexp.datasets.reading.text_layout import tidy
from knnexp.datasets.records import Data


@dataclass
class _Part:
    """The training or the test rows, with the columns of their label and group."""

    table: Table
    label: int | None
    group: int | None
    rows: np.ndarray  # Which are in use.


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
    if task not in (None, *TASKS):
        raise KnnexpError(f"--task is classification or regression, not {task!r}.")
    if decimal not in (None, *MARK_NAMES):
        raise KnnexpError(f"--decimal is '.' or ',', not {decimal!r}.")
    if label is not None and labels is not None:
        raise KnnexpError("Give the labels once: --label names a column, and --labels a file.")
    options = {"label": _key(label), "labels": labels, "group": _key(group), "test": test}
    options |= {"task": task, "decimal": decimal, "ignore": _keys(ignore) or []}
    options |= {"features": _keys(features)}

    if isinstance(source, str) and source in BUILT_IN:
        from knnexp.datasets.reading import built_in  # scikit-learn takes a second to import

        options |= {"task": task if task == "regression" else None, "ignore": _keys(ignore) or None}
        if given := " and ".join(f"--{k}" for k, value in options.items() if value is not None):
            raise KnnexpError(
                f"The built-in {source} have their own classes, so leave out {given}."
            )
        return built_in.load_digits() if source == "digits" else built_in.load_faces()
    return _load(source, options, Refusals(source, dict(options), other_flags))


def _key(column: Any) -> Any:
    return tidy(str(column)) if np.isscalar(column) else column


def _keys(columns: Any) -> list[str] | None:
    return None if columns is None else [*map(_key, [columns] if np.isscalar(columns) else columns)]


def _load(source: Any, options: dict[str, Any], refusals: Refusals) -> Data:
    train = _open_training(source, options)
    table, parts = train.table, [train]
    if table.array is None:
        chosen = choose_features(table, (train.label, train.group), train.rows, refusals)
        Xs, names, notes = [chosen.X], tuple(chosen.names), chosen.notes
        levels = [0 if found is None else len(found) for found in chosen.levels]
        if options["test"] is not None:
            numeric = {name for name, count in zip(names, levels, strict=True) if not count}
            parts.append(test := _open_test(train, options, numeric))
            Xs.append(same_features(test.table, chosen, test.rows, refusals))
    else:
        parts += [] if options["test"] is None else [_open_test(train, options, set())]
        arrays = [(part.table.source, np.asarray(part.table.array)) for part in parts]
        (Xs, notes), names, levels = array_features(arrays, train.rows), (), []
    if not Xs[0].shape[1]:
        refusals.check()
    notes = [*(note for part in parts for note in part.table.notes), *notes]
    notes += [f"Left out, as asked: {quoted_list(options['ignore'])}."] * bool(options["ignore"])
    notes += ["Numbers were read with a decimal comma."] * (table.mark == ",")
    for position, part in enumerate(parts):
        with refusals.catching():
            role = "test row" if position else "row"
            Xs[position] = _usable_rows(part, Xs[position], names, levels, role, notes)

    data = Data(Xs[0], None, task="", X_test=Xs[1] if Xs[1:] else None, columns=names)
    if train.label is not None and all(part.rows.any() for part in parts):
        found = [_labels(part, refusals) for part in parts]
        with refusals.catching():
            task, classes, y, y_test, more = encode_labels(
                found[0], found[1] if found[1:] else None, options["task"], refusals
            )
            data, notes = (
                replace(data, y=y, y_test=y_test, classes=classes, task=task),
                notes + more,
            )
    refusals.check()
    if np.array_equal(np.fmin.reduce(data.X), np.fmax.reduce(data.X), equal_nan=True):
        raise KnnexpError(
            f"All rows of {table.source} have the same features, so none is nearer than another. "
            "Use features that vary."
        )
    if table.array is not None and table.array.ndim == 3 and table.array[0].size == Xs[0].shape[1]:
        data = replace(data, image_shape=table.array.shape[1:])
    if train.group is not None:
        groups = _groups(parts)
        data = replace(data, groups=groups[0], groups_test=groups[1] if groups[1:] else None)
    counts = tuple(levels) if any(levels) else ()
    return replace(data, is_table=not table.was_array, notes=tuple(notes), levels=counts)


def _open_training(source: Any, options: dict[str, Any]) -> _Part:
    label, group, features = options["label"], options["group"], options["features"]
    keys = [key for key in (label, group) if isinstance(key, str)]

    def is_wanted(*names: str) -> bool:
        is_listed = features is None or any(name in features for name in names)
        return is_listed and not any(name in keys or name in options["ignore"] for name in names)

    table = read_source(
        source, label if isinstance(label, str) else None, options["decimal"], is_wanted
    )
    if options["labels"] is not None:
        label = Path(options["labels"])
    elif label is None and table.array is not None and table.names:
        label = "y"
    if features is not None or options["ignore"] or any(key.isdecimal() for key in keys):
        table.spread(keep=isinstance(label, str) and label == "y")
    # Named columns are looked up first, so that no number reaches a column that was added.
    given = {"label": label, "group": group}
    found = {k: table.find(v, f"from --{k}") for k, v in given.items() if isinstance(v, str)}
    found |= {
        k: add_column(table, v, k) for k, v in given.items() if k not in found and v is not None
    }
    if "label" in found and found["label"] == found.get("group"):
        raise KnnexpError("The label cannot also be the group. Name another column with --group.")
    if isinstance(label, str) and label not in table.names:
        table.notes.append(f"The label is {table.title(found['label'])}.")
    return _part(table, found.get("label"), found.get("group"))


def _open_test(train: _Part, options: dict[str, Any], numeric: set[str]) -> _Part:
    first = train.table
    label, group = (None if c is None else first.key(c) for c in (train.label, train.group))
    table = read_source(options["test"], label, options["decimal"], lambda name, _: name in numeric)
    if first.was_array and first.array is None:
        table.spread(keep=True)
    if (table.array is None) != (first.array is None):
        raise KnnexpError(
            f"The columns of {first.source} and {table.source} cannot be matched, since only a "
            "table names them. Give both as tables or both as arrays."
        )
    table.likely_mark = first.mark if table.separator == first.separator else None
    # The y of an .npz file is the label, whatever the training rows call theirs.
    label = "y" if label and table.was_array and "y" in table.names else label
    found = table.find(label, "the label, needed for scoring", by_number=False) if label else None
    return _part(table, found, table.names.index(group) if group in table.names else None, train)


def _part(table: Table, label: int | None, group: int | None, like: _Part | None = None) -> _Part:
    if label is None:
        return _Part(table, label, group, np.ones(table.rows, bool))
    model = like.table.columns[like.label or 0] if like else table.columns[label]
    rows = has_label(table.columns[label], holds_numbers(model))
    if not rows.any():
        raise KnnexpError(f"{table.source}, {table.title(label)} holds no labels. Use another.")
    return _Part(table, label, group, rows)


def _usable_rows(
    part: _Part, X: np.ndarray, names: Sequence[str], levels: list[int], row: str, notes: list[str]
) -> np.ndarray:
    """Leave out the rows with no label or no measurement, and add notes on them and on gaps."""
    if unlabelled := int(np.sum(~part.rows)):
        notes.append(f"Left out {counted(unlabelled, row)} with no label.")
    if np.isnan(X.min(initial=0)) or not X.size:
        gaps, is_number = np.isnan(X), np.equal(levels or [0] * X.shape[1], 0)
        # Where most features are categories, they count as measurements too.
        empty = part.rows & gaps.all(axis=1, where=is_number | (2 * is_number.sum() < X.shape[1]))
        part.rows = part.rows & ~empty
        if not part.rows.any():
            raise KnnexpError(f"{part.table.source} has no row with a measurement. Check the file.")
        notes += [f"Left out {counted(empty.sum(), row)} with no measurement."] * int(empty.any())
        if (counts := gaps[part.rows].sum(axis=0)).any():
            where = [names[c] if names else f"X[:, {c}]" for c in np.flatnonzero(counts).tolist()]
            notes.append(
                f"Gaps in the {row}s are filled with the training rows' mean: "
                f"{counted(counts.sum(), 'cell')} of {quoted_list(where)}."
            )
    return X if part.rows.all() else X[part.rows]


def _labels(part: _Part, refusals: Refusals) -> Labels:
    column = part.label or 0
    if column not in part.table.categories and holds_numbers(part.table.columns[column]):
        settle_mark(part.table, [column], refusals)
    return Labels(part.table, column, part.rows)


def _groups(parts: list[_Part]) -> list[np.ndarray]:
    """Return each part's codes. A row with no group is a group of its own."""
    chunks = []
    for part in parts:
        nothing = pa.chunked_array([pa.nulls(part.table.rows, pa.string())])
        cells = nothing if part.group is None else part.table.columns[part.group]
        chunks += to_names(cells).filter(part.rows).chunks
    names = pc.replace_substring_regex(pa.chunked_array(chunks), r"^(\d+)\.0$", r"\1")
    levels = names.unique().drop_null().sort()
    codes = to_codes(names, levels)
    codes[np.isnan(codes)] = len(levels) + np.arange(names.null_count)
    return np.split(codes.astype(np.int64), [parts[0].rows.sum()])[: len(parts)]
