"""A quantity is a thing that a study measures. Its record says how it is named and drawn."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

# The column with the chance of an error that lies so far below the Bayes error.
BELOW_BAYES = "chance_below_bayes"

# After a quantity's name: its difference from that of `compare_to`.
DIFF = "_diff"


class Level(NamedTuple):
    """A column to draw beside a quantity. `kind` is the name of the mark that draws it."""

    kind: Literal["bound", "limit", "floor", "landmark"]
    column: str
    label: str
    meaning: str = ""


@dataclass(frozen=True)
class Quantity:
    label: str
    # Quantities with one unit may share a panel, whose y axis it then labels.
    unit: str = ""
    # Its estimate and its interval stay in this range.
    least: float = 0
    most: float = math.inf
    levels: tuple[Level, ...] = ()
    # Where it is drawn unasked. The table always has it.
    shown_in: tuple[Literal["plot", "explorer"], ...] = ("plot", "explorer")
    # A log scale would hide a value of 0.
    can_vanish: bool = False
    # Its name in a panel that is headed by its unit.
    short: str = ""
    # Only its interval is kept in the range. Cutting the estimate off there would bias it.
    may_stray: bool = False
    # The sentence that defines it in the report.
    meaning: str = ""
    # The heading of that sentence, if it is not the label.
    term: str = ""


_BAYES = "The least error that any rule can have, even one that knows the odds."
_LIMIT = "The error with endless training points, at this K."
BAYES_LEVEL = Level("floor", "bayes_error_exact", "Bayes error", _BAYES)
LIMIT_LEVEL = Level("limit", "limit_error_exact", "Limit as n → ∞", _LIMIT)
GUESSING_LEVEL = Level(
    "landmark",
    "guess_error",
    "Guessing",
    "The error of one answer for all rows, whatever their features.",
)
NOISE_LEVEL = Level(
    "floor", "noise2", "Noise²", "The variance of the noise in a label, which no rule can predict."
)

# Those that are known by their column alone, as in a table that comes without its study.
# A simulation adjusts them, and keeps the records of its other quantities in its own file.
QUANTITIES = {
    "error": Quantity(
        "Test error",
        "Error",
        levels=(BAYES_LEVEL, GUESSING_LEVEL),
        meaning="The share of mistakes on points that were not used for training. Where the label "
        "is a number, it is the mean squared miss.",
        term="Error, or test error",
    ),
    "excess": Quantity(
        "Excess error",
        shown_in=(),
        may_stray=True,
        meaning="How far the error lies above the least that any rule can have: the Bayes error, "
        "or in regression the variance of the noise.",
        term="Excess",
    ),
    "validation_error": Quantity(
        "Validation error",
        meaning="The error within the training rows alone. It chooses K, so that the choice never "
        "sees the rows that are held out.",
    ),
    "train_error": Quantity(
        "Training error",
        "Error",
        can_vanish=True,
        meaning="The error on the training points themselves.",
    ),
    "bayes_error": Quantity("Bayes error", "Error", meaning=_BAYES),
    "limit_error": Quantity("Error as n → ∞", "Error", meaning=_LIMIT),
    "epe": Quantity(
        "EPE",
        "Squared error",
        levels=(NOISE_LEVEL,),
        meaning="Expected prediction error: the mean squared miss, which is noise² + bias² + "
        "variance.",
    ),
    "bias2": Quantity(
        "Bias²",
        "Squared error",
        can_vanish=True,
        may_stray=True,
        meaning="The square of the gap between the average prediction and the truth.",
    ),
    "variance": Quantity(
        "Variance",
        "Squared error",
        meaning="How much the prediction varies from one training set to the next.",
    ),
    "bias": Quantity("Bias", least=-math.inf),
}
