"""What a study says about the things that it measures, for its tables, plots and report."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

# The column with the chance of an error that lies so far below the Bayes error.
BELOW_BAYES = "chance_below_bayes"

# After a quantity's name: its difference from that of `compare_to`.
DIFF = "_diff"


class Level(NamedTuple):
    """A column to draw beside a quantity. `kind` is the name of its mark in `figures.marks`."""

    kind: Literal["bound", "limit", "floor", "landmark"]
    column: str
    label: str


@dataclass(frozen=True)
class Quantity:
    label: str
    # Quantities with one unit may share a panel, whose y axis it then labels.
    unit: str = ""
    # Its estimate and its interval stay in this range.
    least: float = 0
    most: float = math.inf
    levels: tuple[Level, ...] = ()
    # The table always has it.
    shown_in: tuple[Literal["plot", "explorer"], ...] = ("plot", "explorer")
    # A log scale would hide a value of 0.
    can_vanish: bool = False
    # Its name in a panel that is headed by its unit.
    short: str = ""
    # Only its interval is kept in the range. Cutting the estimate off there would bias it.
    may_stray: bool = False
