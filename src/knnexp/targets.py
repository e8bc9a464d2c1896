"""Regression targets: functions from points of shape (n, d) to values of shape (n,)."""

from collections.abc import Callable

import numpy as np

Target = Callable[[np.ndarray], np.ndarray]
Change = Callable[[np.ndarray, np.ndarray], np.ndarray]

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


def _bump_change(x: np.ndarray, step: np.ndarray) -> np.ndarray:
    rise = -BUMP_DECAY * (step * (2 * x + step)).sum(axis=1)
    higher = np.where(rise[:, None] > 0, x + step, x)
    share = np.expm1(-abs(rise), dtype=np.longdouble).astype(float)
    return -np.sign(rise) * share * bump(higher)


def _cubic_change(x: np.ndarray, step: np.ndarray) -> np.ndarray:
    shifted, by = x[:, 0] + 1, step[:, 0]
    return 0.5 * by * (3 * shifted * (shifted + by) + by * by)


def _friedman1_change(x: np.ndarray, step: np.ndarray) -> np.ndarray:
    (a, b, c), (da, db, dc, dd, de) = (x[:, :3].T + 1) / 2, step[:, :5].T / 2
    half = np.pi * (a * db + da * (b + db)).astype(np.longdouble) / 2
    wave = (2 * np.cos(np.pi * a * b + half) * np.sin(half)).astype(float)
    return 10 * wave + 20 * dc * (2 * c - 1 + dc) + 10 * dd + 5 * de


def change_of(f: Target) -> Change:
    """f(x + step) - f(x). Only in `CHANGES` does it keep its digits when the step is tiny."""
    return CHANGES.get(f) or (lambda x, step: f(x + step) - f(x))


CHANGES: dict[Target, Change] = {
    bump: _bump_change,
    cubic: _cubic_change,
    linear: lambda _, step: linear(step),
    friedman1: _friedman1_change,
}
TARGETS: dict[str, Target] = {f.__name__: f for f in (bump, cubic, linear, friedman1)}
SMALLEST_D = {"friedman1": 5}
