"""The kinds of value that a config holds, and how they are read from YAML or a command line."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Context, Decimal
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from knnexp.basics.errors import KnnexpError
from knnexp.basics.spelling import nearest
from knnexp.basics.text import in_full, typed
from knnexp.search.metrics import METRICS, as_metric
from knnexp.study import formulas
from knnexp.study.axes import USUAL_AXES, is_several, several

MOST_AXIS_VALUES = 10_000
MOST_POINTS = int(1e300)
MOST_NEIGHBORS = 10**7
# Of a training set that is drawn in full.
MOST_DRAWN_POINTS = 10**9
_RANGE = re.compile(r"(\S+?)\s*\.\.\s*(\S+)(?:\s+(step|log)\s+(\S+))?")
_WORDS = {"true": True, "false": False, "None": None, "null": None}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """A message about an unknown word, with a known one that is near it, or else with all."""
    names = [*dict.fromkeys(known)]
    if near := nearest(str(word), names):
        return f"unknown {kind} {word!r}. Did you mean {near!r}?"
    return f"unknown {kind} {word!r}. Choose from: {', '.join(names)}."


def one_of(kind: str, names: Iterable[str]) -> AfterValidator:
    def check(word: str) -> str:
        if word not in names:
            raise ValueError(unknown(kind, word, names))
        return word

    return AfterValidator(check)


def as_number(text: str) -> Decimal:
    """Read 0.5, 1e4, 10_000 or 5^100. What is no number is NaN, and an absurd one infinite."""
    exact = Context(prec=400, Emax=400, traps=[])
    parts = re.split(r"\^|\*\*", text.replace("_", ""), maxsplit=1)
    base, *exponent = (exact.create_decimal(part.strip()) for part in parts)
    return exact.power(base, *exponent) if exponent else base


def plain_value(value: Any) -> Any:
    """YAML leaves 1e-3 as text, and so does the command line with every nested value."""
    if isinstance(value, list):
        return [*map(plain_value, value)]
    if not isinstance(value, str):
        return value.item() if hasattr(value, "item") and not value.shape else value
    if _NUMBER.fullmatch(value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return _WORDS.get(value, _WORDS.get(value.lower(), value))


def whole_number(value: Any, smallest: int, largest: int) -> int:
    """From a number, or from text that `as_number` reads."""
    if isinstance(value, list | tuple | dict):
        raise ValueError("expected a number, where there is a list or a mapping.")
    if isinstance(value, int) and abs(value) > MOST_POINTS:  # Python may refuse to print it.
        value = f"{'-' * (value < 0)}10^{math.log10(abs(value)):.6g}"
    number = as_number(str(value))
    if number.is_nan():
        raise ValueError(f"{value!r} is not a number.")
    if number != number.to_integral_value():
        raise ValueError(f"{value} is not a whole number.")
    if number < smallest:
        raise ValueError(f"must be at least {smallest}, not {value}.")
    if number > largest:
        raise ValueError(f"{typed(value)} is past the limit of {in_full(largest)}.")
    return int(number)


def _short(values: range, name: object) -> range:
    if values[MOST_AXIS_VALUES:]:  # `len` itself fails on a huge range.
        size = (values[-1] - values[0]) // values.step + 1
        raise ValueError(f"{name} has {in_full(size)} values; the limit is {MOST_AXIS_VALUES:,}.")
    return values


def as_list(value: Any) -> list[Any]:
    """A list from a list, a single value, or text such as `1,5,9`."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, range):
        return list(_short(value, value))
    return list(value) if isinstance(value, list | tuple) else [value]


def _log_range(first: int, last: int, steps: int) -> list[int]:
    if last <= MOST_DRAWN_POINTS:  # Floats will do, and a config must keep the cells that it had.
        return [round(first * math.pow(last / first, i / steps)) for i in range(steps + 1)]
    # The error stays in the digits that are dropped, so round values come out exactly.
    fine, kept = Context(prec=60), Context(prec=40)
    factor = fine.power(fine.divide(last, first), fine.divide(1, steps))
    return [round(kept.multiply(first, fine.power(factor, i))) for i in range(steps + 1)]


def _expand(item: Any, read: Callable[[Any], int]) -> Iterable[int]:
    if isinstance(item, dict):
        raise ValueError("write a range as 1..10, 0..100 step 5 or 10..1e6 log 6.")
    match = _RANGE.fullmatch(item) if isinstance(item, str) else None
    if not match:
        return [read(item)]
    first, last = read(match[1]), read(match[2])
    if first > last:
        raise ValueError(f"the range {item} is empty.")
    if match[3] == "log":
        if first == 0:
            raise ValueError(f"the log range {item} cannot start at 0.")
        return _log_range(first, last, whole_number(match[4], 2, MOST_AXIS_VALUES) - 1)
    return _short(range(first, last + 1, whole_number(match[4] or 1, 1, MOST_POINTS)), item)


