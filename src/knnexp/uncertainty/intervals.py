"""95% intervals that also cover with few trials, a skewed law or rare events.

docs/methods.md has the reasoning and the measured coverage. Arrays have an entry for each cell.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import betaincinv, stdtrit

from knnexp.uncertainty.moments import Moments

# An estimate's columns are named after its quantity, with these endings.
ENDS = ("", "_se", "_low", "_high")
# The chance that the truth lies beyond each end.
TAIL = 0.025
# An event that none of N trials has shown may still happen in this many of N.
UNSEEN = -math.log(TAIL)

# The constants below are calibrated, not derived. benchmarks/intervals.py measures their coverage.

# Nothing here is quite normal, and a few trials cannot tell. So each side is this much longer.
MARGIN = 1.07
NORMAL_REACH = MARGIN * 1.959963984540054
# Skew shortens one side of Student's interval, but only by a third of what it adds to the other.
_SHORTENING = 3
# It leaves at least this share of that side. If the skew is not real, it then misses 1 time in 20.
_SHORTEST = 0.84
# The log of the most by which skew stretches a side. Edgeworth's correction fails for more.
_MOST_STRETCH = 4
# A sample's skewness is shrunk towards 0 as if there were so many more trials without skew.
_DOUBTING_TRIALS = 20
# A gamma distribution's skewness is twice its SD over its mean.
_GAMMA_SKEW = 2
# A number that is nearly always 0 has more: this many times the square of that ratio.
_RARE_SKEW = 1.4
# Fewer hits than this are what rounding has left of none.
_NO_HITS = 1e-6


class Estimate(NamedTuple):
    """With one trial, all but the value are NaN."""

    value: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def within(self, least: ArrayLike, most: ArrayLike) -> Estimate:
        value, low, high = (np.clip(x, least, most) for x in (self.value, self.low, self.high))
        return Estimate(value, self.se, low, high)

    def holding(self, low: ArrayLike, high: ArrayLike) -> Estimate:
        """Widen it until it holds these two values."""
        return self._replace(low=np.minimum(self.low, low), high=np.maximum(self.high, high))

    def allowing(self, below: ArrayLike, above: ArrayLike) -> Estimate:
        """Widen it for a second, independent source of error, of these sizes."""
        value = self.value
        low, high = np.hypot(value - self.low, below), np.hypot(self.high - value, above)
        return self._replace(low=value - low, high=value + high)

    def shifted(self, by: float) -> Estimate:
        return Estimate(self.value + by, self.se, self.low + by, self.high + by)

    def plus(self, other: Estimate) -> Estimate:
        """The sum. The two may come from the same trials, so their errors are taken to add up."""
        return Estimate(*(a + b for a, b in zip(self, other, strict=True)))


def columns_of(name: str, estimate: Estimate) -> dict[str, np.ndarray]:
    return {name + end: part for end, part in zip(ENDS, estimate, strict=True)}


def ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a / b, and 0 where b is not positive."""
    return np.divide(a, b, out=np.zeros(np.shape(a)), where=b > 0)


def skew_of_size(sd: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The skewness to expect of a positive number with this SD and mean."""
    spread = ratio(sd, mean)
    return spread * np.maximum(_GAMMA_SKEW, _RARE_SKEW * spread)


def around(
    value: np.ndarray,
    se: np.ndarray,
    trials: np.ndarray,
    skew: ArrayLike = 0,
    sd: ArrayLike = np.nan,
) -> Estimate:
    """For a mean of trials with this `skew`. `sd` is that of one, where theory knows it."""
    t = stdtrit(np.maximum(trials - 1, 1), 1 - TAIL)
    # Trials that miss a long tail have too small a mean and too small an SE at once. To first
    # order this is Edgeworth's correction of t.
    stretch = skew * (2 * t**2 + 1) / (6 * t * np.sqrt(trials))
    stretch = np.clip(stretch, -_MOST_STRETCH, _MOST_STRETCH)
    long = np.maximum(np.exp(abs(stretch)), MARGIN)
    short = np.maximum(MARGIN - abs(stretch) / _SHORTENING, _SHORTEST)
    below, above = (t * se * np.where(side * stretch > 0, long, short) for side in (-1, 1))
    known = NORMAL_REACH * np.maximum(se, sd / np.sqrt(trials))
    below, above = (np.where(np.isnan(known), reach, known) for reach in (below, above))
    return Estimate(value, se, value - below, value + above)


def of_mean(moments: Moments, sd: ArrayLike = np.nan, least_skew: ArrayLike = 0) -> Estimate:
    trials = moments.trials
    seen = moments.skewness * trials / (trials + _DOUBTING_TRIALS)
    skew = np.where(abs(seen) > least_skew, seen, least_skew)
    return around(moments.mean, moments.mean_se, trials, skew, sd)


def of_size(
    moments: Moments, sd: ArrayLike = np.nan, least: ArrayLike = 0, least_skew: ArrayLike = 0
) -> Estimate:
    """For a number that is never under `least`."""
    skew = skew_of_size(moments.sd, moments.mean - least)
    return of_mean(moments, sd, np.maximum(skew, least_skew)).within(least, np.inf)


def of_variance(moments: Moments, sd: ArrayLike = np.nan, least_skew: float = 0) -> Estimate:
    """Unbiased, so NaN for one trial. `sd` is that of one squared deviation."""
    trials, se = moments.trials, moments.variance_se
    skew = np.maximum(skew_of_size(se * np.sqrt(trials), moments.variance), least_skew)
    return around(trials * moments.mean_se**2, se, trials, skew, sd).within(0, np.inf)


def of_square(mean: Estimate) -> Estimate:
    """The square of a mean. It is unbiased, and so is at times a little under 0."""
    value, se, low, high = mean
    nearest = np.maximum(np.maximum(low, -high), 0)
    # The SE is that of the square of a normal mean.
    square_se = se * np.hypot(2 * value, math.sqrt(2) * se)
    return Estimate(value**2 - se**2, square_se, nearest**2, np.maximum(low**2, high**2))


def of_share(share: np.ndarray, se: np.ndarray, trials: np.ndarray) -> Estimate:
    """Clopper and Pearson's exact interval, for a share of so many independent trials."""
    hits, misses = share * trials, (1 - share) * trials
    low = np.where(hits > _NO_HITS, betaincinv(hits, misses + 1, TAIL), 0)
    high = np.where(misses > _NO_HITS, betaincinv(hits + 1, misses, 1 - TAIL), 1)
    return Estimate(share, se, *(np.where(np.isnan(se), np.nan, end) for end in (low, high)))
