"""An axis is a key of a study that takes several values. It is a column of the study's tables.

A simulation's own axes, such as d, n and K, are the fields whose type carries an `Axis`. Any other
option becomes one when it is given a list, and then holds `Several`.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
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
# Where a K is a formula, this column is the axis, and the column K follows from it.
K_RULE = "K_rule"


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


class Several(dict[Any, Any]):
    """An option's values, by the labels that stand for them in the tables."""

    def only(self, *labels: Any) -> Several:
        return Several({label: value for label, value in self.items() if label in labels})


def is_several(given: Any) -> bool:
    """A list, or a mapping from the user's own names. One with the key `use` is a single value."""
    if isinstance(given, Mapping):
        return "use" not in given
    return isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0


def _in_a_label(value: Any) -> str:
    """A parameter's value, which may hold further estimators."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_in_a_label, value))}]"
    if not isinstance(value, Mapping):
        return str(label_of(value))
    if "use" in value:
        name = str(label_of(value["use"]))
        return f"{name if ':' in name else name.rpartition('.')[2]}({', '.join(_details(value))})"
    return f"{{{', '.join(f'{key}: {_in_a_label(item)}' for key, item in value.items())}}}"


def _details(given: Mapping[str, Any]) -> list[str]:
    unsaid = ("use", "takes", "record")
    return [f"{key}={_in_a_label(value)}" for key, value in given.items() if key not in unsaid]


def label_of(given: Any) -> Any:
    if isinstance(given, Mapping):
        return ", ".join([label_of(given.get("use", "")), *_details(given)])
    if isinstance(given, str | int | float | list | None):
        return given
    return getattr(given, "__name__", type(given).__name__)


def labelled(given: Any) -> list[tuple[Any, Any]]:
    """The items of a list or a mapping, each with its label."""
    if isinstance(given, Mapping):
        pairs = [(" ".join(str(name).split()), item) for name, item in given.items()]
    else:
        items = given.tolist() if hasattr(given, "tolist") else given
        pairs = [(label_of(item), item) for item in items]
    if not pairs or any(item is None for _, item in pairs):
        raise ValueError("the list, or a value in it, is empty.")
    return pairs


def several(given: Any, read: Callable[[Any], Any]) -> Several:
    """A list of numbers is sorted. Anything else keeps the user's order."""
    pairs = [(label, read(item)) for label, item in labelled(given)]
    if not isinstance(given, Mapping) and all(isinstance(x, int | float) for _, x in pairs):
        pairs = sorted((value, value) for _, value in pairs)
    found = Several()
    for label, value in pairs:
        if found.setdefault(label, value) != value:
            raise ValueError(f"two values are both called {label!r}. Name each: {{NAME: VALUE}}.")
        # A spreadsheet would run it as a formula.
        if isinstance(label, str) and not re.match(r"[^=+@-]", label):
            raise ValueError(f"the name {label!r} must not be empty, or start with =, +, - or @.")
    return found


def as_plain(value: Any) -> Any:
    """What YAML can hold, and a study reads back."""
    if isinstance(value, Several):
        plain = {label: as_plain(item) for label, item in value.items()}
        return [*plain] if [*plain] == [*plain.values()] else plain
    if isinstance(value, dict):
        return {key: as_plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [typed(x) if isinstance(x, int) and x >= 2**63 else x for x in value]
    return value.setting() if hasattr(value, "setting") else value


def in_file_name(label: Any) -> str:
    """Lowercase letters and digits stay. Anything else is told apart by a hash."""
    text = f"{label:.17g}" if isinstance(label, float) else typed(label)
    if re.fullmatch(r"[a-z0-9]{1,24}", text):
        return text
    readable = re.sub(r"[^A-Za-z0-9]+", "_", typed(label))[-24:]
    return f"{readable}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
