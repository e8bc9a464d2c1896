"""From a file, a table in memory or a built-in name to checked features and labels."""

import socket
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy.io import loadmat
lazy from sklearn import datasets

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted
from knnexp.datasets.reading.columns import choose_features, match_features, suspect_values
from knnexp.datasets.reading.formats import BUILT_IN, reading, tidy
from knnexp.datasets.reading.labels import with_labels
from knnexp.datasets.reading.readers import own_column, read_source
from knnexp.datasets.reading.tables import LARGEST, Remarks, Table, levels, to_values
from knnexp.datasets.records import Data

_FACES_URL = "https://ndownloader.figshare.com/files/5976027"
_FACES_CREDIT = "The Olivetti faces are by courtesy of AT&T Laboratories Cambridge."
_PATIENCE_SECONDS = 8


def load_data(
    source: Any,
    *,
    label: Any = None,
    labels: str | Path | None = None,
    group: Any = None,
    time: Any = None,
    independent: bool | None = None,
    gaps: Sequence[float] | None = None,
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
    options = {"label": _key(label), "labels": labels, "group": _key(group), "test": test}
    options |= {"ignore": _keys(ignore) or [], "features": _keys(features), "decimal": decimal}
    if isinstance(source, str) and source in BUILT_IN:
        options |= {"task": (task == "regression") or None, "ignore": ignore or None}
        if given := " and ".join(f"--{k}" for k, value in options.items() if value is not None):
            raise KnnexpError(f"The {source} have classes of their own, so leave out {given}.")
        return _load_digits() if source == "digits" else _load_faces()
    remarks = Remarks(options | {"task": task})
    data = _load(source, remarks)
    remarks.check(source, other_flags)
    return replace(data, notes=tuple(remarks.notes), is_independent=bool(independent))


def _key(column: Any) -> Any:
    if isinstance(column, list | tuple):
        return np.array(column, object)
    return tidy(str(column)) if np.isscalar(column) else column


def _keys(columns: Any) -> list[str] | None:
    return None if columns is None else [*map(_key, [columns] if np.isscalar(columns) else columns)]


def _load(source: Any, remarks: Remarks) -> Data:
    tables = [train := _read_training(source, remarks)]
    tables += [] if remarks.options["test"] is None else [_read_test(train)]
    Xs = [*map(_from_columns, tables)] if train.columns else _from_arrays(tables)
    if not remarks.faults:
        Xs = list(map(_measured_rows, tables, Xs, strict=True))
    is_flat = not remarks.faults and not (np.fmin.reduce(Xs[0]) < np.fmax.reduce(Xs[0])).any()
    if is_flat or not Xs[0].size:
        fault = f"The rows of {train.source} have the same features, or none. Use some that vary."
        remarks.refuse(" ".join([fault, *remarks.notes]))
    remarks.notes += ["Numbers were read with a decimal comma."] if train.mark == "," else []
    facts: dict[str, Any] = dict(zip(("X", "X_test"), Xs, strict=False))
    if train.group:
        facts |= zip(("groups", "groups_test"), _group_codes(tables), strict=False)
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


def _from_columns(table: Table) -> np.ndarray:
    for column in {*table.columns} - {table.label, table.group}:
        column.cells = None  # Their memory is needed for X.
    pa.default_memory_pool().release_unused()
    X = np.empty((table.rows, len(table.features)))
    for start in range(0, table.rows if table.features else 0, 1024):
        block = slice(start, start + 1024)  # A block that fits the cache is fast to transpose.
        X[block] = np.transpose([column.values[block] for column in table.features])
    return X


def _from_arrays(tables: list[Table]) -> list[np.ndarray]:
    """All columns of an array are used as they are, unless they are mostly gaps."""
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
    if np.isnan(X.min()) and (sparse := np.isnan(X)[tables[0].used].mean(axis=0) > 0.5).any():
        remarks.name("Left out, as mostly gaps: {}.", [names[c] for c in np.flatnonzero(sparse)])
        return [X.compress(~sparse, axis=1) for X in flat]
    return flat


def _measured_rows(table: Table, X: np.ndarray) -> np.ndarray:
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


def _group_codes(tables: list[Table]) -> list[np.ndarray]:
    """Return the codes of each table's rows. A row with no group is a group of its own."""
    parts = [(t.group.cells if t.group else pa.nulls(t.rows)).filter(t.used) for t in tables]
    names = pa.chunked_array([part.cast(pa.string()).to_pylist() for part in parts], pa.string())
    names = pc.replace_substring_regex(names, r"^(\d+)\.0$", r"\1")
    codes = to_values(names, known := levels(names))
    codes[np.isnan(codes)] = len(known) + np.arange(np.isnan(codes).sum())
    return np.split(codes.astype(np.int64), [len(parts[0])])[: len(parts)]


def _load_digits() -> Data:
    X, y = datasets.load_digits(return_X_y=True)
    credit = "The digits are E. Alpaydin and C. Kaynak's, as bundled with scikit-learn."
    return _images(X, y, side=8, credit=credit)


def _load_faces() -> Data:
    """Load the faces from scikit-learn's data folder, downloading them the first time."""
    if (original := Path(datasets.get_data_home(), "olivettifaces.mat")).is_file():
        return _read_original(original)
    # A firewall that drops packets would hold the loader, which sets no timeout, for minutes.
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_PATIENCE_SECONDS)
    try:
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            # The loader insists on one retry, and warns first. As an error, that stops it.
            warnings.filterwarnings("error", "Retry downloading")
            X, y = datasets.fetch_olivetti_faces(return_X_y=True, n_retries=1)
    except (OSError, UserWarning) as error:
        fault = f"The download of the Olivetti faces failed ({error.__context__ or error})."
        advice = f"Fetch {_FACES_URL} on a machine that is online, and save it as {original}"
        raise KnnexpError(f"{fault} {advice} or in the folder SCIKIT_LEARN_DATA.") from error
    finally:
        socket.setdefaulttimeout(usual_timeout)
    return _images(X, y, side=64, credit=_FACES_CREDIT)


def _read_original(path: Path) -> Data:
    """Scale and turn the pictures as scikit-learn does after a download."""
    with reading(path):
        X = loadmat(path)["faces"].T.reshape(400, 64, 64).transpose(0, 2, 1).astype(np.float32)
    X = (X - X.min()) / np.ptp(X)
    return _images(X.reshape(400, -1), np.arange(400) // 10, side=64, credit=_FACES_CREDIT)


def _images(X: np.ndarray, y: np.ndarray, side: int, credit: str) -> Data:
    classes, shape = tuple(map(str, range(y.max() + 1))), (side, side)
    return Data(X.copy("C"), y.astype(np.int64), classes, notes=(credit,), image_shape=shape)
