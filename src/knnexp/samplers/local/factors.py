"""One coordinate's density times an envelope: its mass, and draws from it.

The envelope is exp(-|u|^p / p) for p = 1 or 2. For p = ∞ it is a box: 1 where |u| ≤ 1, else 0.
u is the offset from the query in units of the envelope's scale, so it keeps its digits however
small that is. The first functions here serve probabilities as small as 1e-300.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import boxcox, erfcx, expit, expm1, inv_boxcox, log1p, log_ndtr, ndtr, ndtri


def log(x: ArrayLike) -> np.ndarray:
    """NumPy's own differs between processors in its last bit, and that would move the shells."""
    return boxcox(x, 0)


def exp(x: ArrayLike) -> np.ndarray:
    return inv_boxcox(x, 0)


def binomial(rng: np.random.Generator, trials: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """How many of `trials` uniform numbers lie under `chance`, for any number of them.

    NumPy's cannot take 1e80. So draw the `rank`-th smallest first, which is nearly always above
    the chance. The few that are smaller are uniform under it.
    """
    counts = np.zeros(len(trials), np.int64)
    if not (left := trials > 0).any():
        return counts
    trials, chance = trials[left], chance[left]
    rank = np.minimum(trials, np.ceil(1.5 * trials * chance) + 5).astype(np.int64)
    cut = rng.beta(rank, trials - rank + 1)
    found = rng.binomial(rank - 1, chance / np.maximum(cut, chance))
    if (more := cut <= chance).any():
        trials, rank, chance, cut = trials[more], rank[more], chance[more], cut[more]
        found[more] = rank + binomial(rng, trials - rank, (chance - cut) / (1 - cut))
    counts[left] = found
    return counts


class _Shape(NamedTuple):
    # The area under the envelope up to u, in some `unit` and from any start; and its inverse.
    area: Callable[[np.ndarray], np.ndarray]
    inverse: Callable[[np.ndarray], np.ndarray]
    unit: float = 1.0


_SHAPES = {
    1: _Shape(
        lambda u: np.copysign(expm1(-abs(u)), u), lambda area: np.copysign(log1p(-abs(area)), area)
    ),
    2: _Shape(ndtr, ndtri, math.sqrt(2 * math.pi)),
    math.inf: _Shape(lambda u: u.clip(-1, 1), lambda area: area),
}


class UniformFactors:
    """For coordinates on [least, 1], around `queries` (m, d) with a `scale` (m, 1) or (m, d)."""

    def __init__(self, least: float, power: float, queries: np.ndarray, scale: np.ndarray) -> None:
        self._shape = shape = _SHAPES[power]
        self._start = shape.area((least - queries) / scale)
        self._area = shape.area((1 - queries) / scale) - self._start
        self.log_mass = log(self._area * (scale * shape.unit / (1 - least)))

    def draw(self, rng: np.random.Generator, owners: np.ndarray) -> np.ndarray:
        """An offset from each of these queries."""
        areas = rng.random((len(owners), self._area.shape[1]))
        areas *= self._area.take(owners, axis=0)
        areas += self._start.take(owners, axis=0)
        return self._shape.inverse(areas)


# For a standard normal coordinate, `centres` are the queries' coordinates less the normal's mean,
# and `scale` is (m, 1). `draw` takes an index into the centres, and gives an offset for each.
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
