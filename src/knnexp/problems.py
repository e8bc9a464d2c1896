"""Classification problems. Each is a distribution of x, and the odds η(x) = P(y = +1 | x).

To add one, write its odds and add a record to `PROBLEMS`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from knnexp.distributions import (
    CENTERED_CUBE,
    ROLLED_SHEET,
    TWO_GAUSSIANS,
    UNIT_CUBE,
    Distribution,
    with_keys,
)

# Points of shape (n, d), and η at each. With M classes, η is (n, M).
Sample = tuple[np.ndarray, np.ndarray]
DrawSample = Callable[[Generator, int, int], Sample]

WAVE_HEIGHT = 0.5
WAVE_STEEPNESS = 5.0


@dataclass(frozen=True)
class Problem:
    distribution: Distribution
    eta: Callable[..., np.ndarray]
    # What a sentence calls it, and the sentence that defines it in the report.
    title: str = ""
    meaning: str = ""
    smallest_d: int = 1
    # If η may jump, the intervals allow for a jump that no test point met.
    is_smooth: bool = True
    # The keys of the study that it takes, with their values once it is `given` them.
    keys: tuple[str, ...] = ()
    values: Mapping[str, float] = field(default_factory=dict)

    def given(self, study: Mapping[str, Any]) -> Self:
        values = {key: study[key] for key in self.keys}
        distribution, eta = self.distribution.given(values), with_keys(self.eta, values)
        return replace(self, distribution=distribution, eta=eta, values=values)

    def sample(self, rng: Generator, n: int, d: int) -> Sample:
        x = self.distribution.draw(rng, n, d)
        return self.distribution.embed(x, d), self.eta(x)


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
        keys=("eta",),
    ),
    "ramp": Problem(
        UNIT_CUBE,
        lambda x: x[:, 0].copy(),
        "the ramp problem",
        "x is uniform on [0, 1]ᵈ, and η(x) = x₁.",
    ),
    "waves": Problem(
        CENTERED_CUBE,
        waves_eta,
        "the waves problem",
        "x is uniform on [−1, 1]ᵈ. A sine wave runs across the first two coordinates, and η rises "
        "smoothly from near 0 below it to near 1 above it.",
        smallest_d=2,
    ),
    "gaussians": Problem(
        TWO_GAUSSIANS,
        gaussians_eta,
        "two Gaussians",
        "Each label has a normal cloud of points, with standard deviation 1 along every axis. "
        "The two means lie apart along x₁, by the separation.",
        keys=("separation",),
    ),
    "manifold": Problem(
        ROLLED_SHEET,
        waves_eta,
        "the sheet",
        "The square of the waves problem, rolled up and turned so that it uses all d coordinates.",
        smallest_d=3,
    ),
}
