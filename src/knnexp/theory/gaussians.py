"""The excess error of Euclidean K-NN on two Gaussians, at every d, n and K.

Let r be the distance from a query to its neighbour K + 1. The share of all points within r is
Beta(K + 1, n - K), and each class's share is a noncentral chi-square probability. Given r, the K
nearest labels are independent coins, so the vote is binomial. What is left is an integral over r,
the query's first coordinate, and the squared length of its other coordinates.
"""

import math
from functools import cache

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import expit, gammaincinv, logit, ndtr
from scipy.stats import ncx2, norm

from knnexp.theory.law import Law
from knnexp.theory.limits import majority_chance
from knnexp.theory.neighbor import log_shares

# The least nodes for r, those for the query's length, and the longest step of r and of x₁.
_RADII, _LENGTHS, _STEP = 40, 8, 0.3
# Of the nodes of `log_shares`, those that lie 6 SDs out.
_ENDS = [20, -21]
# SciPy's chi-square probability is slow past this mean, and loses its digits under this value.
_LARGE, _FAR_TAIL = 200, 1e-50
_TINY = np.finfo(float).tiny


def _graded(t: np.ndarray) -> np.ndarray:
    """Even steps of t give lengths that crowd geometrically towards 0, and are even far from it."""
    return np.logaddexp(0, t)


def _share_within(squares: np.ndarray, d: int, centre: np.ndarray, is_far: bool) -> np.ndarray:
    """Of a normal cloud, within these squared distances of a point at the squared one `centre`."""
    squares, centre = np.broadcast_arrays(squares, centre)
    shares, is_large = np.empty(squares.shape), is_far | (d + centre > _LARGE)
    shares[~is_large] = ncx2.cdf(squares[~is_large], d, centre[~is_large])
    # Barndorff-Nielsen's saddle point formula. It is 0/0 at the mean, where `tilt` is 1.
    x, centre = squares[is_large], centre[is_large]
    tilt = 2 * x / (d + np.sqrt(d * d + 4 * centre * x))
    tilt[abs(tilt - 1) < 1e-6] = 1 + 1e-6
    w = np.sign(tilt - 1) * np.sqrt(centre * (tilt - 1) ** 2 + d * (tilt - 1 - np.log(tilt)))
    shares[is_large] = ndtr(w + np.log((tilt - 1) * np.sqrt(d / 2 + centre * tilt) / w) / w)
    return shares


def _other_squares(d: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for a chi-square variable with d - 1 degrees of freedom."""
    if d == 1:
        return np.zeros(1), np.ones(1)
    z, weights = np.polynomial.hermite_e.hermegauss(_LENGTHS)
    return 2 * gammaincinv((d - 1) / 2, ndtr(z)), weights / weights.sum()


def _wrong_vote(d: int, n: float, k: int, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Its chance, for queries at these squared distances from the nearer and the farther mean."""
    if k == n:
        return np.full(own.shape, 0.5)

    def share_at(t: np.ndarray, *centres: np.ndarray) -> np.ndarray:
        shares = (
            _share_within(_graded(t) ** 2, d, centre, k / n < _FAR_TAIL) for centre in centres
        )
        return np.clip(sum(shares) / 2, _TINY, 1 - 1e-16)

    ends = logit(np.exp(log_shares(n, k + 1)[_ENDS]).clip(max=1 - 1e-12))[:, None, None]
    low, high = find_root(
        lambda t, wanted, *centres: logit(share_at(t, *centres)) - wanted,
        (ends.clip(max=0) / d - 20, np.sqrt(other) + math.sqrt(d) + 10),
        args=(ends, own, other),
        tolerances={"fatol": 0.02 / math.sqrt(k)},
    ).x
    t = np.linspace(low, high, _RADII + int(2 * np.max(_graded(high) - _graded(low)) / _STEP))
    nudge = (t[1] - t[0]) / 1000
    share, nudged = (share_at(t + shift, own, other) for shift in (-nudge, nudge))
    share, slope = (share + nudged) / 2, (nudged - share).clip(_TINY / 1e10)
    log_density = k * np.log(share) + (n - k - 1) * np.log1p(-share) + np.log(slope)
    density = np.exp(log_density - log_density.max(axis=0))
    wrong = majority_chance((share_at(t, other) / share).clip(max=1), k)
    return (density * wrong).sum(axis=0) / density.sum(axis=0)


@cache
def excess(d: int, n: float, k: int, separation: float) -> Law:
    """The excess at a random test point. Its SD is an upper bound."""
    if not separation:
        return Law.share(0.0)
    # With more points the neighbours all have the query's own odds, and the radii would underflow.
    n = float(min(n, 10 ** min(10 * d + 10, 301)))
    nearest = 1e-3 / max(1, separation * math.sqrt(k))
    t = np.arange(math.log(nearest), separation / 2 + 6.5, _STEP)
    x1, widths, (others, weights) = _graded(t), _STEP * expit(t), _other_squares(d)
    own, other = (np.add.outer((x1 - side * separation / 2) ** 2, others) for side in (1, -1))
    wrong = (_wrong_vote(d, n, k, own, other) * weights).sum(axis=1)
    # A wrong vote costs |2η - 1|. The two sides of the boundary are alike.
    cost = np.tanh(separation * x1 / 2)
    density = widths * (norm.pdf(x1 - separation / 2) + norm.pdf(x1 + separation / 2))
    mean, square = (float(np.sum(density * wrong * cost**power)) for power in (1, 2))
    return Law(mean, math.sqrt(square), 0.0, 1.0)
