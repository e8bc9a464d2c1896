"""Checking and converting the arguments of a search."""

from typing import Any

import numpy as np

from knnexp.basics.errors import KnnexpError

READ_AS_THEY_ARE = (np.float64, np.float32, np.uint8)  # Other types are converted to float64.
COPIED_VALUES = 2**24  # A search copies at most this many values (128 MB) at a time.
_SHAPES = {2: "(rows, columns)", 3: "(rows, sets, columns)"}


def check_count(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise KnnexpError(f"{name} must be an integer of at least 1, not {value!r}.")
    return int(value)


def check_threads(threads: int | None) -> int | None:
    return None if threads is None else check_count(threads, "threads")


def check_k(k: int, n: int) -> int:
    if check_count(k, "K") > n:
        raise KnnexpError(f"K = {k} exceeds the {n} training rows. Lower K or add rows.")
    return int(k)


def as_numbers(values: Any, name: str, dimensions: int) -> np.ndarray:
    """Return an array of real numbers. An array keeps its type and is not copied."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and values.mask.any():
        raise KnnexpError(f"The {name} must have no masked values. Drop or fill them first.")
    try:
        array = np.asarray(values)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise KnnexpError(f"The {name} must be a dense array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise KnnexpError(f"The {name} must hold real numbers, not {array.dtype}.")
    if array.ndim != dimensions or array.shape[-1] == 0:
        raise KnnexpError(
            f"The {name} must have the shape {_SHAPES[dimensions]}, with at least one column, "
            f"not {array.shape}."
        )
    return array


def frozen(array: np.ndarray) -> np.ndarray:
    """Return the array read-only and C-ordered. numba compiles anew for each kind of array."""
    dtype = array.dtype if array.size > 2**20 and array.dtype in READ_AS_THEY_ARE else np.float64
    view = np.ascontiguousarray(array, dtype)
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


def require_finite(points: np.ndarray, name: str, rows: Any = None) -> None:
    """Refuse NaN and infinity. `rows` has the row numbers to use in the message."""
    if np.isfinite(points).all():
        return
    row, column = np.argwhere(~np.isfinite(points))[0]
    cause = "NaN" if np.isnan(points[row, column]) else "infinity"
    raise KnnexpError(
        f"Row {row if rows is None else rows[row]} of the {name} holds {cause}, "
        "so it has no distance. Drop the row or fill in the value."
    )
