"""An axis is a key of a study that takes several values, and a column of its tables.

A study has as axes those of its fields whose type carries an `Axis`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from knnexp.basics.text import typed


@dataclass(frozen=True)
class Axis:
    label: str
    # One batch of trials serves all its values, as a growing training set serves every n.
    is_shared: bool = False


USUAL_AXES = {
    "d": Axis("Dimension d"),
    "n": Axis("Training points n", is_shared=True),
    "K": Axis("Neighbours K", is_shared=True),
}


def axes_among(columns: Iterable[Any]) -> list[str]:
    """A study's table starts with its axes, up to the count of what each row pools."""
    return list(takewhile(lambda name: name not in ("trials", "splits"), columns))


def is_filled(value: Any) -> bool:
    """For a cell of a table, read from its file or from a DataFrame."""
    return value is not None and value != "" and value == value


def cell_name(row: Mapping[Any, Any]) -> str:
    at = {axis: row[axis] for axis in axes_among(row) if is_filled(row[axis])}
    # Beside a huge n, the small ones are floats too.
    at |= {"n": int(float(at["n"]))} if "n" in at else {}
    return grid_name({axis: (value,) for axis, value in at.items()})


def grid_name(grid: Mapping[str, tuple[Any, ...]]) -> str:
    def abridged(values: tuple[Any, ...]) -> str:
        shown = values if len(values) <= 6 else [*values[:2], "...", values[-1]]
        return ",".join(map(typed, shown))

    return ", ".join(f"{axis}={abridged(values)}" for axis, values in grid.items())
