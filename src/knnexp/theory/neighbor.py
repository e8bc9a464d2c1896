"""The distance from the origin to its K-th neighbour among n uniform points of [-1, 1]^d.

The share of the cube within that distance is Beta(K, n - K + 1), whatever d and the metric.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import betainc, betaincc, betainccinv, betaincinv, expit, ndtr

from knnexp.theory.ball import Ball, ball
from knnexp.theory.law import Law

_NORMAL_NODES = np.linspace(-8, 8, 161)
WEIGHTS = np.exp(-(_NORMAL_NODES**2) / 2) / np.exp(-(_NORMAL_NODES**2) / 2).sum()
# Each half is taken from its own tail, where the probability has all its digits.
_TAILS, _IS_LOWER = ndtr(-abs(_NORMAL_NODES)), _NORMAL_NODES < 0
# From here on, n times the share has the same law at every n, to rounding.
_ENDLESS = 1e24


def _beta_quantiles(a: float, b: float) -> np.ndarray:
    """At the normal nodes. With a <= b they stay clear of 1, near which digits are lost."""

    def excess(share: np.ndarray) -> np.ndarray:
        below, above = betainc(a, b, share[_IS_LOWER]), betaincc(a, b, share[~_IS_LOWER])
        return np.where(_IS_LOWER, 1, -1) * (np.r_[below, above] / _TAILS - 1)

    found = np.r_[betaincinv(a, b, _TAILS[_IS_LOWER]), betainccinv(a, b, _TAILS[~_IS_LOWER])]
    if WEIGHTS @ abs(excess(found)) < 1e-6:
        return found
    # SciPy's inverse can be far off, as it is for a = 1000 and a large b. So bisect.
    log_share = np.full(len(found), -64.0)
    for step in 32 / 2.0 ** np.arange(56):
        log_share -= step * np.sign(excess(np.exp(log_share)))
    return np.exp(log_share)


@lru_cache(maxsize=4096)
def log_shares(n: float, k: int) -> np.ndarray:
    """Quadrature nodes, to go with WEIGHTS, for the logarithm of the K-th neighbour's share."""
    if n > _ENDLESS:
        return log_shares(_ENDLESS, k) - math.log(n / _ENDLESS)
    others = float(n - k + 1)
    if k <= others:
        return np.log(_beta_quantiles(k, others))
    return np.log1p(-_beta_quantiles(others, k)[::-1])


def ball_among(n: float, d: int, metric: str) -> Ball:
    """With many points the neighbour's radius varies so little that it needs the fine table."""
    return ball(d, metric, n > 1e9)


def neighbor_distance(d: int, n: float, k: int, metric: str = "euclidean") -> Law:
    radii = ball_among(n, d, metric).radius(log_shares(n, k))
    unit = min(1.0, float(radii.max()))
    return Law.of(radii / unit, WEIGHTS).times(unit)


def share_beyond(radius: float, d: int, n: float, k: int, metric: str = "euclidean") -> float:
    """P(the K-th neighbour is farther than `radius`)."""
    log_odds = ball_among(n, d, metric).log_odds(np.array(radius))
    if n > _ENDLESS:
        n, log_odds = _ENDLESS, log_odds + math.log(n / _ENDLESS)
    if log_odds < 0:
        return float(betaincc(k, float(n - k + 1), expit(log_odds)))
    return float(betainc(float(n - k + 1), k, expit(-log_odds)))


def cube_edge(d: int, n: float, k: int) -> Law:
    """The edge of a cube at a corner of [0, 1]^d is a Chebyshev distance from that corner."""
    return neighbor_distance(d, n, k, "chebyshev")


def edge_for_fraction(fraction: float, d: int) -> float:
    """The lectures' rule of thumb: the edge of a cube with this volume."""
    return fraction ** (1 / d)
