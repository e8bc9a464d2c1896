"""Sufficient statistics: enough to pool trials over batches and seeds without keeping them."""

from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    """A count of trials, their mean, and the sums of their deviations to the powers 2, 3 and 4.

    The fields are arrays of one shape, with an entry for each cell. Sums run along a contiguous
    last axis, where NumPy's rounding does not depend on which other cells are present.
    """

    trials: np.ndarray
    mean: np.ndarray
    m2: np.ndarray
    m3: np.ndarray
    m4: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        """From values with the trials along the last axis."""
        values = np.ascontiguousarray(values, dtype=np.float64)
        # Measured from the first trial, equal values give a spread of exactly 0.
        mean = values[..., 0] + (values - values[..., :1]).mean(axis=-1)
        deviation = values - mean[..., None]
        square = deviation * deviation
        sums = (power.sum(axis=-1) for power in (square, square * deviation, square * square))
        return cls(np.full(mean.shape, float(values.shape[-1])), mean, *sums)

    @classmethod
    def of_share(cls, hits: np.ndarray, trials: int) -> "Moments":
        """From how many of the trials were 1 and not 0."""
        p = hits / trials
        m2 = hits * (1 - p)
        return cls(
            np.full(p.shape, float(trials)), p, m2, m2 * (1 - 2 * p), m2 * (1 - 3 * p * (1 - p))
        )

    def pooled(self) -> "Moments":
        """Merge the groups that lie along the last axis."""
        trials, mean, m2, m3, m4 = map(np.ascontiguousarray, self)
        total = trials.sum(axis=-1)
        center = mean[..., 0] + (trials * (mean - mean[..., :1])).sum(axis=-1) / total
        shift = mean - center[..., None]
        between = trials * shift * shift
        return Moments(
            total,
            center,
            (m2 + between).sum(axis=-1),
            (m3 + shift * (3 * m2 + between)).sum(axis=-1),
            (m4 + shift * (4 * m3 + shift * (6 * m2 + between))).sum(axis=-1),
        )

    @property
    def variance(self) -> np.ndarray:
        """With the divisor `trials`, so that mean square = variance + mean² holds exactly."""
        return self.m2 / self.trials

    @property
    def _degrees_of_freedom(self) -> np.ndarray:
        return np.where(self.trials > 1, self.trials - 1, np.nan)

    @property
    def mean_se(self) -> np.ndarray:
        """NaN for a single trial, as every SE."""
        return np.sqrt(self.variance / self._degrees_of_freedom)

    @property
    def variance_se(self) -> np.ndarray:
        # The second term is all that is left with two trials, whose deviations are equal.
        spread_of_squares = np.maximum(self.m4 / self.trials - self.variance**2, 0)
        freedom = self._degrees_of_freedom
        return np.sqrt(spread_of_squares / freedom + 2 * self.variance**2 / freedom**2)
