"""95% intervals that also cover with few trials, a skewed law or rare events.

docs/methods.md has the reasoning and the measured coverage. Arrays have an entry for each cell.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knnexp.uncertainty.moments import Moments

# Of the names of an estimate's columns.
ENDS = ("", "_se", "_low", "_high")
TAIL = 0.025
# No law here is quite normal, and a few trials cannot tell. So every reach gets this much more.
MARGIN = 1.07
# Of t: where the skew is not there after all, the short side alone then misses 1 time in 20.
_SHORTEST = 0.84
NORMAL_REACH = MARGIN * 1.959963984540054
# A thing that none of N trials has shown may still happen in this many of N.
UNSEEN = -math.log(TAIL)


class Estimate(NamedTuple):
    """With one trial, all but the value are NaN."""

    value: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def within(self, least: ArrayLike, most: ArrayLike) -> "Estimate":
        value, low, high = (np.clip(x, least, most) for x in (self.value, self.low, self.high))
        return Estimate(value, self.se, low, high)

    def holding(self, low: ArrayLike, high: ArrayLike) -> "Estimate":
        return self._replace(low=np.minimum(self.low, low), high=np.maximum(self.high, high))

    def allowing(self, below: ArrayLike, above: ArrayLike) -> "Estimate":
        """Add the reach of an error that is independent of the one in hand."""
        value = self.value
        low, high = np.hypot(value - self.low, below), np.hypot(self.high - value, above)
        return self._replace(low=value - low, high=value + high)

    def plus(self, other: "Estimate") -> "Estimate":
        """The sum. The two may come from the same trials, so their errors are taken to add up."""
        return Estimate(*(a + b for a, b in zip(self, other, strict=True)))


def columns_of(name: str, estimate: Estimate) -> dict[str, np.ndarray]:
    return {name + end: part for end, part in zip(ENDS, estimate, strict=True)}


def ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a / b, and 0 where b is not positive."""
    return np.divide(a, b, out=np.zeros(np.shape(a)), where=b > 0)


def skew_of_size(sd: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """What to expect of a positive number: a gamma law's skew, and more if it is mostly near 0."""
    spread = ratio(sd, mean)
    return spread * np.maximum(2, 1.4 * spread)


def around(
    value: np.ndarray,
    se: np.ndarray,
    trials: np.ndarray,
    skew: ArrayLike = 0,
    sd: ArrayLike = np.nan,
) -> Estimate:
    """For a mean of trials with this `skew`. `sd` is that of one, where theory knows it."""
    from scipy.special import stdtrit  # A simulating job does without SciPy.

    t = stdtrit(np.maximum(trials - 1, 1), 1 - TAIL)
    # Trials that miss a long tail have too small a mean and too small an SE at once. To first
    # order this is Edgeworth's correction of t.
    stretch = np.clip(skew * (2 * t**2 + 1) / (6 * t * np.sqrt(trials)), -4, 4)
    long = np.maximum(np.exp(abs(stretch)), MARGIN)
    short = np.maximum(MARGIN - abs(stretch) / 3, _SHORTEST)
    below, above = (t * se * np.where(side * stretch > 0, long, short) for side in (-1, 1))
    known = NORMAL_REACH * np.maximum(se, sd / np.sqrt(trials))
    below, above = (np.where(np.isnan(known), reach, known) for reach in (below, above))
    return Estimate(value, se, value - below, value + above)


def of_mean(moments: Moments, sd: ArrayLike = np.nan, least_skew: ArrayLike = 0) -> Estimate:
    trials = moments.trials
    # A few trials say little of the skew, so theirs is shrunk.
    seen = moments.skewness * trials / (trials + 20)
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
    """Unbiased too, at the price of being a little under 0 at times."""
    value, se, low, high = mean
    nearest = np.maximum(np.maximum(low, -high), 0)
    # The SE is that of the square of a normal mean.
    square_se = se * np.hypot(2 * value, math.sqrt(2) * se)
    return Estimate(value**2 - se**2, square_se, nearest**2, np.maximum(low**2, high**2))


def of_share(share: np.ndarray, se: np.ndarray, trials: np.ndarray) -> Estimate:
    """Clopper and Pearson's exact interval, for a share of so many independent trials."""
    from scipy.special import betaincinv

    hits, misses = share * trials, (1 - share) * trials
    low = np.where(hits > 1e-6, betaincinv(hits, misses + 1, TAIL), 0)
    high = np.where(misses > 1e-6, betaincinv(hits + 1, misses, 1 - TAIL), 1)
    return Estimate(share, se, *(np.where(np.isnan(se), np.nan, end) for end in (low, high)))
