"""The share of the cube [-1, 1]^d that lies within distance r of the origin.

Shares are handled as log odds, which keep their precision in both tails: with many points the
nearest one sits at a share of 1e-100, and the farthest at 1 - 1e-8.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import dawsn, erf, erfc, expit, gammaln, log_expit, logit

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


def _log_lower_tail(transform: Transform, d: int, t: np.ndarray) -> np.ndarray:
    """log P(sum of d terms <= t): the d-fold convolution, by inverting its Laplace transform."""
    # Through the saddle point the integrand hardly cancels, so tiny tails keep their digits.
    tilt = np.geomspace(1e-4, 1e22, 4000)
    tilted_mean = np.log(transform(tilt * 0.999) / transform(tilt * 1.001)) / (0.002 * tilt)
    saddle = np.exp(np.interp(-np.log(t / d), -np.log(tilted_mean), np.log(tilt)))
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


class Ball:
    """Radius and share, each as a function of the other, for one d and metric."""

    def __init__(self, d: int, metric: str) -> None:
        self.d = d
        # Up to radius 1 the ball lies inside the cube, and its share is unit_share * r^d.
        self.always_inside = metric == "chebyshev" or d == 1
        self.log_unit_share = 0.0
        if self.always_inside:
            return
        self.power, term, complement = _TERMS[metric]
        self.log_unit_share = d * gammaln(1 + 1 / self.power) - gammaln(1 + d / self.power)

        # Beyond it, tabulate against the log odds of r^p / d, densely around the mean.
        center, width = logit(1 / (self.power + 1)), 1.3 / np.sqrt(d)
        first, last = np.arcsinh((np.array([logit(1 / d), 30]) - center) / width)
        position = center + width * np.sinh(np.linspace(first, last, 240))
        below, above = position[position < center], position[position >= center]
        odds = np.concatenate(
            [
                _log_odds(_log_lower_tail(term, d, d * expit(below))),
                -_log_odds(_log_lower_tail(complement, d, d * expit(-above))),
            ]
        )
        odds[0] = _log_odds(np.array(self.log_unit_share))
        self._odds_at = CubicSpline(position, odds)
        self._position_at = CubicSpline(odds, position)

    def log_odds(self, radius: np.ndarray) -> np.ndarray:
        """Log odds that a uniform point lies within `radius`."""
        with np.errstate(divide="ignore"):
            inside = _log_odds(self.log_unit_share + self.d * np.log(np.minimum(radius, 1)))
        if self.always_inside:
            return inside
        position = logit(np.minimum(radius**self.power / self.d, 1))
        outside = self._odds_at(np.clip(position, *self._odds_at.x[[0, -1]]))
        return np.where(radius <= 1, inside, np.where(np.isinf(position), np.inf, outside))

    def radius(self, log_odds: np.ndarray) -> np.ndarray:
        """The inverse of `log_odds`."""
        inside = np.exp((log_expit(log_odds) - self.log_unit_share) / self.d)
        if self.always_inside:
            return inside
        position = self._position_at(np.clip(log_odds, *self._position_at.x[[0, -1]]))
        return np.where(inside <= 1, inside, (self.d * expit(position)) ** (1 / self.power))


ball = cache(Ball)
