"""The distance from the origin to its K-th neighbour among n uniform points of [-1, 1]^d.

The share of the cube within that distance is Beta(K, n - K + 1), whatever d and the metric.
"""

from functools import lru_cache

import numpy as np
from scipy.special import betainc, betaincinv, expit, gammainccinv, gammaincinv, ndtr

from knnexp.theory.ball import ball
from knnexp.theory.law import Law

_NORMAL_NODES = np.linspace(-8, 8, 161)
WEIGHTS = np.exp(-(_NORMAL_NODES**2) / 2) / np.exp(-(_NORMAL_NODES**2) / 2).sum()


@lru_cache(maxsize=4096)
def share_log_odds(n: float, k: int) -> np.ndarray:
    """Quadrature nodes, to go with WEIGHTS, for the log odds of the K-th neighbour's share."""
    below, above = ndtr(_NORMAL_NODES), ndtr(-_NORMAL_NODES)
    lower_half = _NORMAL_NODES < 0
    if n > 1e12 * k:  # The Beta has become a Gamma.
        return np.log(np.where(lower_half, gammaincinv(k, below), gammainccinv(k, above)) / n)
    # Each half is taken from its own tail, where the probability has all its digits.
    share, rest = betaincinv(k, n - k + 1, below), betaincinv(n - k + 1, k, above)
    share, rest = np.where(lower_half, share, 1 - rest), np.where(lower_half, 1 - share, rest)
    return np.log(share) - np.log(np.maximum(rest, 1e-300))


def neighbor_distance(d: int, n: float, k: int, metric: str = "euclidean") -> Law:
    return Law.of(ball(d, metric).radius(share_log_odds(n, k)), WEIGHTS)


def share_beyond(radius: float, d: int, n: float, k: int, metric: str = "euclidean") -> float:
    """P(the K-th neighbour is farther than `radius`)."""
    outside = expit(-ball(d, metric).log_odds(np.array(radius)))
    return float(betainc(n - k + 1, k, outside))


def cube_edge(d: int, n: float, k: int) -> Law:
    """The edge of a cube at a corner of [0, 1]^d is a Chebyshev distance from that corner."""
    return neighbor_distance(d, n, k, "chebyshev")


def edge_for_fraction(fraction: float, d: int) -> float:
    """The lectures' rule of thumb: the edge of a cube with this volume."""
    return fraction ** (1 / d)
