"""The problems of peaking.yaml and mixture.yaml."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

# Ten centres for each class, drawn once.
CENTRES = np.random.default_rng(3).normal(np.repeat([[1, 0], [0, 1]], 10, axis=0))


def trunk(rng, n, d):
    """Two Gaussians at ± mean, where feature i adds 1/√i: each helps, but less than the last."""
    mean = np.arange(1, d + 1) ** -0.5
    x = rng.normal(np.outer(rng.choice([-1, 1], n), mean))
    return x, expit(2 * x @ mean)


def mixture(rng, n, d):
    """Each class is ten small Gaussians in the plane."""
    x = rng.normal(CENTRES[rng.integers(20, size=n)], 0.2**0.5)
    return x, softmax(-2.5 * cdist(x, CENTRES, "sqeuclidean"), axis=1)[:, :10].sum(axis=1).clip(
        0, 1
    )
