"""A data set in memory, and the file that hands it from one job to the next."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from knnexp.datasets.transforms import feature_of

# The profile counts the principal components that keep these percentages of the variance.
PERCENTS = (80, 90, 95, 99)
_ARRAYS = ("X", "y", "groups", "time", "X_test", "y_test", "groups_test", "is_shared")


@dataclass(frozen=True, eq=False)
class Data:
    """Features and labels, checked and ready for a study.

    `X` is (n, d), with a column for each feature; NaN is a gap. `y` holds int64 positions in
    `classes`, or float64 values when `task` is "regression". With no label it is None, and `task`
    is empty. Classes that only the test rows have come last. `columns` names a table's features,
    and `notes` are sentences for the findings on how the file was read.
    """

    X: np.ndarray
    y: np.ndarray | None
    classes: tuple[str, ...] = ()
    task: str = "classification"
    X_test: np.ndarray | None = None
    y_test: np.ndarray | None = None
    columns: tuple[str, ...] = ()
    is_table: bool = False
    notes: tuple[str, ...] = ()
    image_shape: tuple[int, ...] | None = None
    # Each feature's number of levels, or 0 if it is numeric. Empty if there is no category. X holds
    # the levels as 0, 1, ..., and -1 for a level that only the test rows have.
    levels: tuple[int, ...] = ()
    # Rows with the same group number belong together, also across the two files.
    groups: np.ndarray | None = None
    groups_test: np.ndarray | None = None
    # With --time, each row's place in time: any numbers that rise with it. Rows may share one.
    time: np.ndarray | None = None
    # The name of a column of dates that are in order, rising or falling, if there is one.
    dates: str = ""
    # Whether the user has said that the rows are independent.
    is_independent: bool = False
    # For each test row, whether the training file has its group. Such a row is not scored.
    is_shared: np.ndarray | None = None
    # What the splits allow for: "none", "groups" or "order". Under an order, `time` is the share
    # of the rows that come earlier, and the `groups` are blocks of consecutive rows.
    dependence: str = "none"
    # Why the rows were suspected of depending on each other. Empty if the user has settled that.
    sign: str = ""

    @property
    def width(self) -> int:
        """The number of coordinates of a row, once its categories are one-hot coded."""
        return len(feature_of(self.levels, self.X.shape[1]))

    @property
    def is_forecast(self) -> bool:
        """Whether the user gave --time, so that a split may train only on earlier rows."""
        return self.time is not None and not self.sign

    def as_independent(self) -> Data:
        unset: dict[str, Any] = dict.fromkeys(("groups", "groups_test", "is_shared", "time"))
        return replace(self, dependence="none", **unset)

    def scorable_rows(self) -> np.ndarray:
        """Those of the test file, if there is one."""
        rows = np.arange(len(self.X if self.X_test is None else self.X_test))
        return rows if self.is_shared is None else rows[~self.is_shared]


def save_data(data: Data, path: str | Path) -> None:
    """Write `data` as an .npz that holds no pickle, with the same bytes every time."""
    values = {field.name: getattr(data, field.name) for field in fields(data)}
    arrays = {name: values[name] for name in _ARRAYS if values[name] is not None}
    facts = json.dumps({name: value for name, value in values.items() if name not in _ARRAYS})
    with Path(path).open("wb") as file:
        np.savez(file, facts=np.frombuffer(facts.encode(), np.uint8), **arrays)


def open_data(path: str | Path) -> Data:
    """Read what `save_data` wrote."""
    with np.load(path, allow_pickle=False) as archive:
        values = json.loads(archive["facts"].tobytes())
        values = {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
        return Data(**values, **{name: archive.get(name) for name in _ARRAYS})


def copy_codes(*arrays: np.ndarray) -> np.ndarray:
    """Number the rows of all the arrays 0, 1, 2, ... in order. Equal rows share a number."""
    # Keeping 64-bit hashes spares a copy. Adding 0 turns -0.0 into 0.0.
    codes, zero = dict[int, int](), np.zeros((), np.result_type(*arrays))
    hashes = (hash((row + zero).tobytes()) for X in arrays for row in X)
    return np.array([codes.setdefault(one, len(codes)) for one in hashes])


def distinct_rows(X: np.ndarray) -> np.ndarray:
    """Return the position of the first copy of each row, in order."""
    return np.unique(copy_codes(X), return_index=True)[1]
