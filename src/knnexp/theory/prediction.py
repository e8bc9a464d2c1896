"""The K-NN prediction at the origin, from n uniform points of [-1, 1]^d (Euclidean distance).

Given the distance to neighbour K + 1, the K nearest points are independent and uniform on the part
of the cube within that distance. So the prediction is a mean of K independent values of the
target, and one more integral, over the distance, gives its moments.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit
lazy from scipy.optimize import brentq

from knnexp.targets import BUMP_DECAY
from knnexp.theory.ball import Ball, ball
from knnexp.theory.law import Law
from knnexp.theory.neighbor import WEIGHTS, ball_among, log_shares

_legendre = cache(np.polynomial.legendre.leggauss)


@dataclass(frozen=True)
class Prediction:
    # Of the prediction less the truth.
    law: Law
    squared_error: Law
    squared_deviation: Law

    @property
    def bias(self) -> float:
        return self.law.mean


class Nodes(NamedTuple):
    """Values of the target: a row for each ball, a column for each node inside it."""

    values: np.ndarray
    # Each row sums to 1.
    weights: np.ndarray
    means: np.ndarray
    # The values are measured from whichever level keeps their digits, and so is this.
    truth: float = 0.0


def _bump_in_ball(within: Ball, log_share: np.ndarray) -> Nodes:
    """A uniform point of a ball sits at exp(-depth) of its share, with depth exponential."""
    depth = np.exp(np.linspace(-18, 6.5, 120 + min(within.d, 400)))
    weights = depth * np.exp(-depth)
    weights /= weights.sum()
    decay = BUMP_DECAY * within.radius(log_share[:, None] - depth) ** 2
    is_near_the_top = decay.max() < 1
    values = np.expm1(-decay) if is_near_the_top else np.exp(-decay)
    return Nodes(values, weights, (weights * values).sum(axis=1), 0.0 if is_near_the_top else 1.0)


def _cubic_in_ball(
    factors: tuple[float, float, float], within: Ball, log_share: np.ndarray
) -> Nodes:
    """For these factors of x₁, x₁² and x₁³.

    The density of x₁ is the share of the other d - 1 coordinates that fits in what is left.
    """
    radius = within.radius(log_share)[:, None]
    node, weight = (part[len(part) // 2 :] for part in _legendre(128 if within.is_fine else 64))
    # The sine crowds nodes where the ball ends.
    x1 = np.minimum(radius, 1) * np.sin(node * np.pi / 2)
    density = weight * np.cos(node * np.pi / 2)
    if within.d > 1:
        others = ball(within.d - 1, within.metric, within.is_fine)
        log_fit = log_expit(others.log_odds(radius * np.sqrt(1 - (x1 / radius) ** 2)))
        density = density * np.exp(log_fit - log_fit.max(axis=1, keepdims=True))
    density = density / density.sum(axis=-1, keepdims=True)
    # The odd part cancels between x₁ and -x₁. Its rounding would swamp the mean of the rest.
    odd, even = x1 * (factors[0] + factors[2] * x1**2), factors[1] * x1**2
    values, weights = np.hstack([even - odd, even + odd]), np.hstack([density, density]) / 2
    return Nodes(values, weights, (density * even).sum(axis=1))


# The targets whose law in a ball is worked out. Any other has no exact values.
IN_BALL: dict[str, Callable[[Ball, np.ndarray], Nodes]] = {
    "bump": _bump_in_ball,
    "cubic": partial(_cubic_in_ball, (1.5, 1.5, 0.5)),
    "linear": partial(_cubic_in_ball, (1, 0, 0)),
}


def knn_prediction(target: str, d: int, n: float, k: int, metric: str = "euclidean") -> Prediction:
    """Without noise, which adds its variance over K to that of the prediction.

    `metric` sets only the share of the points within a radius. `chebyshev` gives the unit ball's.
    """
    # With K = n there is no further neighbour, and the ball is the whole cube.
    log_share = log_shares(n, k + 1) if k < n else np.zeros(len(WEIGHTS))
    values, weights, means, truth = IN_BALL[target](ball_among(n, d, metric), log_share)
    low, high = float(values.min()) - truth, float(values.max()) - truth
    unit = min(1.0, max(-low, high)) or sys.float_info.min

    # Moments of the mean of K values in each ball...
    centered = (values - means[:, None]) / unit
    weighted_square = weights * centered * centered
    m2 = weighted_square.sum(axis=1)
    second = m2 / k
    third = (weighted_square * centered).sum(axis=1) / k**2
    fourth = ((weighted_square * centered * centered).sum(axis=1) - 3 * m2**2) / k**3
    fourth += 3 * second**2

    # ...and then over the balls.
    mean = float(np.sum(WEIGHTS * means))
    shift = (means - mean) / unit
    sd = math.sqrt(np.sum(WEIGHTS * (second + shift**2)))
    higher = (
        float(np.sum(WEIGHTS * (third + 3 * shift * second + shift**3))),
        float(np.sum(WEIGHTS * (fourth + 4 * shift * third + 6 * shift**2 * second + shift**4))),
    )
    law = Law((mean - truth) / unit, sd, low / unit, high / unit)
    squares = (law.squared_about(center, *higher).times(unit**2) for center in (0, law.mean))
    return Prediction(law.times(unit), *squares)


def samples_needed(threshold: float, d: int) -> float:
    """The n, as a real number, from which the EPE of 1-NN on `bump` stays under `threshold`."""

    def excess(log_n: float) -> float:
        distance = ball(d, "euclidean").radius(log_shares(np.exp(log_n), 1))
        return np.sum(WEIGHTS * np.expm1(-BUMP_DECAY * distance**2) ** 2) - threshold

    return 1.0 if excess(0) <= 0 else float(np.exp(brentq(excess, 0, 690, xtol=1e-11)))
