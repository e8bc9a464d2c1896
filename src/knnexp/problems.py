"""Classification problems. Each is a distribution of x, and the odds η(x) = P(y = +1 | x).

To add one, write its odds and add a record to `PROBLEMS`. A function gets those keys of the study
that it names after `*`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator

# Points of shape (n, d), and η at each. With M classes, η is (n, M).
Sample = tuple[np.ndarray, np.ndarray]
DrawSample = Callable[[Generator, int, int], Sample]

# The shapes whose densities the local sampler knows.
CUBE, GAUSSIANS, SHEET = "cube", "gaussians", "sheet"

WAVE_HEIGHT = 0.5
WAVE_STEEPNESS = 5.0
CURVATURE = 0.75 * np.pi


@dataclass(frozen=True)
class Distribution:
    shape: str
    # From (rng, n, d) to n independent points, in the coordinates that the odds take.
    draw: Callable[..., np.ndarray]
    # A cube is [low, 1]^d.
    low: int = -1
    # For points on a surface: its dimension, and how they are placed in d dimensions.
    own_dimension: int | None = None
    embed: Callable[[np.ndarray, int], np.ndarray] = lambda x, d: x


def _keys_of(function: Callable[..., Any]) -> tuple[str, ...]:
    code = function.__code__
    return code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]


@dataclass(frozen=True)
class Problem:
    distribution: Distribution
    odds: Callable[..., np.ndarray]
    # What a sentence calls it, and the sentence that defines it in the report.
    title: str
    meaning: str
    smallest_d: int = 1
    # Whether `knn_error` reduces its variance with the known mean of the error as n → ∞.
    # `theory.limits` must then have the law of its odds.
    has_control_variate: bool = False
    # The study's value of each of its `keys`.
    values: Mapping[str, float] = field(default_factory=dict)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_keys_of(self.distribution.draw) + _keys_of(self.odds)))

    def given(self, study: Mapping[str, Any]) -> Self:
        return replace(self, values={key: study[key] for key in self.keys})

    def _call(self, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        return function(*arguments, **{key: self.values[key] for key in _keys_of(function)})

    def points(self, rng: Generator, n: int, d: int) -> np.ndarray:
        return self._call(self.distribution.draw, rng, n, d)

    def eta(self, x: np.ndarray) -> np.ndarray:
        return self._call(self.odds, x)

    def sample(self, rng: Generator, n: int, d: int) -> Sample:
        x = self.points(rng, n, d)
        return self.distribution.embed(x, d), self.eta(x)


def uniform_cube(rng: Generator, shape: tuple[int, ...], low: int = -1) -> np.ndarray:
    """Uniform on [low, 1], for low = 0 or -1. More rows continue the same sample.

    Drawing is most of a simulation's time, so each 64 random bits make two coordinates. Their 2³²
    steps are far finer than the gaps between points, except on a line.
    """
    if shape[-1] == 1:
        return rng.uniform(low, 1, shape)
    width = math.prod(shape[1:])
    bits = rng.bit_generator.random_raw((shape[0], (width + 1) // 2))
    x = bits.view(np.int32 if low else np.uint32)[:, :width] + 0.5
    x *= (1 - low) / 2**32
    return x.reshape(shape)


def two_gaussians(rng: Generator, n: int, d: int, *, separation: float) -> np.ndarray:
    x = rng.standard_normal((n, d))
    x[:, 0] += separation * (rng.integers(2, size=n) - 0.5)
    return x


def roll_up(sheet: np.ndarray) -> np.ndarray:
    """Bend [-1, 1]² into three quarters of a cylinder in R³, without stretching it."""
    angle = CURVATURE * sheet[:, 0]
    return np.column_stack([np.sin(angle) / CURVATURE, sheet[:, 1], np.cos(angle) / CURVATURE])


def frame(d: int) -> np.ndarray:
    """Three directions at right angles that each use all d ≥ 3 coordinates: cosine vectors."""
    directions = np.cos(np.outer(np.arange(3), np.pi * (np.arange(d) + 0.5) / d))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def turn(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Not a matrix product, whose rounding would depend on the BLAS."""
    x = np.zeros((len(points), directions.shape[1]))
    for coordinate, direction in zip(points.T, directions, strict=True):
        x += np.outer(coordinate, direction)
    return x


CENTERED_CUBE = Distribution(CUBE, lambda rng, n, d: uniform_cube(rng, (n, d)))
UNIT_CUBE = Distribution(CUBE, lambda rng, n, d: uniform_cube(rng, (n, d), 0), low=0)
TWO_GAUSSIANS = Distribution(GAUSSIANS, two_gaussians)
ROLLED_SHEET = Distribution(
    SHEET,
    lambda rng, n, d: uniform_cube(rng, (n, 2)),
    own_dimension=2,
    embed=lambda sheet, d: turn(roll_up(sheet), frame(d)),
)


def logistic(z: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -z))


def wave(x1: np.ndarray) -> np.ndarray:
    """The height of the Bayes boundary of `waves`."""
    return WAVE_HEIGHT * np.sin(1.5 * np.pi * x1)


def constant_eta(x: np.ndarray, *, eta: float) -> np.ndarray:
    return np.full(len(x), eta)


def waves_eta(x: np.ndarray) -> np.ndarray:
    return logistic(WAVE_STEEPNESS * (x[:, 1] - wave(x[:, 0])))


def gaussians_eta(x: np.ndarray, *, separation: float) -> np.ndarray:
    return logistic(separation * x[:, 0])


PROBLEMS = {
    "constant": Problem(
        CENTERED_CUBE,
        constant_eta,
        "the constant problem",
        "x is uniform on [−1, 1]ᵈ, and η is the same everywhere.",
        has_control_variate=True,
    ),
    "ramp": Problem(
        UNIT_CUBE,
        lambda x: x[:, 0].copy(),
        "the ramp problem",
        "x is uniform on [0, 1]ᵈ, and η(x) = x₁.",
        has_control_variate=True,
    ),
    "waves": Problem(
        CENTERED_CUBE,
        waves_eta,
        "the waves problem",
        "x is uniform on [−1, 1]ᵈ. A sine wave runs across the first two coordinates, and η rises "
        "smoothly from near 0 below it to near 1 above it.",
        smallest_d=2,
        has_control_variate=True,
    ),
    "gaussians": Problem(
        TWO_GAUSSIANS,
        gaussians_eta,
        "two Gaussians",
        "Each label has a normal cloud of points, with standard deviation 1 along every axis. "
        "The two means lie apart along x₁, by the separation.",
        has_control_variate=True,
    ),
    "manifold": Problem(
        ROLLED_SHEET,
        waves_eta,
        "the sheet",
        "The square of the waves problem, rolled up and turned so that it uses all d coordinates.",
        smallest_d=3,
        has_control_variate=True,
    ),
}
