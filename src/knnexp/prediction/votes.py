"""The compiled kernels of a vote: who wins it, and the chance that +1 does."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.search.compiled import kernel


def vote(
    labels: np.ndarray, ks: Sequence[int] | np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the winning label of each query for each K, as int64 of shape (m, len(ks)).

    `labels` (m, kmax) holds the neighbours' class codes 0, 1, 2, ..., nearest first. A tied vote
    drops its farthest neighbour until one label leads, so the winner never depends on what the
    labels are called. `weights` has the shape of `labels`; without it all votes count alike.
    """
    labels = np.asarray(labels)
    if labels.ndim != 2 or labels.dtype.kind not in "biu" or labels.min(initial=0) < 0:
        raise KnnexpError("A vote needs a 2-d array of class codes 0, 1, 2, ..., a row a query.")
    wanted = np.asarray(ks)
    kmax = labels.shape[1]
    if wanted.ndim != 1 or wanted.dtype.kind not in "iu" or ((wanted < 1) | (wanted > kmax)).any():
        raise KnnexpError(f"Each K must be a whole number from 1 to {kmax}, but K is {ks}.")
    codes = np.ascontiguousarray(labels, dtype=np.int64)
    weights = np.ones((1, kmax)) if weights is None else np.ascontiguousarray(weights, np.float64)
    return _winners(codes, weights, wanted.astype(np.int64), int(labels.max(initial=0)) + 1)


@kernel
def _winners(labels: np.ndarray, weights: np.ndarray, ks: np.ndarray, classes: int) -> np.ndarray:
    # Dropping neighbours until a tie breaks leaves the label that reached the top count first.
    winners = np.empty((len(labels), len(ks)), np.int64)
    counts = np.zeros(classes)
    leaders = np.empty(labels.shape[1], np.int64)
    for query in range(len(labels)):
        leader, top, own = 0, 0.0, weights[query % len(weights)]
        for rank, label in enumerate(labels[query]):
            counts[label] += own[rank]
            if counts[label] > top:
                leader, top = label, counts[label]
            leaders[rank] = leader
        for column, k in enumerate(ks):
            winners[query, column] = leaders[k - 1]
        for label in labels[query]:
            counts[label] = 0
    return winners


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
