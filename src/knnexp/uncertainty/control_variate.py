"""A control variate that keeps the mean exactly unbiased."""

import numpy as np

# With fewer points the slope is too rough to help, unless the control all but equals the values.
FEWEST_POINTS = 100
_ALL_BUT = 1e-3


def _slope(values: np.ndarray, control: np.ndarray) -> np.ndarray:
    centered = control - control.mean(axis=1, keepdims=True)
    spread = (centered * centered).sum(axis=1)
    return np.clip((centered * values).sum(axis=1) / np.maximum(spread, 1e-20), 0, 1)


def _slope_of_few(values: np.ndarray, control: np.ndarray) -> np.ndarray:
    return (abs(values - control) <= _ALL_BUT * control).all(axis=1) * (values.shape[1] > 1)


def controlled_mean(values: np.ndarray, control: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The mean of each row of `values`, less the luck that shows in a `control` of `known` mean.

    Each half of the points is corrected with the slope fitted on the other half. That slope is
    independent of the luck that it multiplies, so the correction has mean zero.
    """
    points = values.shape[1]
    mean = values.mean(axis=1)
    slope = _slope if points >= FEWEST_POINTS else _slope_of_few
    first, second = np.s_[:, : points // 2], np.s_[:, points // 2 :]
    for fit, use in ((first, second), (second, first)):
        luck = (control[use] - known[:, None]).sum(axis=1) / points
        mean -= slope(values[fit], control[fit]) * luck
    return mean
