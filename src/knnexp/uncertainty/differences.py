"""Differences between estimates: paired on the same trials, or judged from two intervals.

For pairing, a job deals its trials into a bounded number of groups, and keeps a *pseudo-value* for
each. These are as good as independent, and have the trials' mean and SE. If the trials are few,
they are the trials themselves.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from knnexp.basics.text import exact_beside, with_interval
from knnexp.uncertainty.intervals import Estimate, of_mean, ratio
from knnexp.uncertainty.moments import Moments

# The most by which one estimator's upper side counts as longer than its lower one. A side that was
# cut off at 0 would otherwise stretch the difference without end.
_MOST_LOPSIDED = 9


class Groups:
    def __init__(self, cells: int, most: int) -> None:
        self.sums, self.trials = np.zeros((most, cells)), 0

    def add(self, values: np.ndarray) -> Groups:
        """The next trials, (cells, trials)."""
        turns = self.trials + np.arange(values.shape[1])
        np.add.at(self.sums, turns % len(self.sums), values.T)
        self.trials += len(turns)
        return self

    def pseudo_values(self) -> np.ndarray:
        """(cells, groups)."""
        sums = self.sums[: self.trials].T.copy()
        sizes = np.bincount(np.arange(self.trials % len(sums.T)), minlength=len(sums.T))
        sizes += self.trials // len(sums.T)
        mean = sums.sum(axis=1, keepdims=True) / self.trials
        return (sums + (sizes.mean() - sizes) * mean) / sizes.mean()


def of_difference(gaps: np.ndarray, own: Estimate, other: Estimate) -> Estimate:
    """From the differences of two estimators' pseudo-values, and the estimate of each alone.

    A long tail that the trials may have missed in either one is also a tail of the difference.
    """
    value, se, low, high = of_mean(Moments.of(gaps))

    def stretch(side: Estimate) -> np.ndarray:
        lopsided = np.clip(ratio(side.high - side.value, side.value - side.low), 1, _MOST_LOPSIDED)
        return lopsided ** (np.minimum(ratio(side.se, se), 1) ** 2 / 2)

    return Estimate(
        value, se, value - (value - low) * stretch(other), value + (high - value) * stretch(own)
    )


# One 95% interval in twenty misses, and a run holds many. So a statement is called false only if
# the difference is this many times the half-width of its interval.
DENIAL = 2


@dataclass(frozen=True)
class Span:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Any, quantity: str) -> Span:
        return cls(row[quantity], row[f"{quantity}_low"], row[f"{quantity}_high"])

    def times(self, factor: float) -> Span:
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


def fitted_power(x: ArrayLike, y: Sequence[Span]) -> tuple[Span, np.ndarray]:
    """The slope of the least-squares line on log-log axes, and that line's value at each x.

    Cells may share their draws, so the interval lets all their errors tilt the line one way.
    """
    centred = (log_x := np.log(np.asarray(x, float))) - log_x.mean()
    weights = centred / (centred**2).sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        value, low, high = np.log(np.array([astuple(span) for span in y]).clip(0).T)
        tilts = np.sort([weights * low, weights * high], axis=0)[:, weights != 0].sum(axis=1)
    slope = float((weights * value).sum())
    return Span(slope, *tilts), np.exp(value.mean() + slope * centred)


def all_of(*answers: bool | None) -> bool | None:
    return False if False in answers else None if None in answers else True
