"""A classifier's error: its control variate, and intervals for few trials with a long tail."""

import numpy as np
from numpy.typing import ArrayLike

from knnexp.uncertainty.intervals import NORMAL_REACH, UNSEEN, Estimate, of_mean, ratio
from knnexp.uncertainty.moments import Moments

# The least skewness that is assumed of a trial. These are calibrated with benchmarks/intervals.py.
# Where mistakes are rare, the error grows exponentially with a shift of the boundary.
_SKEW_OF_RARE = 4
# A few far test points weigh heavily on a mean distance.
_SKEW_OF_DISTANCE = 0.7
# A trial is a sum over about n / K regions, and is skewed if there are fewer than so many.
_FEW_REGIONS, _SKEW_OF_FEW_REGIONS = 8, 1.5
# On a line the errors of adjacent regions cancel, which leaves those of the two ends. That holds
# while K and n are under these limits.
_LINE_K, _LINE_N, _SKEW_ON_A_LINE = 10, 500, 2.4
# A fit's excess error is about gamma distributed. Its skewness is this many times its SD over its
# mean, which is a little more than a gamma's 2.
_SKEW_OF_A_FIT = 2.5
# With fewer test points than this many times √K, all may have missed the close votes.
_POINTS_FOR_CLOSE_VOTES = 10
# With fewer test points, the fitted slope of the control variate is too noisy to help.
POINTS_FOR_A_SLOPE = 100
# Neighbours within a cube of this edge have nearly the test point's odds.
_CLOSE = 0.05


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
    from scipy.special import betaincc

    # SciPy's binomial takes no n past 2³¹. Past 10³⁰ points, these chances no longer change.
    others = np.minimum(n, 1e30) - fewest + 1
    chances = [betaincc(fewest, others, share.clip(0, 1)) for share, _ in steps]
    either = np.minimum(sum(chances), 1)
    squares = sum(chance * step**2 for chance, (_, step) in zip(chances, steps, strict=True))
    reach = NORMAL_REACH * np.sqrt(squares * (1 - either) / sets)
    # If most training sets lack a class, the trials may instead have missed the better ones.
    return estimate.holding(estimate.value - reach * (either > 0.5), estimate.value + reach)


def of_mistakes(
    share: Moments, points: np.ndarray | float, skew: np.ndarray | float = 0
) -> Estimate:
    """For a mean over so many plain points of each trial. All may have missed a rare mistake."""
    return of_mean(share, least_skew=skew).allowing(0, UNSEEN / (share.trials * points))


def of_error(
    measured: dict[str, Moments],
    d: np.ndarray,
    n: np.ndarray,
    k: np.ndarray,
    plain_points: float,
    are_rare: bool,
    is_knn: bool,
    sets_per_trial: np.ndarray,
) -> Estimate:
    """With integrated labels. `plain_points` is infinite where no mistake can hide from them."""
    error, rarest, bayes = (measured[name] for name in ("integrated", "rarest", "bayes_error"))
    least = _SKEW_OF_RARE if are_rare else _least_skew(d, n, k)
    skew = np.maximum(_skew_by_excess(error, measured["excess"], is_knn), least)
    # If a class has too few points to win any vote, all its test points are misclassified. That
    # adds less to the error where the labels are noisy.
    shares = rarest.mean, 1 - rarest.mean
    steps = [(share, (share - bayes.mean) * (1 - 2 * bayes.mean)) for share in shares]
    estimate = of_mistakes(error, plain_points, skew)
    return _with_starved_classes(estimate, error.trials * sets_per_trial, n, (k + 1) // 2, steps)


def with_close_votes(
    error: Estimate, distance: Moments, k: np.ndarray, test_points: int
) -> Estimate:
    """A large K errs otherwise than its limit only where the vote is close.

    That is at about one test point in √K, so all may have missed it. There, η is within about the
    neighbours' distance of 1/2.
    """
    points = distance.trials * test_points
    hidden = (
        UNSEEN
        / points
        * np.minimum(distance.mean, 1)
        * (points < _POINTS_FOR_CLOSE_VOTES * np.sqrt(k))
    )
    return error.holding(error.low, error.high + hidden)


def of_distance(
    distance: Moments,
    d: np.ndarray,
    n: np.ndarray,
    k: np.ndarray,
    gap: float,
    sets_per_trial: np.ndarray | int = 1,
) -> Estimate:
    """If two classes lie a `gap` apart and one has under K points, its neighbours lie across it."""
    estimate = of_mean(distance, least_skew=np.maximum(_least_skew(d, n, k), _SKEW_OF_DISTANCE))
    steps = [(np.array(0.5), np.array(gap / 4))] * 2
    return _with_starved_classes(estimate, distance.trials * sets_per_trial, n, k, steps)


def _slope(values: np.ndarray, control: np.ndarray) -> np.ndarray:
    centered = control - control.mean(axis=1, keepdims=True)
    spread = (centered * centered).sum(axis=1)
    return np.clip((centered * values).sum(axis=1) / np.maximum(spread, 1e-20), 0, 1)


def are_close(d: ArrayLike, n: ArrayLike, k: ArrayLike) -> np.ndarray:
    return np.divide(k, n) < np.power(_CLOSE, d)


def controlled_mean(
    values: np.ndarray, control: np.ndarray, known: np.ndarray, is_close: np.ndarray | bool = False
) -> np.ndarray:
    """The mean of each row of `values`, corrected by a `control` variate of `known` mean.

    Each half of the points is corrected with the slope that was fitted on the other half. The slope
    is then independent of what it multiplies, so the result stays exactly unbiased. Too few points
    get the slope 1 where the control `is_close` to the values, and else no correction.
    """
    points = values.shape[1]
    mean = values.mean(axis=1)
    if points < POINTS_FOR_A_SLOPE:
        return mean - is_close * (control.mean(axis=1) - known)
    first, second = np.s_[:, : points // 2], np.s_[:, points // 2 :]
    for fit, use in ((first, second), (second, first)):
        surplus = (control[use] - known[:, None]).sum(axis=1) / points
        mean -= _slope(values[fit], control[fit]) * surplus
    return mean
