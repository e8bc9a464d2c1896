"""The chance that a vote goes to +1, when each neighbour's label is a coin of its own."""

import cmath
import math

import numpy as np

from knnexp.search.compiled import kernel

# Counting costs K² for each test point and serves every smaller K on the way. The Fourier series
# costs K, with a larger constant.
LARGEST_COUNTED_K = 255
_LANES = 64


@kernel
def _by_counting(p: np.ndarray, ks: np.ndarray, chances: np.ndarray) -> None:
    """Add one voter at a time to the distribution of the number of +1 votes."""
    # Row j: P(at least j votes so far), for a few test points side by side.
    at_least = np.empty(((ks[-1] + 1) // 2 + 1, _LANES))
    coin = np.zeros(_LANES)
    for first in range(0, len(p), _LANES):
        lanes = min(_LANES, len(p) - first)
        at_least[0], at_least[1:] = 1.0, 0.0
        voters = 0
        for column, k in enumerate(ks):
            while voters < k:
                for lane in range(lanes):
                    coin[lane] = p[first + lane, voters]
                voters += 1
                # Under `hopeless` votes, even all those to come would make no majority.
                hopeless = max(voters - (ks[-1] + 1) // 2, 0)
                for j in range(min(voters, len(at_least) - 1), hopeless, -1):
                    row, below = at_least[j], at_least[j - 1]
                    for lane in range(_LANES):
                        row[lane] += coin[lane] * (below[lane] - row[lane])
            for lane in range(lanes):
                chances[column, first + lane] = at_least[(k + 1) // 2, lane]


@kernel
def _by_fourier_series(p: np.ndarray, k: int) -> float:
    """Average the sign of (votes - K/2), as a square wave, through its characteristic function.

    The votes stay within `reach` of their mean but for a chance of 1e-16, so the wave's period
    can be short, and its terms die out after a few dozen whatever K is.
    """
    mean = variance = 0.0
    for coin in p[:k]:
        mean += coin
        variance += coin * (1 - coin)
    lead, reach = mean - k / 2, 9 * math.sqrt(variance) + 25
    if abs(lead) > reach:
        return 1.0 if lead > 0 else 0.0
    half_period = int(abs(lead) + reach) + 1
    total = 0.0
    for harmonic in range(1, half_period + 1, 2):
        angle = math.pi * harmonic / half_period
        if variance * (1 - math.cos(angle)) > 37:
            break
        turn, characteristic = cmath.exp(1j * angle) - 1, cmath.exp(-0.5j * angle * k)
        for coin in p[:k]:
            characteristic *= 1 + coin * turn
        mirrored = 1 if harmonic == half_period else 2
        total += mirrored * characteristic.imag / math.sin(angle / 2)
    return min(max(0.5 + total / (2 * half_period), 0.0), 1.0)


@kernel
def _fourier_rows(p: np.ndarray, k: int, chances: np.ndarray) -> None:
    for row in range(len(p)):
        chances[row] = _by_fourier_series(p[row], k)


def positive_vote_chance(p: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """P(the K nearest vote +1), of shape (len(ks), test points), for ascending `ks`.

    `p` has shape (test points, neighbours), nearest first. Drawn labels are p = 0 or 1.
    A tie drops the farthest neighbour, so an even K votes as K - 1 does.
    """
    odd = ks - 1 + ks % 2
    chances = np.empty((len(ks), len(p)))
    counted = np.count_nonzero(odd <= LARGEST_COUNTED_K)
    if counted:
        _by_counting(p, odd[:counted], chances)
    for column in range(counted, len(ks)):
        _fourier_rows(p, odd[column], chances[column])
    return chances
