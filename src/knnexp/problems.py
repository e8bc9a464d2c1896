"""Classification problems.

A problem is a function `(rng, n, d) -> (x, eta)`: n points of shape (n, d), and at each of them
eta = P(y = +1 | x). With M classes, eta is (n, M). Keyword arguments are options of the study.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

Sample = tuple[np.ndarray, np.ndarray]
Problem = Callable[[Generator, int, int], Sample]

WAVE_HEIGHT = 0.5
WAVE_STEEPNESS = 5.0
CURVATURE = 0.75 * np.pi


def uniform_cube(rng: Generator, shape: tuple[int, ...], low: int) -> np.ndarray:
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


def unit_cube(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    return uniform_cube(rng, shape, 0)


def centered_cube(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    return uniform_cube(rng, shape, -1)


def logistic(z: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -z))


def wave(x1: np.ndarray) -> np.ndarray:
    """The height of the Bayes boundary of `waves`."""
    return WAVE_HEIGHT * np.sin(1.5 * np.pi * x1)


def waves_eta(x: np.ndarray) -> np.ndarray:
    return logistic(WAVE_STEEPNESS * (x[:, 1] - wave(x[:, 0])))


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


def constant(rng: Generator, n: int, d: int, *, eta: float) -> Sample:
    return centered_cube(rng, (n, d)), np.full(n, eta)


def ramp(rng: Generator, n: int, d: int) -> Sample:
    x = unit_cube(rng, (n, d))
    return x, x[:, 0].copy()


def waves(rng: Generator, n: int, d: int) -> Sample:
    x = centered_cube(rng, (n, d))
    return x, waves_eta(x)


def gaussians_eta(x: np.ndarray, separation: float) -> np.ndarray:
    return logistic(separation * x[:, 0])


def gaussians(rng: Generator, n: int, d: int, *, separation: float) -> Sample:
    x = rng.standard_normal((n, d))
    x[:, 0] += separation * (rng.integers(2, size=n) - 0.5)
    return x, gaussians_eta(x, separation)


def gaussians_gap(rng: Generator, n: int, d: int, *, separation: float) -> Sample:
    """Points of `gaussians` whose x₁ lies evenly between the two means."""
    x = rng.standard_normal((n, d))
    x[:, 0] = separation * ((np.arange(n) + rng.random(n)) / n - 0.5)
    return x, gaussians_eta(x, separation)


def gaussians_density(x1: np.ndarray, separation: float) -> np.ndarray:
    left, right = (np.exp(-((x1 - mean) ** 2) / 2) for mean in (-separation / 2, separation / 2))
    return (left + right) / math.sqrt(8 * math.pi)


def manifold(rng: Generator, n: int, d: int) -> Sample:
    """The two-dimensional `waves`, rolled up and turned so that it uses all d coordinates."""
    sheet, eta = waves(rng, n, 2)
    return turn(roll_up(sheet), frame(d)), eta


PROBLEMS: dict[str, Callable[..., Sample]] = {
    problem.__name__: problem for problem in (constant, ramp, waves, gaussians, manifold)
}
SMALLEST_D = {"waves": 2, "manifold": 3}
