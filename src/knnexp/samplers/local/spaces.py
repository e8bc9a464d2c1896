"""The built-in distributions, as a local draw needs to know them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from knnexp import distributions
from knnexp.distributions import CUBE, GAUSSIANS, SHEET, Distribution
from knnexp.samplers.local.factors import NORMAL_FACTORS, UniformFactors
from knnexp.samplers.local.rungs import box_fill, envelope_power


class Tilt(NamedTuple):
    """The density times an envelope around each query."""

    log_mass: np.ndarray
    # From the rows of some queries, an offset from each, in units of its envelope's scale.
    draw: Callable[[Generator, np.ndarray], np.ndarray]


def _norm(offsets: np.ndarray, p: float) -> np.ndarray:
    if p == 2 and offsets.shape[1] > 4:
        return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    sizes = np.abs(offsets.T, order="C" if offsets.shape[1] < 32 else "K")  # Short rows are slow.
    if p == 2:
        return np.sqrt(np.square(sizes, out=sizes).sum(axis=0))
    return sizes.sum(axis=0) if p == 1 else sizes.max(axis=0)


@dataclass(frozen=True)
class Space(ABC):
    """Points in d dimensions, whose distance is the p-norm for p = 1, 2 or ∞."""

    shape: ClassVar[str]
    d: int
    p: float

    @cached_property
    def power(self) -> float:
        """Of the envelope."""
        return envelope_power(self.shape, self.d, self.p)

    @cached_property
    def fill(self) -> float:
        """Roughly, the share of a box envelope that lies in the ball."""
        return box_fill(self.shape, self.d, self.p) if self.power == math.inf else 1.0

    @property
    def width(self) -> int:
        """The numbers that it takes to find one candidate's distance."""
        return self.d

    @abstractmethod
    def anywhere(self, rng: Generator, count: int) -> np.ndarray: ...

    @abstractmethod
    def tilt(self, queries: np.ndarray, scale: np.ndarray) -> Tilt:
        """With a `scale` of shape (m, 1)."""

    def lengths(
        self, offsets: np.ndarray, owners: np.ndarray, queries: np.ndarray, scale: np.ndarray
    ) -> np.ndarray:
        """The distances of points from the queries that own them, in the offsets' own units."""
        return _norm(offsets, self.p)

    def embed(self, points: np.ndarray) -> np.ndarray:
        """As the problem would return them."""
        return points


@dataclass(frozen=True)
class Cube(Space):
    """Uniform on [least, 1]^d."""

    shape = CUBE
    least: float

    def anywhere(self, rng: Generator, count: int) -> np.ndarray:
        return rng.uniform(self.least, 1, (count, self.d))

    def tilt(self, queries: np.ndarray, scale: np.ndarray) -> Tilt:
        factors = UniformFactors(self.least, self.power, queries, scale)
        return Tilt(factors.log_mass.sum(axis=1), factors.draw)


@dataclass(frozen=True)
class TwoGaussians(Space):
    shape = GAUSSIANS
    separation: float

    def anywhere(self, rng: Generator, count: int) -> np.ndarray:
        return distributions.two_gaussians(rng, count, self.d, separation=self.separation)

    def tilt(self, queries: np.ndarray, scale: np.ndarray) -> Tilt:
        # The first coordinate stands twice: in column 0 for one mean, in column d for the other.
        first, half = queries[:, :1], self.separation / 2
        centres = np.hstack([first - half, queries[:, 1:], first + half])
        factors = NORMAL_FACTORS[self.power](centres, scale)
        one, others, other = np.split(factors.log_mass, [1, self.d], axis=1)
        chance_of_other = expit(other - one)[:, 0]

        def draw(rng: Generator, owners: np.ndarray) -> np.ndarray:
            columns = np.tile(np.arange(self.d), (len(owners), 1))
            columns[rng.random(len(owners)) < chance_of_other[owners], 0] = self.d
            return factors.draw(rng, (owners[:, None], columns))

        return Tilt(np.logaddexp(one, other)[:, 0] - math.log(2) + others.sum(axis=1), draw)


@dataclass(frozen=True)
class Sheet(Space):
    """The rolled-up square of `manifold`. Its points are given by their two flat coordinates."""

    shape = SHEET

    @property
    def width(self) -> int:
        return 2 if self.p == 2 else self.d

    @cached_property
    def _frame(self) -> np.ndarray:
        return distributions.frame(self.d)

    @cached_property
    def _reaches(self) -> np.ndarray:
        """The longest chord across the roll, and step along it, within a distance of 1 (Hölder)."""
        if self.p == 2:
            return np.ones(2)
        sizes = np.array([np.hypot(self._frame[0], self._frame[2]), abs(self._frame[1])])
        return sizes.max(axis=1) if self.p == 1 else sizes.sum(axis=1)

    @staticmethod
    def _chord_over(arc: np.ndarray) -> np.ndarray:
        return np.sinc(distributions.CURVATURE * arc / (2 * math.pi))

    def anywhere(self, rng: Generator, count: int) -> np.ndarray:
        return rng.uniform(-1, 1, (count, 2))

    def tilt(self, queries: np.ndarray, scale: np.ndarray) -> Tilt:
        """A box on the sheet that holds all its points within the distance `scale`."""
        box = np.tile(self._reaches, (len(queries), 1))
        # No arc is longer than 2, which bounds it by its chord. That bound then gives a closer one.
        arc = np.minimum(box[:, :1] * scale / self._chord_over(np.array(2.0)), 2)
        box[:, :1] /= self._chord_over(arc)
        flat = UniformFactors(-1, math.inf, queries, scale * box)
        return Tilt(flat.log_mass.sum(axis=1), lambda rng, rows: flat.draw(rng, rows) * box[rows])

    def lengths(
        self, offsets: np.ndarray, owners: np.ndarray, queries: np.ndarray, scale: np.ndarray
    ) -> np.ndarray:
        across, along = offsets.T
        arc = across * scale[owners]
        chord = across * self._chord_over(arc)
        if self.p == 2:
            return np.sqrt(chord * chord + along * along)
        angle = distributions.CURVATURE * (queries[owners, 0] + arc / 2)
        step = np.column_stack([chord * np.cos(angle), along, -chord * np.sin(angle)])
        return _norm(distributions.turn(step, self._frame), self.p)

    def embed(self, points: np.ndarray) -> np.ndarray:
        return distributions.turn(distributions.roll_up(points), self._frame)


def space_of(distribution: Distribution, d: int, p: float, keys: Mapping[str, float]) -> Space:
    if distribution.shape == GAUSSIANS:
        return TwoGaussians(d, p, keys.get("separation", 0))
    return Sheet(d, p) if distribution.shape == SHEET else Cube(d, p, distribution.low)
