"""Numbers as a reader wants them: no more digits than the standard error supports."""

import math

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


def with_se(value: float, se: float) -> str:
    """Such as 0.3204 ± 0.0021: two digits of the SE, and the value to the same place."""
    if not se > 0:
        return plain(value, 4)
    last_place = int(f"{se:.1e}".split("e")[1]) - 1
    exponent = math.floor(math.log10(max(abs(value), se)))
    if -4 <= exponent < 7:
        rounded = (round(number, -last_place) + 0.0 for number in (value, se))
        return " ± ".join(f"{number:,.{max(0, -last_place)}f}" for number in rounded)
    return f"({with_se(value / 10.0**exponent, se / 10.0**exponent)}) × 10{raised(exponent)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
