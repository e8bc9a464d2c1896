"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

INTERVAL_NOTE = "Each ± or range is a 95% interval."
# Past this, the digits of a whole number are too many to read.
LONGEST_COUNT = 10**9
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


def scientific(value: float, digits: int = 2) -> str:
    """10⁶, or 7.9 × 10⁶⁹."""
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g} × "
    return f"{factor}10{raised(int(exponent))}".replace("-", "−")


def number(value: float, digits: int = 3) -> str:
    """A value to so many significant digits."""
    if value and math.isfinite(value) and not 1e-4 <= abs(value) < 1e6:
        return scientific(value, min(digits, 2))
    return f"{float(f'{value:.{digits}g}'):,.12g}".replace("-", "−")


def count(value: float, digits: int = 2) -> str:
    """A whole number: 3,162, 10⁶, 1.25 × 10⁸⁰, or to so many `digits` 7.9 × 10⁶⁹."""
    whole = round(value)
    if whole > LONGEST_COUNT:
        is_short = float(f"{whole:.3e}") == float(whole)
        return scientific(whole, 4) if is_short else plain(whole, digits)
    return scientific(whole) if whole >= 1e6 and str(whole).rstrip("0") == "1" else f"{whole:,}"


def digits_apart(values: Iterable[float]) -> int:
    """The fewest digits with which `count` tells these numbers apart."""
    long = {float(value) for value in values if value > LONGEST_COUNT}
    return next(d for d in range(2, 18) if len({f"{x:.{d - 1}e}" for x in long}) == len(long))


def typed(value: object) -> str:
    """As a config has it, and reads it back: 3162, 1e80 or 7.888609052210118e69."""
    if not isinstance(value, int) or value <= LONGEST_COUNT:
        return str(value)
    short = f"{Decimal(repr(float(value))).normalize():e}".replace("+", "")
    # A seed needs every digit. Only n is larger, and it is held as its nearest float.
    is_better = Decimal(short) == value and len(short) < len(str(value))
    return short if is_better or value >= 2**63 else str(value)


def places_for(reach: float) -> int:
    """The decimal places that give an interval's reach two digits."""
    return 1 - int(f"{reach:.1e}".split("e")[1])


def is_lopsided(value: float, low: float, high: float) -> bool:
    """Whether ± would misstate the interval."""
    near, reach = sorted([value - low, high - value])
    return reach > 1.5 * near and reach > 2e-7 * abs(value)


def with_interval(
    value: float, low: float, high: float, places: int | None = None, as_range: bool = False
) -> str:
    """Such as 0.3204 ± 0.0042, where ± always spans the 95% interval, or 0.03 (0.01 to 0.21).

    Without `places` the reach has two digits, and the value ends at the same place.
    """
    reach = max(value - low, high - value)
    if not reach > 2e-7 * abs(value):  # A table keeps eight digits of the ends.
        return plain(value, 4) if places is None else f"{value:z,.{places}f}"
    exponent = math.floor(math.log10(max(abs(value), reach, 2e-323)))
    if places is None and not -4 <= exponent < 7:
        unit = 10.0**exponent
        scaled = with_interval(value / unit, low / unit, high / unit, None, as_range)
        return f"({scaled}) × 10{raised(exponent)}"
    last = places_for(reach) if places is None else places

    def text(end: float) -> str:
        return f"{round(end, last):z,.{max(0, last)}f}"

    if as_range or is_lopsided(value, low, high):
        return f"{text(value)} ({text(low)} to {text(high)})"
    return f"{text(value)} ± {text(reach)}"


def in_full(value: float) -> str:
    """A whole number with all its digits, if they can be read: 1,000,000, but 10⁸⁰."""
    return count(value) if value > LONGEST_COUNT else f"{value:,.0f}"


def counted(count: float, noun: str) -> str:
    return f"{in_full(count)} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str | float]) -> str:
    """a, b and c."""
    *rest, last = (item if isinstance(item, str) else in_full(item) for item in items)
    return f"{', '.join(rest)} and {last}" if rest else last


def opened_with(title: str | None, caption: str) -> str:
    title, caption = (" ".join(text.split()) for text in (title or "", caption))
    return f"{title}{'' if title[-1] in '.?!' else '.'} {caption}".strip() if title else caption


def quoted(text: str) -> str:
    """A user's name or cell, inside one of our sentences."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def quoted_list(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
