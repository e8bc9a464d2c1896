"""Try the user's functions on a few points, and refuse those that would give wrong results.

Each check returns some of what the function gave: enough to tell it from another function.
"""

import pickle
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator, default_rng

from knnexp.basics.errors import KnnexpError
from knnexp.distributions import Distribution
from knnexp.study.own_code import Reference, file_of
from knnexp.targets import Function

# How many samples of five points are compared between two loads of a file.
_SAMPLES = 20
# Two samples of so many points come from two distributions if they differ by so many SEs.
_COMPARED_POINTS, _CLEAR_GAP = 1000, 7


def _seeds(reference: Reference) -> range:
    return range(_SAMPLES if file_of(reference) else 0)


def try_draws(
    reference: Reference, draw: Callable[[Generator, int, int], Sequence[np.ndarray]], d: int
) -> list[np.ndarray]:
    """Refuse samples that are not a function of `rng`, or not a random one. x comes first."""

    def sample(seed: int, n: int = 5) -> Sequence[np.ndarray]:
        return draw(default_rng(seed), n, d)

    def is_fixed(n: int) -> bool:
        one, other = (np.sort(sample(seed, n)[0], axis=0) for seed in (0, 1))
        return np.array_equal(one, other)

    first = sample(0)  # This loads the file, whose top may seed the global stream.
    global_stream = pickle.dumps(np.random.get_state())  # noqa: NPY002
    if not all(map(np.array_equal, first, sample(0), strict=True)):
        raise KnnexpError(f"{reference} does not repeat. Draw from its `rng` alone.")
    # Five rows of a few levels may match by chance.
    if is_fixed(5) and is_fixed(1000):
        raise KnnexpError(
            f"{reference} ignores its `rng`: it returns the same points in every trial. Draw from "
            "`rng`, or hand on a seed such as random_state=rng.integers(2**31)."
        )
    if pickle.dumps(np.random.get_state()) != global_stream:  # noqa: NPY002
        raise KnnexpError(
            f"{reference} draws from np.random, which all threads share. Draw from its `rng` alone."
        )
    return [*sample(seed) for seed in _seeds(reference)]


def try_distribution(reference: Reference, distribution: Distribution, d: int) -> list[np.ndarray]:
    """A training set takes several calls, so all calls must draw from one distribution."""
    found = try_draws(reference, lambda *arguments: [distribution.draw(*arguments)], d)
    n = min(_COMPARED_POINTS, 2**22 // d)
    samples = np.array([distribution.draw(default_rng(seed), n, d)[:, :50] for seed in range(4)])
    cuts = np.quantile(samples, [0.1, 0.5, 0.9], axis=(0, 1))[:, None, None]
    below = (samples <= cuts).mean(axis=2)
    share = below.mean(axis=1)
    if (np.ptp(below, axis=1) > _CLEAR_GAP * np.sqrt(2 * share * (1 - share) / n)).any():
        raise KnnexpError(
            f"{reference} draws from another distribution in each call. Fix its centres or other "
            "parameters outside the function, or return x and eta together as a `problem`."
        )
    return found


def try_function(
    reference: Reference, f: Function, distribution: Distribution, d: int, if_random: str
) -> list[np.ndarray]:
    """Refuse a function whose value at a point depends on anything but that point."""
    x = distribution.draw(default_rng(0), 5, d)
    values = f(x)
    if not np.array_equal(values, f(x)):
        raise KnnexpError(f"{reference} is random. {if_random}")
    alone = np.concatenate([f(point[None]) for point in x])
    if not np.allclose(alone, values, rtol=0, atol=1e-4 * abs(values).max()):
        raise KnnexpError(
            f"{reference} gives a point another value when it comes with other points. Work out "
            "each value from its own row of x."
        )
    return [f(distribution.draw(default_rng(seed), 5, d)) for seed in _seeds(reference)]
