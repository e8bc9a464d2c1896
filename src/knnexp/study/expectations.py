"""What theory may say about a cell, and how an estimate is held against it."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

lazy from scipy.special import stdtr

from knnexp.study.simulation import Cell, Simulation
from knnexp.theory.law import Law

# What rounding may add to a gap, as a share of the law's scale or of the value.
ROUNDING = 1e-12
# What the theory's own quadrature may add, in SDs of a trial.
QUADRATURE_ERROR = 1e-3
# Under this, floats lose their digits.
UNDERFLOW = sys.float_info.min
# From so many nearly normal trials on, Student's test is used too, with this many times the SE.
_MANY_TRIALS, _CAUTION = 30, 1.5

# A row of the table.
Row = Mapping[Any, Any]


@dataclass(frozen=True)
class Expectation:
    """An exact value, and the law of the independent numbers whose mean is held against it."""

    value: float
    law: Law
    # How many such numbers a trial holds.
    copies: float = 1
    variance_is_exact: bool = True
    # From a row of the table, that mean less `law.mean`, where the quantity is not itself it.
    gap: Callable[[Row], float] | None = None
    # A gap this small may be lost to rounding, however small the value is.
    lost: float = UNDERFLOW
    # Whether a trial is a sum of so many small parts that it is nearly normal.
    is_nearly_normal: bool = False

    @property
    def trial_sd(self) -> float:
        return self.law.sd / math.sqrt(self.copies) if self.variance_is_exact else math.nan


def mean_of(law: Law, copies: float = 1, variance_is_exact: bool = True) -> Expectation:
    return Expectation(law.mean, law, copies, variance_is_exact)


# By column. A number, such as a bound, or a function of the row goes into the table as it is.
Theory = dict[str, Expectation | float | Callable[[Row], float]]


def theory_of(simulation: Simulation, cell: Cell) -> Theory:
    function = simulation.exact_values
    return resolve_name(function)(simulation, cell) if function else {}


def _compare(name: str, expected: Expectation, row: Row) -> dict[str, float]:
    law = expected.law
    gap = row[name] - expected.value if expected.gap is None else expected.gap(row)
    if math.isnan(gap):  # Too few trials to estimate it.
        return {f"{name}_exact": expected.value}
    count = row["trials"] * expected.copies
    rounding = max(ROUNDING * max(law.scale, abs(expected.value)), expected.lost)
    allowed = rounding + QUADRATURE_ERROR * law.sd
    # A sample that missed a heavy tail has far too small an SE; theory knows better.
    se = law.sd / math.sqrt(count) if expected.variance_is_exact else row[f"{name}_se"]
    in_ses = 0.0 if abs(gap) <= rounding else gap / se if se > 0 else math.nan
    chance = law.chance_of_gap(abs(gap) - allowed, count)
    if expected.is_nearly_normal and row["trials"] >= _MANY_TRIALS and se > 0:
        by_student = 2 * stdtr(row["trials"] - 1, -(abs(gap) - allowed) / (_CAUTION * se))
        chance = min(chance, float(by_student))
    return {
        f"{name}_exact": expected.value,
        f"{name}_gap": round(in_ses, 2) + 0.0,
        f"{name}_chance": chance,
    }


def compare_with(theory: Theory, row: Row) -> dict[str, float]:
    """The columns that theory adds to a row."""
    columns: dict[str, float] = {}
    for name, known in theory.items():
        if isinstance(known, Expectation):
            # The table of an earlier release may lack the quantity.
            columns |= _compare(name, known, row) if name in row else {}
        else:
            columns[name] = known(row) if callable(known) else known
    return columns
