"""Telling a header from a first row of data."""

import re
from itertools import pairwise

NUMBER = re.compile(r"[+-]?[\d.,]*\d\.?([eE][+-]?\d+)?")
MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}
_SURELY_COUNTED = 5


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.replace("−", "-"))) or cell.casefold() in ("true", "false")


def is_header(first: list[str], body: list[list[str]], label: str | None) -> bool | None:
    """None where it could be either. Names may be numbers, such as years or wavelengths."""
    columns = zip(first, zip(*body, strict=True), strict=False)
    words = {cell: below for cell, below in columns if cell and not _is_value(cell)}
    values = [cell for cell in first if _is_value(cell)]
    comes_again = [word in below for word, below in words.items()]
    if not values:
        return not (words and all(comes_again))
    if any(comes_again):
        return False
    for word, below in words.items():
        if word.casefold() not in MISSING and 2 * sum(map(_is_value, below)) > len(below):
            return True
    if values == [str(place) for place in range(len(values))]:  # As pandas names an array's.
        is_whole = all(cell.isdecimal() for row in body for cell in row)
        return True if len(values) >= _SURELY_COUNTED or not first[0] or not is_whole else None
    if all(word.casefold() in MISSING for word in words):
        return False
    # A word that does not come again is a name, or a class with one row.
    if label in first and label not in map(str, range(1, len(first) + 1)):
        return True
    whole = [int(cell) for cell in values if cell.isdecimal()]
    steps = {b - a for a, b in pairwise(whole)}
    return len(whole) == len(values) >= 3 and len(steps) == 1 and 0 not in steps
