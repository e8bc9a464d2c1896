"""The vote of K neighbours that share one label probability."""

import numpy as np

_LONGEST_SUM = 128


def majority_chance(p: np.ndarray, k: int) -> np.ndarray:
    """P(a label of probability p <= 1/2 wins a vote of K).

    A tie drops one voter, so an even K votes as K - 1 does.
    """
    half = (k + 1) // 2
    if half > _LONGEST_SUM:
        from scipy.special import betainc

        return betainc(half, half, p)
    # The same incomplete beta function as a short sum: several times faster on every test point
    # of every trial, and a job need not import SciPy. Term j is what two more voters take away.
    spread = p * (1 - p)
    term, total = spread.copy(), np.zeros_like(spread)
    for j in range(1, half):
        total += term
        term *= spread * (2 * (2 * j + 1) / (j + 1))
    return np.maximum(p - (1 - 2 * p) * total, 0)
