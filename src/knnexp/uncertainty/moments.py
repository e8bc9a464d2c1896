"""Sufficient statistics: enough to pool trials over batches and seeds without keeping them."""

from typing import NamedTuple

import numpy as np


def _unit_for(size: np.ndarray) -> np.ndarray:
    """A power of two just above it, so that dividing by it changes no digit."""
    return np.ldexp(1.0, np.frexp(np.maximum(size, np.finfo(float).tiny))[1])


class Moments(NamedTuple):
    """A count of trials, their mean, and the sums of their deviations to the powers 2, 3 and 4.

    The deviations are in a `unit` of their own size, or the powers of tiny ones would underflow.
    The fields are arrays of one shape, with an entry for each cell. Sums run along a contiguous
    last axis, where NumPy's rounding does not depend on which other cells are present.
    """

    trials: np.ndarray
    mean: np.ndarray
    m2: np.ndarray
    m3: np.ndarray
    m4: np.ndarray
    unit: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Moments:
        """From values with the trials along the last axis."""
        values = np.ascontiguousarray(values, dtype=np.float64)
        # Measured from the first trial, equal values give a spread of exactly 0.
        mean = values[..., 0] + (values - values[..., :1]).mean(axis=-1)
        deviation = values - mean[..., None]
        unit = _unit_for(abs(deviation).max(axis=-1))
        deviation /= unit[..., None]
        square = deviation * deviation
        m2, m3, m4 = (power.sum(axis=-1) for power in (square, square * deviation, square * square))
        return cls(np.full(mean.shape, float(values.shape[-1])), mean, m2, m3, m4, unit)

    @classmethod
    def of_one(cls, values: np.ndarray) -> Moments:
        """From a single trial."""
        none = np.zeros(values.shape)
        return cls(none + 1, none + values, none, none, none, _unit_for(none))

    @classmethod
    def of_none(cls, cells: int) -> Moments:
        """From no trials, so that pooling passes over it."""
        return cls.of_one(np.zeros(cells))._replace(trials=np.zeros(cells))

    @classmethod
    def of_share(cls, hits: np.ndarray, trials: int) -> Moments:
        """From how many of the trials were 1 and not 0."""
        p = hits / trials
        m2 = hits * (1 - p)
        m3, m4 = m2 * (1 - 2 * p), m2 * (1 - 3 * p * (1 - p))
        return cls(np.full(p.shape, float(trials)), p, m2, m3, m4, np.ones(p.shape))

    def pooled(self) -> Moments:
        """Merge the groups that lie along the last axis."""
        trials, mean, m2, m3, m4, units = map(np.ascontiguousarray, self)
        total = trials.sum(axis=-1)
        center = mean[..., 0] + (trials * (mean - mean[..., :1])).sum(axis=-1) / total.clip(1)
        shift = mean - center[..., None]
        unit = np.maximum(units.max(axis=-1), _unit_for(abs(shift).max(axis=-1)))
        shift, part = shift / unit[..., None], units / unit[..., None]
        m2, m3, m4 = m2 * part**2, m3 * part**2 * part, m4 * (part**2) ** 2
        between = trials * shift * shift
        return Moments(
            total,
            center,
            (m2 + between).sum(axis=-1),
            (m3 + shift * (3 * m2 + between)).sum(axis=-1),
            (m4 + shift * (4 * m3 + shift * (6 * m2 + between))).sum(axis=-1),
            unit,
        )

    @property
    def variance(self) -> np.ndarray:
        """With the divisor `trials`, so that mean square = variance + mean² holds exactly."""
        return self.m2 / self.trials * self.unit * self.unit

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self.m2 / self.trials) * self.unit

    @property
    def skewness(self) -> np.ndarray:
        """0 where all trials are equal."""
        return self.m3 / self.trials / np.where(self.m2, self.m2 / self.trials, 1) ** 1.5

    @property
    def _degrees_of_freedom(self) -> np.ndarray:
        return np.where(self.trials > 1, self.trials - 1, np.nan)

    @property
    def mean_se(self) -> np.ndarray:
        """NaN for a single trial, as every SE."""
        return np.sqrt(self.m2 / self.trials / self._degrees_of_freedom) * self.unit

    @property
    def variance_se(self) -> np.ndarray:
        variance, freedom = self.m2 / self.trials, self._degrees_of_freedom
        spread_of_squares = np.maximum(self.m4 / self.trials - variance**2, 0)
        # The second term is all that is left with two trials, whose deviations are equal.
        se = np.sqrt(spread_of_squares / freedom + 2 * variance**2 / freedom**2)
        return se * self.unit * self.unit
