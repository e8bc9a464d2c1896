"""An option with several values: how they are read, labelled and written back."""

import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any

from knnexp.basics.text import typed


class Several(dict[Any, Any]):
    """An option's values, by the labels that stand for them in the tables."""

    def only(self, *labels: Any) -> "Several":
        return Several({label: value for label, value in self.items() if label in labels})


def is_several(given: Any) -> bool:
    """A list, or a mapping from the user's own names. One with the key `use` is a single value."""
    if isinstance(given, Mapping):
        return "use" not in given
    return isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0


def label_of(given: Any) -> Any:
    if isinstance(given, Mapping):
        details = (f"{key}={label_of(value)}" for key, value in given.items() if key != "use")
        return ", ".join([label_of(given.get("use", "")), *details])
    if isinstance(given, str | int | float | list | None):
        return given
    return getattr(given, "__name__", type(given).__name__)


def several(given: Any, read: Callable[[Any], Any]) -> Several:
    """Numbers are sorted. Anything else keeps the user's order."""
    if isinstance(given, Mapping):
        pairs = [(" ".join(str(name).split()), read(item)) for name, item in given.items()]
    else:
        items = given.tolist() if hasattr(given, "tolist") else given
        pairs = [(label_of(item), read(item)) for item in items]
        if all(isinstance(value, int | float) for _, value in pairs):
            pairs = sorted((value, value) for _, value in pairs)
    if not pairs or any(value is None for _, value in pairs):
        raise ValueError("the list, or a value in it, is empty.")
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
