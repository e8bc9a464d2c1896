"""The values of an axis: as a table holds them, as a user asks for them, and as they print."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeGuard

import numpy as np

from knnexp.basics.text import setting, typed
from knnexp.study.axes import K_RULE
from knnexp.study.keys import as_number

# None is an empty cell: the axis has no effect in that row.
Value = bool | int | float | str | None
Cell = dict[str, Value]

# Two axes that no table has: which study a row is from, and which of its numbers is meant.
STUDY, QUANTITY = "study", "quantity"
BEST = "best"
# Their values need no "metric = " before them.
_SELF_EXPLAINING = (STUDY, QUANTITY, "estimator", "metric", "problem", "target", "data")


def tidy(value: Any) -> Value:
    """Give a value one form, whether it comes from a config, a CSV file or a DataFrame."""
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() else float(f"{value:.12g}")
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if isinstance(value, Value) else str(value)


def is_number(value: Value) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def in_order(values: Iterable[Value]) -> list[Value]:
    """The distinct values. Numbers are sorted, and names keep the order that the user gave."""
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    return [*sorted(filter(is_number, distinct)), *(v for v in distinct if not is_number(v))]


def spread(values: Iterable[float], most: int) -> list[float]:
    """At most so many of the distinct values, evenly from the first to the last."""
    distinct = sorted(set(values))
    places = np.linspace(0, len(distinct) - 1, min(most, len(distinct))).round().astype(int)
    return [distinct[place] for place in places]


def meaning(text: str) -> Value:
    """The number or truth value that the text stands for, or else the text itself."""
    if (found := as_number(text)).is_nan():
        return {"true": True, "false": False}.get(text.lower(), text)
    return tidy(float(found))


def matching(wanted: str, values: Sequence[Value]) -> list[Value]:
    """The values that text such as `1e3`, `true`, `2..8` or `1,5` stands for."""
    if found := [value for value in values if value in (wanted, meaning(wanted))]:
        return found
    first, _, last = (meaning(part.strip()) for part in wanted.partition(".."))
    if is_number(first) and is_number(last):
        return [value for value in values if is_number(value) and first <= value <= last]
    parts = [matching(part.strip(), values) for part in wanted.split(",") if "," in wanted]
    return [*part for part in parts] if all(parts) else []


def spelled(value: Value, digits: int = 2) -> str:
    """A value as it is printed. A number that is too long to read is cut to so many `digits`."""
    if is_number(value):
        return setting(value, digits)
    return str(value).lower() if isinstance(value, bool) else str(value or "")


def in_words(axis: str) -> str:
    return "K" if axis == K_RULE else axis.replace("_", " ")


def as_label(column: str) -> str:
    return in_words(column if len(column) == 1 else column[:1].upper() + column[1:])


def named(axis: str, value: Value, digits: int = 2) -> str:
    """Such as `K = 5`, `best K` or `manhattan`."""
    if (axis, value) == ("K", BEST):
        return "best K"
    text = spelled(value, digits)
    return text if axis in _SELF_EXPLAINING else f"{in_words(axis)} = {text}"


def abridged(values: Sequence[Value], most: int) -> str:
    """At most so many of the values, as they are typed in a config."""
    words = [typed(value) if is_number(value) else spelled(value) for value in values]
    return ", ".join(words if len(words) <= most else [*words[: most - 2], "...", words[-1]])
