"""The K-NN prediction at the origin, from n uniform points of [-1, 1]^d (Euclidean distance).

Given the distance to neighbour K + 1, the K nearest points are independent and uniform on the part
of the cube within that distance. So the prediction is a mean of K independent values of the
target, and one more integral, over the distance, gives its moments.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_expit

from knnexp.targets import BUMP_DECAY, TARGETS, cubic, linear
from knnexp.theory.ball import ball
from knnexp.theory.law import Law
from knnexp.theory.neighbor import WEIGHTS, share_log_odds

# Values of the target and their weights: a row for each ball, a column for each node inside it.
Nodes = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Prediction:
    law: Law
    third: float
    fourth: float
    truth: float

    @property
    def bias(self) -> float:
        return self.law.mean - self.truth

    @property
    def squared_error(self) -> Law:
        return self.law.squared_about(self.truth, self.third, self.fourth)

    @property
    def squared_deviation(self) -> Law:
        return self.law.squared_about(self.law.mean, self.third, self.fourth)


def _bump_in_ball(d: int, log_odds: np.ndarray) -> Nodes:
    """A uniform point of a ball sits at exp(-depth) of its share, with depth exponential."""
    depth = np.exp(np.linspace(-18, 6.5, 120 + min(d, 400)))
    log_share = log_expit(log_odds)[:, None] - depth
    radius = ball(d, "euclidean").radius(log_share - np.log(-np.expm1(log_share)))
    return np.exp(-BUMP_DECAY * radius**2), np.broadcast_to(depth * np.exp(-depth), radius.shape)


def _first_coordinate_in_ball(target: Callable, d: int, log_odds: np.ndarray) -> Nodes:
    """The density of x₁ is the share of the other d - 1 coordinates that fits in what is left."""
    radius = ball(d, "euclidean").radius(log_odds)[:, None]
    # The sine crowds nodes where the ball ends.
    node, weight = np.polynomial.legendre.leggauss(64)
    x1 = np.minimum(radius, 1) * np.sin(node * np.pi / 2)
    density = np.broadcast_to(weight * np.cos(node * np.pi / 2), x1.shape)
    if d > 1:
        log_fit = log_expit(ball(d - 1, "euclidean").log_odds(np.sqrt(radius**2 - x1**2)))
        density = density * np.exp(log_fit - log_fit.max(axis=1, keepdims=True))
    return target(x1.reshape(-1, 1)).reshape(x1.shape), density


# The targets whose law in a ball is worked out. Any other has no exact values.
IN_BALL: dict[str, Callable[[int, np.ndarray], Nodes]] = {
    "bump": _bump_in_ball,
    "cubic": partial(_first_coordinate_in_ball, cubic),
    "linear": partial(_first_coordinate_in_ball, linear),
}


def knn_prediction(target: str, d: int, n: float, k: int) -> Prediction:
    """Without noise, which adds its variance over K to that of the prediction."""
    # With K = n there is no further neighbour, and the ball is the whole cube.
    log_odds = share_log_odds(n, k + 1) if k < n else np.full(len(WEIGHTS), np.inf)
    values, weights = IN_BALL[target](d, log_odds)
    weights = weights / weights.sum(axis=1, keepdims=True)

    # Moments of the mean of K values in each ball...
    ball_mean = (weights * values).sum(axis=1)
    centered = values - ball_mean[:, None]
    weighted_square = weights * centered * centered
    m2 = weighted_square.sum(axis=1)
    second = m2 / k
    third = (weighted_square * centered).sum(axis=1) / k**2
    fourth = ((weighted_square * centered * centered).sum(axis=1) - 3 * m2**2) / k**3
    fourth += 3 * second**2

    # ...and then over the balls.
    mean = 0.0 if target == "linear" else np.sum(WEIGHTS * ball_mean)  # Zero by symmetry.
    shift = ball_mean - mean
    return Prediction(
        law=Law(
            mean,
            np.sum(WEIGHTS * (second + shift**2)),
            values.min(),
            values.max(),
        ),
        third=np.sum(WEIGHTS * (third + 3 * shift * second + shift**3)),
        fourth=np.sum(WEIGHTS * (fourth + 4 * shift * third + 6 * shift**2 * second + shift**4)),
        truth=float(TARGETS[target](np.zeros((1, d)))[0]),
    )


def samples_needed(threshold: float, d: int) -> float:
    """The n, as a real number, from which the EPE of 1-NN on `bump` stays under `threshold`."""

    def excess(log_n: float) -> float:
        distance = ball(d, "euclidean").radius(share_log_odds(np.exp(log_n), 1))
        return np.sum(WEIGHTS * np.expm1(-BUMP_DECAY * distance**2) ** 2) - threshold

    return 1.0 if excess(0) <= 0 else float(np.exp(brentq(excess, 0, 690, xtol=1e-11)))
