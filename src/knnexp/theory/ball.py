"""The share of the cube [-1, 1]^d that lies within distance r of the origin.

Shares are handled as log odds, which keep their precision in both tails: with many points the
nearest one sits at a share of 1e-100, and the farthest at 1 - 1e-8.
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from scipy.special import dawsn, erf, erfc, expit, gammaln, logit
lazy from scipy.interpolate import make_interp_spline

Transform = Callable[[np.ndarray], np.ndarray]

# r^p is a sum of d terms |x|^p. For each metric: p, and the Laplace transforms of one term and
# of one minus that term.
_TERMS: dict[str, tuple[int, Transform, Transform]] = {
    "euclidean": (
        2,
        lambda s: np.sqrt(np.pi / s) * erf(np.sqrt(s)) / 2,
        lambda s: dawsn(np.sqrt(s)) / np.sqrt(s),
    ),
    "manhattan": (1, lambda s: -np.expm1(-s) / s, lambda s: -np.expm1(-s) / s),
}
KNOWN_METRICS = (*_TERMS, "chebyshev")


@cache
def _saddles(transform: Transform) -> tuple[np.ndarray, np.ndarray]:
    """-log of a term's mean under each tilt, and the log of that tilt."""
    tilt = np.geomspace(1e-4, 1e22, 4000)
    tilted_mean = np.log(transform(tilt * 0.999) / transform(tilt * 1.001)) / (0.002 * tilt)
    return -np.log(tilted_mean), np.log(tilt)


def _log_lower_tail(transform: Transform, d: int, t: np.ndarray) -> np.ndarray:
    """log P(sum of d terms <= t): the d-fold convolution, by inverting its Laplace transform."""
    # Through the saddle point the integrand hardly cancels, so tiny tails keep their digits.
    saddle = np.exp(np.interp(-np.log(t / d), *_saddles(transform)))
    # The trapezoid rule then aliases by about exp(-2 * 10). Low d has kinks that need more terms.
    step = np.arange(int(60 + 6 * np.sqrt(d) + 4000 / d**3))
    s = saddle[:, None] + (10 + 1j * np.pi * step) / t[:, None]
    log_terms = d * np.log(transform(s)) + s * t[:, None] - np.log(s)
    scale = log_terms[:, 0].real
    window = erfc(14 * (step / len(step) - 0.65)) / 2
    window[0] /= 2
    return scale + np.log((np.exp(log_terms - scale[:, None]).real * window).sum(axis=1) / t)


def _log_odds(log_share: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return log_share - np.log(-np.expm1(np.minimum(log_share, 0)))


def _spline(x: np.ndarray, y: np.ndarray, degree: int) -> Transform:
    """Past its ends it stays level."""
    spline = make_interp_spline(x, y, degree)
    return lambda at: spline(np.clip(at, x[0], x[-1]))


class Ball:
    """Radius and share, each as a function of the other, for one d and metric."""

    def __init__(self, d: int, metric: str, is_fine: bool = False) -> None:
        self.d, self.metric, self.is_fine = d, metric, is_fine
        # Up to radius 1 the ball lies inside the cube, and its share is unit_share * r^d.
        self.always_inside = metric == "chebyshev" or d == 1
        self.log_unit_share = 0.0
        if not self.always_inside:
            self.power = _TERMS[metric][0]
            self.log_unit_share = d * gammaln(1 + 1 / self.power) - gammaln(1 + d / self.power)

    @cached_property
    def _table(self) -> tuple[Transform, Transform]:
        """Beyond radius 1: the log odds of the share from those of r^p / d, and the reverse."""
        d, (_, term, complement) = self.d, _TERMS[self.metric]
        nodes, degree = (480, 7) if self.is_fine else (240, 3)
        # The nodes are dense around the mean.
        center, width = logit(1 / (self.power + 1)), 1.3 / np.sqrt(d)
        first, last = np.arcsinh((np.array([logit(1 / d), 30]) - center) / width)
        position = center + width * np.sinh(np.linspace(first, last, nodes))
        below, above = position[position < center], position[position >= center]
        odds = np.concatenate(
            [
                _log_odds(_log_lower_tail(term, d, d * expit(below))),
                -_log_odds(_log_lower_tail(complement, d, d * expit(-above))),
            ]
        )
        odds[0] = _log_odds(np.array(self.log_unit_share))
        return _spline(position, odds, degree), _spline(odds, position, degree)

    def log_odds(self, radius: np.ndarray) -> np.ndarray:
        """Log odds that a uniform point lies within `radius`."""
        with np.errstate(divide="ignore"):
            inside = _log_odds(self.log_unit_share + self.d * np.log(np.minimum(radius, 1)))
        if self.always_inside or radius.max() <= 1:
            return inside
        position = logit(np.minimum(radius**self.power / self.d, 1))
        outside = np.where(np.isinf(position), np.inf, self._table[0](position))
        return np.where(radius <= 1, inside, outside)

    def radius(self, log_share: np.ndarray) -> np.ndarray:
        """Of the ball with this share."""
        radius = np.exp((log_share - self.log_unit_share) / self.d)
        if not self.always_inside and (sticks_out := radius > 1).any():
            position = self._table[1](_log_odds(log_share[sticks_out]))
            radius[sticks_out] = (self.d * expit(position)) ** (1 / self.power)
        return radius


ball = cache(Ball)
