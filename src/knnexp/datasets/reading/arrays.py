"""An .npz file with the arrays X and y."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted_list
from knnexp.datasets.reading.cells import LARGEST, to_numbers, unusable
from knnexp.datasets.reading.formats import reading
from knnexp.datasets.reading.identifiers import suspect_values
from knnexp.datasets.reading.labels import Labels


def read_arrays(path: Path) -> tuple[np.ndarray, Labels, list[str]]:
    """Return X, whose first axis runs over the rows, its labels, and notes."""
    with reading(path), np.load(path, allow_pickle=False) as archive:
        X, y = _array(archive, "X", path), _array(archive, "y", path)
        others = sorted(set(archive.files) - {"X", "y"})
    if X.dtype.kind not in "biuf" or X.ndim == 0 or X.size == 0:
        raise KnnexpError(
            f"{path}: X must hold real numbers, a row for each point, but it has the type "
            f"{X.dtype} and the shape {X.shape}. Save it again as numbers."
        )
    if y.shape not in ((len(X),), (len(X), 1)) or y.dtype.kind not in "biufUS":
        raise KnnexpError(
            f"{path}: y must hold one number or name for each of the {len(X):,} rows of X, but it "
            f"has the type {y.dtype} and the shape {y.shape}. For one-hot labels, save "
            "y.argmax(axis=1)."
        )
    X = X.astype(_working_type(X.dtype), order="C", copy=False)
    _check_values(X, "X", path)
    notes = [f"Only X and y of {path.name} were used, not {quoted_list(others)}."] if others else []
    with reading(path):
        return X, _labels(y.ravel(), path), notes


def counter_notes(X: np.ndarray) -> list[str]:
    """Point out columns that number the rows. An array's columns are all used, as they are."""
    head = X[:100]
    whole = (head == np.round(head)).all(axis=0) & (head[1:] != head[:-1]).any(axis=0)
    return [
        f"X[:, {column}] is used as a feature, but may be an ID: {suspicion.reason}. "
        "If it is one, save X without it."
        for column in np.flatnonzero(whole & (X.dtype != np.uint8 or len(X) <= 256)).tolist()
        if (suspicion := suspect_values(column, X.T))
    ]


def _array(archive: np.lib.npyio.NpzFile, name: str, path: Path) -> np.ndarray:
    try:
        return archive[name]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise KnnexpError(
            f"{path}: {name} holds Python objects, and knnexp never unpickles, since that can run "
            f"code. Save it as {name}.astype({'float' if name == 'X' else 'str'})."
        ) from None


def _working_type(dtype: np.dtype) -> np.dtype:
    """Return the smallest of uint8, float32 and float64 that holds the type."""
    fits = (kind for kind in (np.uint8, np.float32) if np.can_cast(dtype, kind))
    return np.dtype(next(fits, np.float64))


def _check_values(values: np.ndarray, name: str, path: Path) -> None:
    if unusable(np.array([values.min(), values.max()])).any():
        where = np.unravel_index(unusable(values).argmax(), values.shape)
        raise KnnexpError(
            f"{path}: {name}[{', '.join(map(str, where))}] is {values[where]}, but values must be "
            f"finite and within ±{LARGEST:g}. Replace it or drop its row."
        )


def _labels(y: np.ndarray, path: Path) -> Labels:
    if y.dtype.kind == "S":
        y = np.strings.decode(y, "utf-8")
    texts = [text.strip() for text in y.astype(str).tolist()]
    if y.dtype.kind == "U":
        numbers = to_numbers(pa.chunked_array([texts], pa.string()), ".")
    else:
        numbers = y.astype(np.float64)
        _check_values(numbers, "y", path)
    return Labels(f"{path}: y", texts, numbers, lambda row: f"{path}, y[{row}]")
