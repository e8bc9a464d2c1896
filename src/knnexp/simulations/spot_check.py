"""Redo a few test points of every cell by a plain path, and stop the run if they differ.

Theory checks the averages that it knows. This checks the search and the vote themselves, on any
problem and any data.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from knnexp.errors import KnnexpError

FEWEST_POINTS, MOST_POINTS = 4, 32
# How many coordinates the plain search may read for one cell, unless FEWEST_POINTS need more.
_BUDGET = 2**19


def points_to_redo(d: int, n: int) -> int:
    """It never grows with n, so a point that is due has seen all the rows so far."""
    return min(max(_BUDGET // (n * d), FEWEST_POINTS), MOST_POINTS)


def require_same(what: str, found: ArrayLike, plain: ArrayLike, tolerance: float = 0) -> None:
    found, plain = np.asarray(found), np.asarray(plain)
    if found.shape != plain.shape:
        difference = f"has the shape {found.shape}, and {plain.shape}"
    elif (differs := ~(abs(found - plain) <= tolerance + 1e-12 * abs(plain))).any():
        difference = f"is {found[differs][0]:.12g}, and {plain[differs][0]:.12g}"
    else:
        return
    raise KnnexpError(
        f"the check failed: {what} {difference} when redone by a plain path. The two disagree, "
        "which is a fault in knnexp or in its installation."
    )


def plain_vote(labels: Iterable[int]) -> int:
    """The winner among labels that stand nearest first. A tie drops the farthest."""
    voters = list(labels)
    counts = Counter(voters)
    while len(top := counts.most_common(2)) == 2 and top[0][1] == top[1][1]:
        counts[voters.pop()] -= 1
    return top[0][0]


def _convolve(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The law of the sum of two counts, whose laws lie along the last axis."""
    size = a.shape[-1] + b.shape[-1] - 1
    padded = 1 << size.bit_length()
    return np.fft.irfft(np.fft.rfft(a, padded) * np.fft.rfft(b, padded), padded)[..., :size]


def _law_of_ayes(coins: np.ndarray) -> np.ndarray:
    """P(0, 1, 2, ... of a row's coins show +1). Coins are merged in pairs, then fours, ..."""
    blanks = (1 << (coins.shape[1] - 1).bit_length()) - coins.shape[1]
    ayes = np.pad(coins, [(0, 0), (0, blanks)])
    laws = np.stack([1 - ayes, ayes], axis=-1)
    while laws.shape[1] > 1:
        laws = _convolve(laws[:, ::2], laws[:, 1::2])
    return laws[:, 0, : coins.shape[1] + 1]


def plain_errors(coins: np.ndarray, own: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """The chance of a mistake, (len(ks), points), from the law of the number of +1 votes.

    `coins` (points, neighbours) and `own` (points) are each label's chance of being +1.
    """
    errors, law, voters = [], np.ones((len(coins), 1)), 0
    for k in ks:
        odd = int(k if k % 2 else k - 1)  # The last of an even K can only force a tie, and is out.
        if odd > voters:
            law, voters = _convolve(law, _law_of_ayes(coins[:, voters:odd])), odd
        noes, ayes = (half.sum(axis=1) for half in np.split(law, 2, axis=1))
        errors.append(noes * own + ayes * (1 - own))
    return np.array(errors)
