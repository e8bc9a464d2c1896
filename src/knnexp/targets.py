"""The targets of regression. Each is a function f(x) to be predicted.

To add one, write its function and add a record to `TARGETS`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# From points of shape (n, d) to values of shape (n,).
Function = Callable[[np.ndarray], np.ndarray]

BUMP_DECAY = 8.0


@dataclass(frozen=True)
class Target:
    f: Function
    # What a sentence calls it, and the sentence that defines it in the report.
    title: str = ""
    meaning: str = ""
    # f(x + step) - f(x), in a form that keeps its digits when the step is tiny. A target that has
    # one is taken to be smooth. For any other, the intervals allow for rounding and for jumps.
    precise_change: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    smallest_d: int = 1

    def change(self, x: np.ndarray, step: np.ndarray) -> np.ndarray:
        if self.precise_change:
            return self.precise_change(x, step)
        return self.f(x + step) - self.f(x)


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


TARGETS = {
    "bump": Target(
        bump,
        "the bump target",
        f"The function to be predicted is f(x) = exp(−{BUMP_DECAY:g}‖x‖²).",
        _bump_change,
    ),
    "cubic": Target(
        cubic,
        "the cubic target",
        "The function to be predicted is f(x) = ½(x₁ + 1)³.",
        _cubic_change,
    ),
    "linear": Target(
        linear,
        "the linear target",
        "The function to be predicted is f(x) = x₁.",
        lambda _, step: linear(step),
    ),
    "friedman1": Target(
        friedman1,
        "Friedman's function",
        "The function to be predicted is smooth, and depends on the first five coordinates.",
        _friedman1_change,
        smallest_d=5,
    ),
}
