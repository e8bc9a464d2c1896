"""Choose and weight the test points, from a large pool of points whose odds are known.

Drawing a point with its η is cheap, and finding its neighbours is not. So the Bayes error comes
from the whole pool. The test points measure only the excess over it, and many of them lie where
the two likeliest classes are close, since a large K errs only there.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
lazy from scipy.stats.qmc import Sobol

from knnexp.distributions import Distribution, Weighted
from knnexp.prediction.classes import classes_of

# The least share of a pool that test points crowd into. In it, a vote of 10⁶ is still uncertain.
_CLOSEST = 1e-3
# A cell whose mistakes fill more of the pool than this gains little from test points of its own.
_WIDEST_FOCUS = 1 / 8

# Points in a pool for each test point. Sobol's points need fewer than independent ones.
SOBOL_POINTS, INDEPENDENT_POINTS = 16, 128
# A pool has at least enough points to resolve `_CLOSEST`, and if it can, at most so many values.
_FEWEST_POINTS, _MOST_VALUES = 2**12, 2**20
# Further coordinates are independent: Sobol's points gain little there, and take long to scramble.
_SOBOL_DIMENSIONS = 32


def pool_size(test_points: int, d: int, factor: float) -> int:
    """A power of two, at which Sobol's points are balanced."""
    most = _MOST_VALUES * factor / (SOBOL_POINTS * d)
    wanted = min(max(factor * test_points, _FEWEST_POINTS), most)
    return 2 ** math.ceil(math.log2(max(wanted, test_points)))


def pool_points(distribution: Distribution, rng: Generator, test_points: int, d: int) -> Weighted:
    """Scrambled Sobol points if the distribution can spread them, and else independent ones."""
    if not distribution.spread:
        return distribution.draw(rng, pool_size(test_points, d, INDEPENDENT_POINTS), d), 1.0
    d = distribution.own_dimension or d
    sobol = Sobol(min(d, _SOBOL_DIMENSIONS), rng=rng)
    u = sobol.random(pool_size(test_points, d, SOBOL_POINTS))
    u += rng.random(sobol.d) / sobol.maxn  # They lie on a grid. This makes each exactly uniform.
    if d > sobol.d:
        u = np.hstack([u, rng.random((len(u), d - sobol.d))])
    return distribution.spread(u)


class Focus(NamedTuple):
    """Local cells with the same n and focus share test points that suit them."""

    # Their K rounded up, and about the share of the pool in which such a vote may fail.
    k: int
    share: float


def focus_of(d: int, n: int, k: int) -> Focus | None:
    """A vote fails by its noise or its bias. A poor guess of their size costs only precision."""
    k = max(k, math.ceil(10 ** (math.ceil(10 * math.log10(k)) / 10)))
    share = k**-0.5 + (k / n) ** (2 / d)
    return Focus(k, share) if share <= _WIDEST_FOCUS else None


def even_share(focus: Focus | None) -> float:
    """Of the test points. They are spread over the whole pool, and find the mistakes at a jump."""
    return 1 / 5 if focus else 2 / 3


@lru_cache(maxsize=64)
def _strata(count: int, focus: Focus | None) -> np.ndarray:
    """The edges of so many parts of [0, 1]. With no focus they suit every n and K."""
    u, even = np.linspace(0, 1, 2001) ** 3, even_share(focus)
    crowded = u / (u + focus.share) if focus else np.log1p(u / _CLOSEST)
    return np.interp(np.linspace(0, 1, count + 1), even * u + (1 - even) * crowded / crowded[-1], u)


def _closest_first(closeness: np.ndarray) -> np.ndarray:
    """A stable order. With its row packed into each key, NumPy's fastest sort gives that."""
    keys = (~closeness.astype(np.float32).view(np.uint32)).astype(np.uint64) << 32
    keys |= np.arange(len(keys), dtype=np.uint64)
    return np.sort(keys).astype(np.uint32)


class Pool(NamedTuple):
    # Its rows with the closest odds first, and the weight of each row.
    order: np.ndarray
    weights: np.ndarray
    # Its means: the Bayes error, and the share of the rarest class.
    bayes_error: float
    rarest: float
    # The variance that the Bayes error would have from independent points.
    pool_variance: float

    @classmethod
    def of(cls, eta: np.ndarray, weights: np.ndarray | float = 1.0) -> Pool:
        classes, weights = classes_of(eta), np.broadcast_to(weights, len(eta))
        bayes, shares = weights * classes.bayes_error(eta), weights * classes.of_each(eta)
        means = bayes.mean(), shares.mean(axis=1).min(), bayes.var() / len(eta)
        return cls(_closest_first(classes.closeness(eta)), weights, *means)

    def choose(self, rng: Generator, count: int, focus: Focus | None = None) -> Weighted:
        """The rows of the test points, one at random from each stratum, and their weights.

        A weight is the size of its stratum, so a weighted sum estimates a mean without bias.
        """
        edges, size = _strata(count, focus), len(self.order)
        ranks = (edges[:-1] + np.diff(edges) * rng.random(count)) * size
        rows = self.order[ranks.astype(int).clip(max=size - 1)]
        return rows, np.diff(edges) * self.weights[rows]
