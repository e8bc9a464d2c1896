"""A standard normal coordinate times an envelope, as in `uniform_factors`.

`centres` are the queries' coordinates less the normal's mean, and `scale` is (m, 1). `draw` takes
an index into the centres, and gives an offset for each.
"""

import math

import numpy as np
from scipy.special import erfcx, expit, expm1, log1p, log_ndtr

from knnexp.sampling.local.arithmetic import log

Index = tuple[np.ndarray, np.ndarray]

_LOG_ROOT = math.log(2 * math.pi) / 2
# Across a narrower box the density hardly changes, and a difference of tails would lose digits.
_NARROW = 2e-3


def _bent(
    rng: np.random.Generator, rate: np.ndarray, bend: np.ndarray, at: np.ndarray, end: float
) -> np.ndarray:
    """From the density exp(-rate v - (bend (v - at))² / 2) on [0, end], by rejection."""
    drawn, left = np.empty(rate.shape), np.arange(rate.size)
    rate, bend, at = (np.broadcast_to(x, rate.shape).ravel() for x in (rate, bend, at))
    share = expm1(-rate * end)
    while len(left):
        drawn.flat[left] = v = -log1p(share[left] * rng.random(len(left))) / rate[left]
        left = left[np.square(bend[left] * (v - at[left])) > 2 * rng.standard_exponential(len(v))]
    return drawn


class UnderGauss:
    """The product is normal again."""

    def __init__(self, centres: np.ndarray, scale: np.ndarray) -> None:
        precision = 1 + scale * scale
        self._mean, self._sd = -centres * scale / precision, 1 / np.sqrt(precision)
        self.log_mass = log(scale * self._sd) - centres * centres / (2 * precision)

    def draw(self, rng: np.random.Generator, index: Index) -> np.ndarray:
        mean = self._mean[index]
        return mean + self._sd[index[0], 0] * rng.standard_normal(mean.shape)


class UnderLaplace:
    """The product is a normal's tail on each side of the query."""

    def __init__(self, centres: np.ndarray, scale: np.ndarray) -> None:
        self._centres, self._scale = centres, scale
        up, down = (self._log_tail(1 / scale + side * centres) for side in (1, -1))
        self._chance_up = expit(up - down)
        self.log_mass = np.logaddexp(up, down) - centres * centres / 2 - _LOG_ROOT

    @staticmethod
    def _log_tail(z: np.ndarray) -> np.ndarray:
        """The normal's tail beyond z, over its density there."""
        ratio, is_low = log(math.sqrt(math.pi / 2) * erfcx(z / math.sqrt(2))), z < -20
        ratio[is_low] = z[is_low] ** 2 / 2 + _LOG_ROOT  # There the tail is 1.
        return ratio

    def draw(self, rng: np.random.Generator, index: Index) -> np.ndarray:
        centres, scale = self._centres[index], self._scale[index[0], 0]
        side = np.where(rng.random(centres.shape) < self._chance_up[index], 1, -1)
        slope = 1 + side * centres * scale
        rate = (slope + np.sqrt(slope * slope + 4 * scale * scale)) / 2  # The least rejection.
        return side * _bent(rng, rate, scale, 1 / rate, math.inf)


class InBox:
    """The product is a slice of the normal."""

    def __init__(self, centres: np.ndarray, scale: np.ndarray) -> None:
        self._centres, self._scale, far = centres, scale, abs(centres)
        near_tail, far_tail = log_ndtr(scale - far), log_ndtr(-scale - far)
        curvature = scale * scale * (far * far - 1) / 6
        self.log_mass = np.where(
            scale * (1 + far) < _NARROW,
            log(2 * scale) - far * far / 2 - _LOG_ROOT + curvature,
            near_tail + log(-expm1(far_tail - near_tail)),
        )

    def draw(self, rng: np.random.Generator, index: Index) -> np.ndarray:
        centres, scale = self._centres[index], self._scale[index[0], 0]
        # v runs across the box, from the end that is nearer to the normal's mean.
        start = abs(centres) - scale
        rate = np.maximum(scale * start, 1e-100)
        v = _bent(rng, rate, scale, np.maximum(-start / scale, 0), 2)
        return (v - 1) * np.copysign(1, centres)


NormalFactors = UnderGauss | UnderLaplace | InBox
NORMAL_FACTORS: dict[float, type[NormalFactors]] = {1: UnderLaplace, 2: UnderGauss, math.inf: InBox}
