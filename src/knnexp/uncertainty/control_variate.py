"""A control variate that keeps the mean exactly unbiased."""

import numpy as np
from numpy.typing import ArrayLike

# With fewer points the slope is too rough to help.
FEWEST_POINTS = 100
# Neighbours within a cube of this edge have nearly the test point's odds.
CLOSE = 0.05


def _slope(values: np.ndarray, control: np.ndarray) -> np.ndarray:
    centered = control - control.mean(axis=1, keepdims=True)
    spread = (centered * centered).sum(axis=1)
    return np.clip((centered * values).sum(axis=1) / np.maximum(spread, 1e-20), 0, 1)


def are_close(d: ArrayLike, n: ArrayLike, k: ArrayLike) -> np.ndarray:
    return np.divide(k, n) < np.power(CLOSE, d)


def controlled_mean(
    values: np.ndarray, control: np.ndarray, known: np.ndarray, is_close: np.ndarray | bool = False
) -> np.ndarray:
    """The mean of each row of `values`, less the luck that shows in a `control` of `known` mean.

    Each half of the points is corrected with the slope fitted on the other half. That slope is
    independent of the luck that it multiplies, so the correction has mean zero. Too few points get
    the slope 1 where the control `is_close` to the values, and else none.
    """
    points = values.shape[1]
    mean = values.mean(axis=1)
    if points < FEWEST_POINTS:
        return mean - is_close * (control.mean(axis=1) - known)
    first, second = np.s_[:, : points // 2], np.s_[:, points // 2 :]
    for fit, use in ((first, second), (second, first)):
        luck = (control[use] - known[:, None]).sum(axis=1) / points
        mean -= _slope(values[fit], control[fit]) * luck
    return mean
