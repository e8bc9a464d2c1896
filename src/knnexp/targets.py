"""Regression targets: functions from points of shape (n, d) to values of shape (n,)."""

from collections.abc import Callable

import numpy as np

Target = Callable[[np.ndarray], np.ndarray]

BUMP_DECAY = 8.0


def bump(x: np.ndarray) -> np.ndarray:
    # The last bit of a float64 exp depends on the processor, and would show in a tiny bias.
    return np.exp(-BUMP_DECAY * np.square(x).sum(axis=1), dtype=np.longdouble).astype(float)


def cubic(x: np.ndarray) -> np.ndarray:
    shifted = x[:, 0] + 1
    return 0.5 * shifted * shifted * shifted


def linear(x: np.ndarray) -> np.ndarray:
    return x[:, 0]


def friedman1(x: np.ndarray) -> np.ndarray:
    """Friedman's first function, of the first five coordinates mapped to [0, 1]."""
    a, b, c, d, e = (x[:, :5].T + 1) / 2
    wave = np.sin(np.pi * a * b, dtype=np.longdouble).astype(float)
    return 10 * wave + 20 * np.square(c - 0.5) + 10 * d + 5 * e


TARGETS: dict[str, Target] = {f.__name__: f for f in (bump, cubic, linear, friedman1)}
SMALLEST_D = {"friedman1": 5}