def read_axis(value: Any, smallest: int, largest: int) -> tuple[int, ...]:
    """The sorted, distinct values of an axis: numbers and ranges, alone or in a list."""
    if value is None or not as_list(value):
        raise ValueError("the axis is empty. Give it at least one value.")
    if isinstance(value, str) and re.search(r",0\d|^\d{1,3},\d{3}$", value):
        raise ValueError(f"{value!r} is ambiguous. Write 10000 or 10_000, and lists as [1, 5].")
    values: set[int] = set()
    for item in as_list(value):
        values.update(_expand(item, lambda number: whole_number(number, smallest, largest)))
    return tuple(sorted(values))


def whole_numbers(smallest: int, largest: int) -> BeforeValidator:
    return BeforeValidator(lambda value: read_axis(value, smallest, largest))


def _sizes(value: Any) -> tuple[int, ...]:
    """Each is that of its nearest float, so that a table holds it and tells it from the others."""
    return tuple(dict.fromkeys(int(float(n)) for n in read_axis(value, 1, MOST_POINTS)))


def _is_formula(item: Any) -> bool:
    return isinstance(item, str) and item != "" and ".." not in item and as_number(item).is_nan()


def _neighbor_counts(value: Any) -> tuple[int | str, ...]:
    """The numbers in order, and then the formulas as they were typed."""
    items = as_list(value)
    rules = [*dict.fromkeys(item.strip() for item in items if _is_formula(item))]
    if not rules:
        return read_axis(value, 1, MOST_NEIGHBORS)
    for rule in rules:
        formulas.parse(rule)
        if rule.startswith("-"):  # A spreadsheet would run it.
            raise ValueError(f"the formula {rule!r} must not start with a minus sign.")
    numbers = [item for item in items if not _is_formula(item)]
    return (*(read_axis(numbers, 1, MOST_NEIGHBORS) if numbers else ()), *rules)


def _parameters(given: Any) -> dict[str, Any] | None:
    if not isinstance(given, dict | None):
        raise ValueError("expected names with their values, such as {steepness: [2, 5]}.")
    found = {}
    for name, value in (given or {}).items():
        if not str(name).isidentifier():
            raise ValueError(f"{name!r} cannot be the name of a function's parameter.")
        found[name] = several(value, plain_value) if is_several(value) else plain_value(value)
    return found or None


def count(largest: int) -> BeforeValidator:
    return BeforeValidator(lambda value: whole_number(value, 1, largest))


def _metric(word: str) -> str:
    """By its usual name, which theory knows: `l2` is `euclidean`."""
    metric = as_metric(word)
    return next((name for name, usual in METRICS.items() if usual == metric), word)


_N, _N_FIELD = USUAL_AXES["n"], Field(description="Sizes of the training set.")
Dimensions = Annotated[
    tuple[int, ...], whole_numbers(1, 100_000), USUAL_AXES["d"], Field(description="Dimensions.")
]
Sizes = Annotated[tuple[int, ...], BeforeValidator(_sizes), _N, _N_FIELD]
DrawnSizes = Annotated[tuple[int, ...], whole_numbers(1, MOST_DRAWN_POINTS), _N, _N_FIELD]
NeighborCounts = Annotated[
    tuple[int | str, ...],
    PlainValidator(_neighbor_counts),
    USUAL_AXES["K"],
    Field(description="Numbers of neighbours, or formulas of n and d."),
]
Parameters = Annotated[
    dict[str, Any] | None,
    PlainValidator(_parameters),
    Field(None, description="Keywords for your own functions. A list is an axis."),
]
Seeds = Annotated[tuple[int, ...], whole_numbers(0, 2**63 - 1)]
Trials = Annotated[int, count(10**8), Field(description="Independent training sets for each seed.")]
MetricName = Annotated[
    str,
    AfterValidator(_metric),
    Field(description="`euclidean`, `manhattan`, `chebyshev`, `cosine`, or `lP` such as `l0.5`."),
]


STRICT = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)


class Model(BaseModel):
    """A block of the config. A misspelt key is an error."""

    model_config = STRICT

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: dict[str, Any]) -> dict[str, Any]:
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given


def validate[M: BaseModel](model: type[M], given: dict[str, Any], place: str) -> M:
    """The model, or one clear message."""
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    if error["type"] == "missing":
        problem = "this key is required."
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        problem = f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r}."
    key = f", key {error['loc'][0]!r}" if error["loc"] else ""
    raise KnnexpError(f"{place}{key}: {problem}")
