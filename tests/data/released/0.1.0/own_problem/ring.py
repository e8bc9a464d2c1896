"""A problem and a regression target of your own. ring.yaml runs them."""

import numpy as np


def ring(rng, n, d):
    """Return n points (n, d), drawn with `rng`, and P(y = +1) at each (n,)."""
    x = rng.uniform(-1, 1, (n, d))
    radius = np.hypot(x[:, 0], x[:, 1])
    return x, np.where(abs(radius - 0.6) < 0.25, 0.9, 0.1)


def ridge(x):
    """Return the true value at each of the points x (n, d)."""
    return np.cos(3 * x[:, 0])
