"""Estimates with their 95% intervals, and what can be said of two of them."""

import math
from dataclasses import dataclass
from typing import Any

from knnexp.basics.text import exact_beside, with_interval

# One 95% interval in twenty misses, and a run holds many. So to say no takes twice the reach.
DENIAL = 2


@dataclass(frozen=True)
class Span:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Any, quantity: str) -> "Span":
        return cls(row[quantity], row[f"{quantity}_low"], row[f"{quantity}_high"])

    def times(self, factor: float) -> "Span":
        return Span(factor * self.value, factor * self.low, factor * self.high)

    def beside(self, exact: float) -> str:
        """The exact value, with the decimal places of this estimate."""
        return exact_beside(exact, self.value, self.low, self.high)

    def __str__(self) -> str:
        return with_interval(self.value, self.low, self.high)


def exceeds(first: Span | float, second: Span | float) -> bool | None:
    """Whether the first is the larger. None where the intervals, or their lack, leave it open."""
    a, b = (x if isinstance(x, Span) else Span(x, x, x) for x in (first, second))
    if a.value - b.value > math.hypot(a.value - a.low, b.high - b.value):
        return True
    if b.value - a.value > DENIAL * math.hypot(a.high - a.value, b.value - b.low):
        return False
    return None


def all_of(*answers: bool | None) -> bool | None:
    return False if False in answers else None if None in answers else True
