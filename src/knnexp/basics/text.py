"""Numbers and lists as a reader wants them.

A result is rounded, by `number`, `percent` or `with_interval`. What was given or counted is not:
`setting` is for a label, `in_full` for an amount in a sentence, and `typed` for a config.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby

INTERVAL_NOTE = "Each ± or range is a 95% interval."
# Past this, the digits of a whole number are too many to read.
LONGEST_COUNT = 10**9
# Outside this range, a number is written with a power of ten.
_TINY, _HUGE = 1e-4, 1e6
# The significant digits of an estimate: with an interval, and without one.
_FEWEST_DIGITS, _MOST_DIGITS, _DIGITS_ALONE = 2, 6, 4
_RAISED = str.maketrans("-0123456789d", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵈ")


def raised(exponent: int | str) -> str:
    return str(exponent).translate(_RAISED)


def places_for(value: float, digits: int = _FEWEST_DIGITS) -> int:
    """The decimal places that give a value so many significant digits."""
    return digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2] or 0)


def _fixed(value: float, places: int) -> str:
    return f"{round(value, places):z,.{max(0, places)}f}".replace("-", "−")


def _rounded(value: float, places: int, beside: float = 0) -> str:
    """A tiny value needs no power of ten if it stands `beside` one that has none."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if not (value := round(float(value), places)):
        return "0"
    if abs(value) < _HUGE and max(abs(value), abs(beside)) >= _TINY:
        return _fixed(value, places)
    exponent = Decimal(repr(value)).adjusted()
    mantissa = f"{value:.{max(0, places + exponent)}e}".partition("e")[0]
    return f"{mantissa} × 10{raised(exponent)}".replace("-", "−")


def number(value: float, digits: int = 3) -> str:
    """A result, to so many significant digits: 0.200, 3,130 or 7.89 × 10⁶⁹. NaN is empty."""
    return _rounded(value, places_for(value, digits))


def percent(share: float, digits: int = 3) -> str:
    """With more digits where a share under 1 would read as 100%."""
    needed = places_for(1 - share, 1) if 0.99 < share < 1 else 0
    return f"{number(100 * share, min(max(digits, needed), _MOST_DIGITS))}%"


def power_of_ten(value: float) -> str:
    """10⁶ or 2.5 × 10⁻⁷."""
    mantissa, exponent = f"{value:.11e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):.12g} × "
    return f"{factor}10{raised(int(exponent))}".replace("-", "−")


def setting(value: float, digits: int = 2) -> str:
    """A given value, unrounded: 0.25, 3,162, 10⁶ or 1.25 × 10⁸⁰.

    Only one that is too long to read, such as 5¹⁰⁰, is cut to so many `digits`.
    """
    value = float(value)
    if abs(value) > LONGEST_COUNT:
        return power_of_ten(value) if float(f"{value:.3e}") == value else number(value, digits)
    if 0 < abs(value) < _TINY or (value >= _HUGE and math.log10(value).is_integer()):
        return power_of_ten(value)
    return f"{value:z,.12g}".replace("-", "−")


def digits_apart(values: Iterable[float]) -> int:
    """The fewest digits with which `setting` tells these numbers apart."""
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


def _reach(value: float, low: float, high: float) -> float:
    """The interval's longer side, or 0 if it is missing or would barely show in six digits."""
    reach = max(value - low, high - value)
    is_visible = reach >= 5 * 10.0 ** -places_for(value, _MOST_DIGITS) if value else reach > 0
    return reach if is_visible else 0


def is_lopsided(value: float, low: float, high: float) -> bool:
    """Whether ± would misstate the interval."""
    return _reach(value, low, high) > 1.5 * max(0, min(value - low, high - value))


def _places(value: float, reach: float) -> int:
    """Those that give the reach two digits, as long as the value then has two to six."""
    if not reach:
        return places_for(value, _DIGITS_ALONE)
    if not value:
        return places_for(reach)
    return min(max(places_for(reach), places_for(value)), places_for(value, _MOST_DIGITS))


def with_interval(
    value: float, low: float, high: float, places: int | None = None, as_range: bool = False
) -> str:
    """An estimate: 0.3204 ± 0.0042, where ± always spans the 95% interval, or 0.45 (0 to 27).

    With `places`, every number has just so many decimal places.
    """
    reach = _reach(value, low, high)
    size = max(abs(value), reach)
    # The numbers share one power of ten, unless the estimate is tiny beside its interval.
    if places is None and 0 < reach <= abs(value) / _TINY and not _TINY <= size < _HUGE:
        exponent = Decimal(float(size)).adjusted()
        value, low, high = (float(Decimal(float(x)).scaleb(-exponent)) for x in (value, low, high))
        return f"({with_interval(value, low, high, None, as_range)}) × 10{raised(exponent)}"
    if places is None and not value and _TINY <= reach < _HUGE:
        places = places_for(reach)  # The zeros of 0.000 say how well it is known.

    def text(x: float) -> str:
        if places is not None:
            return _fixed(x, places)
        # The far end of a long interval needs fewer places than the estimate.
        return _rounded(x, min(_places(value, reach), _places(x, reach)), value)

    if not reach:
        return text(value)
    if as_range or is_lopsided(value, low, high):
        return f"{text(value)} ({text(low)} to {text(high)})"
    return f"{text(value)} ± {text(reach)}"


def exact_beside(exact: float, value: float, low: float, high: float) -> str:
    """An exact value with the decimal places of its estimate, and two to six digits of its own."""
    reach = _reach(value, low, high)
    places = _places(value if value or reach else exact, reach)
    return _rounded(exact, min(max(places, places_for(exact)), places_for(exact, _MOST_DIGITS)))


def in_full(value: float) -> str:
    """A whole number with all its digits, if they can be read: 1,000,000, but 10⁸⁰."""
    return setting(value) if value > LONGEST_COUNT else f"{value:,.0f}"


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


def as_table(rows: Sequence[Sequence[str]]) -> str:
    """Lines of aligned cells between bars, which `split_at_tables` reads back."""
    rows = [[" ".join(cell.split()).replace("|", "¦") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (" | ".join(map(str.ljust, row, widths, strict=True)) for row in rows)
    return "\n".join(f"| {line} |" for line in lines)


def split_at_tables(text: str) -> Iterator[str | list[list[str]]]:
    """Each line of the text, but for each table its rows of cells."""
    for is_table, lines in groupby(text.splitlines(), lambda line: line.startswith("| ")):
        if is_table:
            yield [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
        else:
            yield from lines
