"""Intervals for a classifier's error, which often has few trials and a long tail."""

import numpy as np
lazy from scipy.special import betaincc

from knnexp.uncertainty.intervals import NORMAL_REACH, UNSEEN, Estimate, around, of_mean, ratio
from knnexp.uncertainty.moments import Moments

# The least skewness that is assumed of a trial. These are calibrated with benchmarks/intervals.py.
# Under this Bayes error, the error grows exponentially with a shift of the boundary.
_RARE, _SKEW_OF_RARE = 0.01, 4
# A few far test points weigh heavily on a mean distance: in any trial, and at one test point.
_SKEW_OF_DISTANCE, _SKEW_OF_ONE_DISTANCE = 0.7, 6
# A trial is a sum over about n / K regions, and is skewed if there are fewer than so many.
_FEW_REGIONS, _SKEW_OF_FEW_REGIONS = 8, 1.5
# On a line the errors of adjacent regions cancel, which leaves those of the two ends. That holds
# while K and n are under these limits.
_LINE_K, _LINE_N, _SKEW_ON_A_LINE = 10, 500, 2.4
# A fit's excess error is about gamma distributed. Its skewness is this many times its SD over its
# mean, which is a little more than a gamma's 2.
_SKEW_OF_A_FIT = 2.5
# That of an error whose problem draws its own parameters. It may go either way.
_SKEW_OF_PROBLEMS = 2
# By chance alone, a few trials seldom show more than this many times their true variance.
_POOL_MARGIN = 2


def _least_skew(d: np.ndarray, n: np.ndarray, k: np.ndarray) -> np.ndarray:
    on_a_line = (d == 1) & (k < _LINE_K) & (n < _LINE_N)
    return np.select([on_a_line, n < _FEW_REGIONS * k], [_SKEW_ON_A_LINE, _SKEW_OF_FEW_REGIONS])


def _skew_by_excess(error: Moments, excess: Moments, is_knn: bool) -> np.ndarray:
    """A training set's `excess` over the Bayes error is positive, and for K-NN about lognormal.

    Only the part of the error's SD that comes from the excess is skewed.
    """
    spread = ratio(excess.sd, excess.mean)
    part = ratio(np.minimum(excess.sd, error.sd), error.sd)
    return (3 * spread + spread**3 if is_knn else _SKEW_OF_A_FIT * spread) * part**3


def _with_starved_classes(
    estimate: Estimate,
    sets: np.ndarray,
    n: np.ndarray,
    fewest: np.ndarray,
    steps: list[tuple[np.ndarray, np.ndarray]],
) -> Estimate:
    """Allow for training sets in which a class has fewer than `fewest` points.

    They may be too rare to be among so many `sets`, and yet make up most of the true mean. `steps`
    has for each class its share of the points, and how much its lack would add to a trial.
    """
    # SciPy's binomial takes no n past 2³¹. Past 10³⁰ points, these chances no longer change.
    others = np.minimum(n, 1e30) - fewest + 1
    chances = [betaincc(fewest, others, share.clip(0, 1)) for share, _ in steps]
    either = np.minimum(sum(chances), 1)
    squares = sum(chance * step**2 for chance, (_, step) in zip(chances, steps, strict=True))
    reach = NORMAL_REACH * np.sqrt(squares * (1 - either) / sets)
    # If most training sets lack a class, the trials may instead have missed the better ones.
    return estimate.holding(estimate.value - reach * (either > 0.5), estimate.value + reach)


def of_mistakes(share: Moments, points: np.ndarray | float) -> Estimate:
    """For a mean over so many plain points of each trial. All may have missed a rare mistake."""
    return of_mean(share).allowing(0, UNSEEN / (share.trials * points))


def of_pool(error: Moments, measured: dict[str, Moments], skew: np.ndarray | float = 0) -> Estimate:
    """If the Bayes error varies by more than its pool explains, each trial has another problem."""
    explained = ratio(
        _POOL_MARGIN * measured["pool_variance"].mean, measured["bayes_error"].variance
    )
    doubt = _SKEW_OF_PROBLEMS * (1 - explained).clip(0) * (explained > 0)
    low = around(error.mean, error.mean_se, error.trials, -doubt).low
    estimate = of_mean(error, least_skew=np.maximum(skew, doubt))
    return estimate._replace(low=np.where(doubt > 0, np.minimum(low, estimate.low), estimate.low))


def of_error(
    error: Moments,
    measured: dict[str, Moments],
    d: np.ndarray,
    n: np.ndarray,
    k: np.ndarray,
    is_knn: bool,
    sets_per_trial: np.ndarray,
) -> Estimate:
    """For the error with integrated labels, or for its excess."""
    rarest, bayes = measured["rarest"].mean, measured["bayes_error"].mean
    least = np.where((bayes > 0) & (bayes < _RARE), _SKEW_OF_RARE, _least_skew(d, n, k))
    skew = np.maximum(_skew_by_excess(error, measured["excess"], is_knn), least)
    # If a class has too few points to win any vote, all its test points are misclassified. That
    # adds less to the error where the labels are noisy.
    steps = [(share, (share - bayes) * (1 - 2 * bayes)) for share in (rarest, 1 - rarest)]
    estimate = of_pool(error, measured, skew)
    return _with_starved_classes(estimate, error.trials * sets_per_trial, n, (k + 1) // 2, steps)


def of_distance(
    distance: Moments,
    d: np.ndarray,
    n: np.ndarray,
    k: np.ndarray,
    gap: float,
    sets_per_trial: np.ndarray,
    even_points: np.ndarray,
) -> Estimate:
    """If two classes lie a `gap` apart and one has under K points, its neighbours lie across it."""
    skew = np.maximum(_SKEW_OF_DISTANCE, _SKEW_OF_ONE_DISTANCE / np.sqrt(even_points))
    estimate = of_mean(distance, least_skew=np.maximum(_least_skew(d, n, k), skew))
    steps = [(np.array(0.5), np.array(gap / 4))] * 2
    return _with_starved_classes(estimate, distance.trials * sets_per_trial, n, k, steps)
