"""A problem of the user's own."""

import numpy as np


def band(rng, n, d):
    x = rng.uniform(-1, 1, (n, d))
    return x, np.where(abs(x[:, 0]) < 0.5, 0.85, 0.2)
