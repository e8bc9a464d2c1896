"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable, Sequence

INTERVAL_NOTE = "Each ± or range is a 95% interval."
_RAISED = str.maketrans("-0123456789d", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵈ")


def raised(exponent: int | str) -> str:
    return str(exponent).translate(_RAISED)


def plain(value: float, digits: int = 3) -> str:
    """Such as 0.794, 3,125 or 7.9 × 10⁶⁹. NaN is empty."""
    if math.isnan(value):
        return ""
    if abs(value) < 1e7 and value == round(value):
        return f"{value:,.0f}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -4 <= int(exponent) < 7:
        return f"{value:,.{max(0, digits - 1 - int(exponent))}f}"
    return f"{mantissa} × 10{raised(int(exponent))}"


def with_interval(value: float, low: float, high: float) -> str:
    """Such as 0.3204 ± 0.0042, where ± always spans the 95% interval, or 0.03 (0.01 to 0.21).

    The reach has two digits, and the value ends at the same place.
    """
    near, reach = sorted([value - low, high - value])
    if not reach > 2e-7 * abs(value):  # A table keeps eight digits of the ends.
        return plain(value, 4)
    exponent = math.floor(math.log10(max(abs(value), reach)))
    if not -4 <= exponent < 7:
        scaled = with_interval(*(number / 10.0**exponent for number in (value, low, high)))
        return f"({scaled}) × 10{raised(exponent)}"
    last_place = int(f"{reach:.1e}".split("e")[1]) - 1

    def text(number: float) -> str:
        return f"{round(number, -last_place) + 0.0:,.{max(0, -last_place)}f}"

    if reach > 1.5 * near:
        return f"{text(value)} ({text(low)} to {text(high)})"
    return f"{text(value)} ± {text(reach)}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str | float]) -> str:
    """a, b and c."""
    *rest, last = (item if isinstance(item, str) else f"{item:,.0f}" for item in items)
    return f"{', '.join(rest)} and {last}" if rest else last


def quoted(text: str) -> str:
    """A user's name or cell, inside one of our sentences."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def quoted_list(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
