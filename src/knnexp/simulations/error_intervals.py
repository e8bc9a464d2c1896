"""The intervals of a classifier's error, whose trials are few and have a long upper tail."""

import numpy as np

from knnexp.simulations.intervals import NORMAL_REACH, UNSEEN, Estimate, of_mean, ratio
from knnexp.simulations.moments import Moments


def least_skew(d: np.ndarray, n: np.ndarray, k: np.ndarray) -> np.ndarray:
    """A trial is a sum over about n / K regions, and skewed if those are few.

    On a line the regions' luck cancels but for the two ends, unless there are hundreds.
    """
    return np.select([(d == 1) & (k < 10) & (n < 500), n < 8 * k], [2.4, 1.5])


def skew_by_excess(error: Moments, excess: Moments) -> np.ndarray:
    """A training set's `excess` over the Bayes error is positive, and about lognormal."""
    spread = ratio(np.sqrt(excess.variance), excess.mean)
    part = np.minimum(ratio(excess.variance, error.variance), 1)
    return (3 * spread + spread**3) * part**1.5


def with_starved_classes(
    estimate: Estimate,
    trials: np.ndarray,
    n: np.ndarray,
    fewest: np.ndarray,
    steps: list[tuple[np.ndarray, np.ndarray]],
) -> Estimate:
    """Allow for training sets in which a class has fewer than `fewest` points.

    They may be too rare to be among the trials, and yet make up most of the true mean. `steps` has
    for each class its share of the points, and how much its lack would add to a trial.
    """
    from scipy.special import bdtr

    chances = [bdtr(fewest - 1, n, share.clip(0, 1)) for share, _ in steps]
    either = np.minimum(sum(chances), 1)
    squares = sum(chance * step**2 for chance, (_, step) in zip(chances, steps, strict=True))
    reach = NORMAL_REACH * np.sqrt(squares * (1 - either) / trials)
    # Where they are the rule, it is the others that the trials may miss.
    return estimate.holding(estimate.value - reach * (either > 0.5), estimate.value + reach)


def of_mistakes(
    share: Moments, points: np.ndarray | float, skew: np.ndarray | float = 0
) -> Estimate:
    """For a mean over so many plain points of each trial. All may have missed a rare mistake."""
    return of_mean(share, least_skew=skew).allowing(0, UNSEEN / (share.trials * points))
