"""Where a table's numbers may wrap, and the width under which its rows are stacked."""

import math
import re
from collections.abc import Iterable
from string import ascii_lowercase, digits

from knnexp.basics.sheets import Sheet

# Lengths are in widths of a digit. These are a column's least padding, and a table of sentences.
PADDING, PROSE_WIDTH = 1, 76
PHONE_LINE, BOLD = 32, 1.12


def pieces(number: str) -> list[str]:
    """A value and its interval, which each stay on one line if a phone has room for that."""
    return re.split(r" (?=[±(]|to )" if len(number) > PHONE_LINE else r" (?=[±(])", number)


def _length(char: str) -> float:
    """On the safe side, for a wide font."""
    is_usual = char in digits + ascii_lowercase and char not in "mw"
    return 0.66 if char in " .,()filrt" else 1 if is_usual else 1.6


def _longest(texts: Iterable[str]) -> float:
    return max((sum(map(_length, text)) for text in set(texts)), default=0)


def least_width(sheet: Sheet) -> int:
    if sheet.widths:
        return PROSE_WIDTH
    width = 0.0
    for column, (heading, *cells) in enumerate(zip(sheet.heading_line(), *sheet.rows, strict=True)):
        split = str.split if column < sheet.stubs else pieces
        body = _longest(part for cell in cells for part in split(cell))
        width += PADDING + max(BOLD * _longest(heading.split()), body * (BOLD if sheet.bold else 1))
    return math.ceil(width)
