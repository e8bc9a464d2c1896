"""From a file, or the name of a built-in data set, to checked features and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted, quoted_list
from knnexp.datasets.reading.arrays import counter_notes, read_arrays
from knnexp.datasets.reading.cells import MARK_NAMES, to_numbers
from knnexp.datasets.reading.columns import candidate_columns, choose_features, read_features
from knnexp.datasets.reading.formats import BUILT_IN, file_format, measure
from knnexp.datasets.reading.labels import TASKS, Labels, encode_labels
from knnexp.datasets.reading.tables import Table, read_table
from knnexp.datasets.reading.text_layout import tidy
from knnexp.datasets.records import Data, distinct_rows


def load_data(
    source: str | Path,
    *,
    label: str | None = None,
    test: str | Path | None = None,
    task: str | None = None,
    ignore: Sequence[str] = (),
    features: Sequence[str] | None = None,
    decimal: str | None = None,
) -> Data:
    """Read a CSV, TSV, Parquet or .npz file, or the data set "digits" or "faces".

    `label` names a table's column to predict, and `test` a second file to score on. `task` is
    "classification" or "regression", and `decimal` is "." or ","; both are inferred where the file
    leaves no doubt. `ignore` lists columns to leave out. `features` lists the columns to use, and
    is taken at its word, even for a column that looks like an ID.
    """
    if task not in (None, *TASKS):
        raise KnnexpError(f"--task is classification or regression, not {task!r}.")
    if decimal not in (None, *MARK_NAMES):
        raise KnnexpError(f"--decimal is '.' or ',', not {decimal!r}.")
    for_tables = {"label": label, "ignore": ignore, "features": features, "decimal": decimal}

    if isinstance(source, str) and source in BUILT_IN:
        from knnexp.datasets.reading import built_in  # scikit-learn takes a second to import

        unfit = {**for_tables, "test": test, "task": task == "regression"}
        _refuse_options(unfit, f"The built-in {source} come with their own classes")
        return built_in.load_digits() if source == "digits" else built_in.load_faces()

    path = Path(source).expanduser()
    test_path = None if test is None else Path(test).expanduser()
    for file in filter(None, (path, test_path)):
        measure(file)
    is_array = file_format(path) == "npz"
    if test_path and (file_format(test_path) == "npz") != is_array:
        raise KnnexpError(
            f"The columns of {path} and {test_path} cannot be matched, since only a table names "
            "them. Save both as tables or both as .npz."
        )
    if is_array:
        _refuse_options(for_tables, f"{path} has its features in X and its labels in y")
        data = _load_arrays(path, test_path, task)
    else:
        label = None if label is None else tidy(str(label))
        chosen = None if features is None else _names(features)
        data = _load_tables(path, test_path, task, label, _names(ignore), chosen, decimal)
    return replace(data, notes=(*data.notes, *_copy_notes(data, path)))


def _names(names: Sequence[str]) -> list[str]:
    return [tidy(str(name)) for name in ([names] if isinstance(names, str) else names)]


def _refuse_options(options: Mapping[str, object], reason: str) -> None:
    if given := [f"--{name}" for name, value in options.items() if value]:
        raise KnnexpError(f"{reason}, so leave out {' and '.join(given)}.")


def _load_arrays(path: Path, test_path: Path | None, task: str | None) -> Data:
    X, labels, notes = read_arrays(path)
    X_test, test_labels = None, None
    if test_path:
        X_test, test_labels, test_notes = read_arrays(test_path)
        notes += test_notes
        if X_test[0].size != X[0].size:
            raise KnnexpError(
                f"A row of X has {X[0].size:,} values in {path}, but {X_test[0].size:,} in "
                f"{test_path}. Save the same features in both."
            )
        X_test = X_test.reshape(len(X_test), -1)
    image_shape = X.shape[1:] if X.ndim == 3 else None
    X = X.reshape(len(X), -1)
    task, classes, y, y_test, label_notes = encode_labels(labels, test_labels, task)
    notes += counter_notes(X) + label_notes
    return Data(X, y, classes, task, X_test, y_test, notes=tuple(notes), image_shape=image_shape)


def _load_tables(
    path: Path,
    test_path: Path | None,
    task: str | None,
    label: str | None,
    ignore: list[str],
    features: list[str] | None,
    decimal: str | None,
) -> Data:
    def is_wanted(name: str) -> bool:
        return name not in ignore and (features is None or name in features)

    table = read_table(path, label, decimal, is_wanted)
    if label is None:
        raise KnnexpError(
            f"Name the column of {path} to predict with --label, perhaps --label "
            f"{quoted(_likely_label(table.names))}. Its columns are {quoted_list(table.names)}."
        )
    target = table.find(label, "from --label")
    candidates, ignored = candidate_columns(table, target, ignore, features)
    mark = table.settle_mark([*candidates, target])
    X, used, left_out = choose_features(table, candidates, mark, as_given=features is not None)
    names = tuple(table.keys[column] for column in used)
    for name in names:
        table.find(name, "a feature")  # refuses a name that comes twice
    notes = [*table.notes, *ignored, *left_out]
    if mark == ",":
        notes.append("Numbers were read with a decimal comma.")

    X_test, test_labels = None, None
    if test_path:
        held_out = read_table(test_path, label, decimal, set(names).__contains__)
        test_target = held_out.find(label, "the label, needed for scoring")
        columns = [held_out.find(name, f"a feature of {path.name}") for name in names]
        alike = held_out.separator == table.separator
        test_mark = held_out.settle_mark([*columns, test_target], table.mark if alike else None)
        X_test = read_features(held_out, columns, test_mark)
        test_labels = _labels(held_out, test_target, test_mark)
        notes += held_out.notes

    task, classes, y, y_test, more = encode_labels(_labels(table, target, mark), test_labels, task)
    return Data(X, y, classes, task, X_test, y_test, names, is_table=True, notes=(*notes, *more))


def _likely_label(names: list[str]) -> str:
    usual = (name for name in names if name.casefold() in ("label", "class", "target"))
    return next(usual, names[-1])


def _labels(table: Table, column: int, mark: str) -> Labels:
    cells = table.columns[column]
    # Parquet's NaN is a gap, while the text "NaN" may be the name of a class.
    texts = ["" if cell is None or cell != cell else str(cell) for cell in cells.to_pylist()]
    return Labels(
        f"{table.path}, {table.title(column)}",
        texts,
        np.array(to_numbers(cells, mark)),
        lambda row: table.place(row, column),
    )


def _copy_notes(data: Data, path: Path) -> list[str]:
    rows, distinct = len(data.X), len(distinct_rows(data.X))
    if distinct == 1:
        raise KnnexpError(
            f"All rows of {path} have the same features, so none is nearer than another. "
            "Use features that vary."
        )
    if distinct == rows:
        return []
    return [
        f"Rows that repeat an earlier row's features were kept: {rows - distinct:,} of {rows:,}. "
        "Copies of one observation make the error look lower than it is."
    ]
