"""The distributions of x. To add one, write how it is drawn and add a record to `DISTRIBUTIONS`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.random import Generator
lazy from scipy.special import gammainc, ndtri

# The shapes whose densities the local sampler knows.
CUBE, GAUSSIANS, SHEET = "cube", "gaussians", "sheet"

CURVATURE = 0.75 * np.pi
# The numbers that `Distribution.in_rows` draws at once.
_CHUNK = 2**16

# Points, and the weight of each in a mean.
Weighted = tuple[np.ndarray, np.ndarray | float]


def with_keys(function: Callable[..., Any], keys: Mapping[str, Any]) -> Callable[..., Any]:
    """The function, given those of the keys that it names."""
    named = signature(function).parameters if keys else ()
    return partial(function, **{key: value for key, value in keys.items() if key in named})


@dataclass(frozen=True)
class Distribution:
    # From (rng, n, d) to n independent points, in the coordinates that the odds take.
    draw: Callable[..., np.ndarray]
    # What a sentence calls its points.
    title: str
    # From numbers that are spread over (0, 1)^d, to `Weighted` points that are spread over this.
    spread: Callable[..., Weighted] | None = None
    shape: str | None = None
    # Each coordinate lies in [low, high].
    low: float = -math.inf
    high: float = math.inf
    # For points on a surface: its dimension, and how they are placed in d dimensions.
    own_dimension: int | None = None
    embed: Callable[[np.ndarray, int], np.ndarray] = lambda x, d: x

    def given(self, keys: Mapping[str, Any]) -> Self:
        spread = self.spread and with_keys(self.spread, keys)
        return replace(self, draw=with_keys(self.draw, keys), spread=spread)

    def in_rows(self, rng: Generator, width: int, d: int) -> Callable[[int], np.ndarray]:
        """A function that gives so many more rows of one sample, as an array (rows, width, d).

        The sample is the same however it is cut into blocks.
        """
        if self.shape == CUBE:
            return lambda rows: uniform_cube(rng, (rows, width, d), self.low)
        step, left = math.ceil(_CHUNK / (width * d)), np.empty((0, width, d))

        def take(rows: int) -> np.ndarray:
            nonlocal left
            chunks = (self.draw(rng, step * width, d) for _ in range(len(left), rows, step))
            drawn = np.concatenate([left, *(x.reshape(step, width, d) for x in chunks)])
            left = drawn[rows:]
            return drawn[:rows]

        return take


def uniform_cube(rng: Generator, shape: tuple[int, ...], low: float = -1) -> np.ndarray:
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


def _cube(low: int, title: str) -> Distribution:
    def draw(rng: Generator, n: int, d: int) -> np.ndarray:
        return uniform_cube(rng, (n, d), low)

    return Distribution(draw, title, lambda u: (low + (1 - low) * u, 1.0), CUBE, low, 1)


def _spread_normally(u: np.ndarray) -> Weighted:
    return ndtri(u), 1.0


def _into_ball(normal: np.ndarray) -> np.ndarray:
    """Each point keeps its direction, and the share of all points that are nearer to the origin."""
    squares, d = np.square(normal).sum(axis=1, keepdims=True), normal.shape[1]
    return normal * (gammainc(d / 2, squares / 2) ** (1 / d) / np.sqrt(squares + 1e-300))


def _uniform_ball(rng: Generator, n: int, d: int) -> np.ndarray:
    """A uniform point of a sphere in d + 2 dimensions casts a uniform shadow on d of them."""
    x = rng.standard_normal((n, d + 2))
    return x[:, :d] / np.sqrt(np.square(x).sum(axis=1, keepdims=True))


def two_gaussians(rng: Generator, n: int, d: int, *, separation: float) -> np.ndarray:
    x = rng.standard_normal((n, d))
    x[:, 0] += separation * (rng.integers(2, size=n) - 0.5)
    return x


def _spread_over_two(u: np.ndarray, *, separation: float) -> Weighted:
    """By one normal cloud with the variance of the two, so that the gap gets its points too."""
    x, half = _spread_normally(u)[0], separation / 2
    z, sd = x[:, 0].copy(), math.hypot(1, half)
    x[:, 0] *= sd
    return x, sd / 2 * sum(np.exp((z * z - (sd * z - mean) ** 2) / 2) for mean in (-half, half))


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


CENTERED_CUBE = _cube(-1, "uniform points of [−1, 1]ᵈ")
UNIT_CUBE = _cube(0, "uniform points of [0, 1]ᵈ")
UNIT_BALL = Distribution(
    _uniform_ball,
    "uniform points of the unit ball",
    lambda u: (_into_ball(_spread_normally(u)[0]), 1.0),
    low=-1,
    high=1,
)
GAUSSIAN = Distribution(
    lambda rng, n, d: rng.standard_normal((n, d)),
    "standard normal points",
    _spread_normally,
    GAUSSIANS,
)
TWO_GAUSSIANS = Distribution(two_gaussians, "points of two Gaussians", _spread_over_two, GAUSSIANS)
ROLLED_SHEET = Distribution(
    lambda rng, n, d: uniform_cube(rng, (n, 2)),
    "uniform points of a rolled-up sheet",
    CENTERED_CUBE.spread,
    SHEET,
    own_dimension=2,
    embed=lambda sheet, d: turn(roll_up(sheet), frame(d)),
)

# The values of the key `distribution`.
DISTRIBUTIONS = {
    "cube": CENTERED_CUBE,
    "unit_cube": UNIT_CUBE,
    "ball": UNIT_BALL,
    "gaussian": GAUSSIAN,
}
