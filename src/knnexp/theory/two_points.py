"""The distance between two independent uniform points of [0, 1]^d."""

import numpy as np
from scipy.special import erf, factorial, poch

from knnexp.theory.law import Law

# The kurtosis rises with d, to 3 for sums and to Rayleigh's 3.25 for the Chebyshev maximum.
LARGEST_KURTOSIS = 3.3


def _euclidean_mean(d: int) -> float:
    """√S = ∫ (1 - exp(-sS)) s^(-3/2) ds / 2√π, and E exp(-sS) is a d-th power."""
    step = 0.2
    s = np.exp(np.arange(-70, 60, step))
    closed_form = np.sqrt(np.pi / s) * erf(np.sqrt(s)) + np.expm1(-s) / s
    # For small s the closed form cancels, so take its series, less the leading 1.
    j = np.arange(1, 14)
    series = ((-np.minimum(s, 0.1)[:, None]) ** j / (factorial(j + 1) * (2 * j + 1))).sum(axis=1)
    log_transform = np.where(s < 0.1, np.log1p(series), np.log(np.abs(closed_form)))
    return float(np.sum(-np.expm1(d * log_transform) / np.sqrt(s)) * step / (2 * np.sqrt(np.pi)))


def _reach(d: int) -> float:
    """By Hoeffding's inequality a sum of d terms in [0, 1] stays this close to its mean."""
    return 4.2 * np.sqrt(d)


def _euclidean(d: int) -> Law:
    mean = _euclidean_mean(d)
    low, high = np.sqrt(np.clip([d / 6 - _reach(d), d / 6 + _reach(d)], 0, d))
    return Law(mean, np.sqrt(d / 6 - mean**2), low, high)


def _manhattan(d: int) -> Law:
    return Law(d / 3, np.sqrt(d / 18), max(d / 3 - _reach(d), 0), min(d / 3 + _reach(d), d))


def _chebyshev(d: int) -> Law:
    # (1 - distance)² is Beta(1, d).
    shortfall = np.sqrt(np.pi) / 2 / poch(d + 1, 0.5)
    sd = np.sqrt(1 / (d + 1) - shortfall**2)
    return Law(1 - shortfall, sd, max(1 - np.sqrt(33 / d), 0), 1)


# By metric, from d to the law of the distance.
PAIR_LAWS = {"euclidean": _euclidean, "manhattan": _manhattan, "chebyshev": _chebyshev}
