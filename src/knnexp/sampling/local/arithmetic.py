"""Numbers for chances as small as 1e-300."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import boxcox, inv_boxcox


def log(x: ArrayLike) -> np.ndarray:
    """NumPy's own differs between processors in its last bit, and that would move the shells."""
    return boxcox(x, 0)


def exp(x: ArrayLike) -> np.ndarray:
    return inv_boxcox(x, 0)


def binomial(rng: np.random.Generator, trials: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """How many of `trials` uniform numbers lie under `chance`, for any number of them.

    NumPy's cannot take 1e80. So draw the `rank`-th smallest first, which is nearly always above
    the chance. The few that are smaller are uniform under it.
    """
    counts = np.zeros(len(trials), np.int64)
    if not (left := trials > 0).any():
        return counts
    trials, chance = trials[left], chance[left]
    rank = np.minimum(trials, np.ceil(1.5 * trials * chance) + 5).astype(np.int64)
    cut = rng.beta(rank, trials - rank + 1)
    found = rng.binomial(rank - 1, chance / np.maximum(cut, chance))
    if (more := cut <= chance).any():
        trials, rank, chance, cut = trials[more], rank[more], chance[more], cut[more]
        found[more] = rank + binomial(rng, trials - rank, (chance - cut) / (1 - cut))
    counts[left] = found
    return counts
