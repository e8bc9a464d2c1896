"""A uniform coordinate times an envelope, exp(-|u|^p / p) for p = 1, 2 or ∞.

u is the offset from the query in units of the envelope's scale, so it keeps its digits however
small that is. For p = ∞ the envelope is a box: 1 where |u| ≤ 1, and 0 outside.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expm1, log1p, ndtr, ndtri

from knnexp.sampling.local.arithmetic import log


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
