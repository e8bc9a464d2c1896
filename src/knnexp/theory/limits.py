"""The classification error of Bayes, of K-NN as n → ∞, and the bounds between them."""

import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
lazy from scipy.special import betainc

from knnexp.basics.errors import KnnexpError
from knnexp.problems import WAVE_HEIGHT, WAVE_STEEPNESS, logistic
from knnexp.theory.law import Law

# Values of eta and their weights. The errors are symmetric about eta = 1/2, so one side will do.
EtaNodes = tuple[np.ndarray, np.ndarray]


def majority_chance(p: np.ndarray, k: int) -> np.ndarray:
    """P(a label of probability p wins a vote of K).

    A tie drops one voter, so an even K votes as K - 1 does.
    """
    return betainc((k + 1) // 2, (k + 1) // 2, p)


def bayes_error(eta: np.ndarray) -> np.ndarray:
    return np.minimum(eta, 1 - eta)


def limit_error(eta: np.ndarray, k: int) -> np.ndarray:
    """The error at a point whose K neighbours all share its eta."""
    minority = bayes_error(eta)
    return minority + (1 - 2 * minority) * majority_chance(minority, k)


def _nodes(*breaks: float) -> tuple[np.ndarray, np.ndarray]:
    """Tanh-sinh quadrature on each interval: it resolves the ends, where a large K's error sits."""
    t = np.linspace(-3, 3, 301)
    position = logistic(np.pi * np.sinh(t))
    weight = position * (1 - position) * np.cosh(t)
    pieces = [(a + (b - a) * position, (b - a) * weight) for a, b in pairwise(breaks)]
    return np.concatenate([p[0] for p in pieces]), np.concatenate([p[1] for p in pieces])


def _constant(eta: float) -> EtaNodes:
    return np.array([eta]), np.ones(1)


def _ramp() -> EtaNodes:
    return _nodes(0.5, 1)


def _waves() -> EtaNodes:
    # The height above the boundary is a uniform number minus the sine of a uniform angle.
    height, weight = _nodes(0, 1 - WAVE_HEIGHT, 1 + WAVE_HEIGHT)
    density = np.arccos(np.clip((height - 1) / WAVE_HEIGHT, -1, 1))
    return logistic(WAVE_STEEPNESS * height), weight * density


def _gaussians(separation: float) -> EtaNodes:
    mean = separation / 2
    x1, weight = _nodes(0, mean, mean + 10)
    density = np.exp(-((x1 - mean) ** 2) / 2) + np.exp(-((x1 + mean) ** 2) / 2)
    return logistic(separation * x1), weight * density


ETA_NODES: dict[str, Callable[..., EtaNodes]] = {
    "constant": _constant,
    "ramp": _ramp,
    "waves": _waves,
    "gaussians": _gaussians,
    "manifold": _waves,
}


@cache
def eta_nodes(problem: str, **options: float) -> EtaNodes:
    """The law of eta(x), which is the same in every d."""
    eta, weights = ETA_NODES[problem](**options)
    return eta, weights / weights.sum()


@cache
def limit_law(problem: str, k: int | None, **options: float) -> tuple[float, Law]:
    """The mean of the error as n → ∞, and its law over the test points. With no K, of Bayes."""
    eta, weights = eta_nodes(problem, **options)
    errors = limit_error(eta, k) if k else bayes_error(eta)
    return float(np.sum(weights * errors)), Law.of(errors, weights)


def ramp_one_dimension(n: int) -> float:
    """The exact error of 1-NN on `ramp` at d = 1."""
    return 1 / 3 + (3 * n + 5) / (2 * (n + 1) * (n + 2) * (n + 3))


def cover_hart_bound(bayes: float) -> float:
    """A bound on the limit of the 1-NN error."""
    return 2 * bayes * (1 - bayes)


def finite_sample_bound(bayes: float, d: int, n: int, lipschitz: float = 1.0) -> float:
    """A bound on the 1-NN error on [0, 1]^d (Shalev-Shwartz and Ben-David, Theorem 19.3)."""
    return 2 * bayes + 4 * lipschitz * math.sqrt(d) * n ** (-1 / (d + 1))


def bayes_range(one_nn_error: float, classes: int) -> tuple[float, float]:
    """Return the lowest and highest Bayes error that a limiting 1-NN error allows.

    This inverts Cover and Hart's R* <= R <= R* (2 - R* M / (M - 1)) for M classes, which holds as
    n grows without bound. No Bayes error passes (M - 1) / M, the error of a blind guess.
    """
    if classes < 2 or not 0 <= one_nn_error <= 1:
        raise KnnexpError(
            "The range of the Bayes error needs 2 or more classes and an error from 0 to 1, "
            f"not {classes} and {one_nn_error}."
        )
    guessing = (classes - 1) / classes
    high = min(float(one_nn_error), guessing)
    return high / (1 + math.sqrt(1 - high / guessing)), high


def independent_test_points(d: int, n: int, k: int, test_points: float) -> float:
    """A cautious count of the independent mistakes that one training set is worth.

    Two test points are tied when they share neighbours. In low d a few times K/n of the pairs do;
    in high d, where some points are everyone's neighbour, fewer than √(K/n).
    """
    tied = min(2.0 ** min(d, 30) * k / n, math.sqrt(k / n))
    return 1 / (tied + (1 - tied) / test_points)
