"""R. J. Samworth, Optimal weighted nearest neighbour classifiers, Annals of Statistics, 2012."""

import numpy as np


def optimal(distances, d):
    """From the sorted distances (m, K) to weights (m, K). They depend only on the rank."""
    k = distances.shape[1]
    steps = np.diff(np.arange(k + 1) ** (1 + 2 / d))
    weights = (1 + d / 2 - d / (2 * k ** (2 / d)) * steps) / k
    return np.broadcast_to(weights, distances.shape)
