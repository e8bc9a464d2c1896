"""Telling a header from a first row of data."""

import re
from itertools import pairwise

NUMBER = re.compile(r"[+-]?[\d.,]*\d\.?([eE][+-]?\d+)?")
GAPS = frozenset({"", "?", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
# Among words, these may be levels like any other.
GAPS_AMONG_NUMBERS = GAPS | {"na", "NAN", "None", "none", "-", "–", "—", "."}
_SURELY_COUNTED = 5


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.replace("−", "-"))) or cell.casefold() in ("true", "false")


def is_header(first: list[str], body: list[list[str]], label: str | None) -> bool | None:
    """None where it could be either. Names may be numbers, such as years or wavelengths."""
    columns = zip(first, zip(*body, strict=True), strict=False)
    words = {cell: below for cell, below in columns if cell and not _is_value(cell)}
    values = [cell for cell in first if _is_value(cell)]
    again = sum(word in below for word, below in words.items())
    names = {word: below for word, below in words.items() if word not in GAPS_AMONG_NUMBERS}
    above_numbers = any(2 * sum(map(_is_value, below)) > len(below) for below in names.values())
    if not values:
        return above_numbers or 2 * again <= len(words)
    if again or above_numbers:
        return not again
    if values == [str(place) for place in range(len(values))]:  # As pandas names an array's.
        is_whole = all(cell.isdecimal() for row in body for cell in row)
        return True if len(values) >= _SURELY_COUNTED or not first[0] or not is_whole else None
    if not names:
        return False
    # A word that does not come again is a name, or a class with one row.
    if label in first and label not in map(str, range(1, len(first) + 1)):
        return True
    whole = [int(cell) for cell in values if cell.isdecimal()]
    steps = {b - a for a, b in pairwise(whole)}
    return len(whole) == len(values) >= 3 and len(steps) == 1 and 0 not in steps
