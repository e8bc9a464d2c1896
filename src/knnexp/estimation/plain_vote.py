"""The vote as the lecture states it, which every run holds the tuned one against."""

from collections import Counter
from collections.abc import Iterable
from itertools import repeat

import numpy as np


def plain_vote(labels: Iterable[int], weights: Iterable[float] = repeat(1)) -> int:
    """The winner among labels that stand nearest first. A tie drops the farthest."""
    voters = list(zip(labels, weights, strict=False))
    while True:
        tally = Counter[int]()
        for label, weight in voters:
            tally[label] += weight  # type: ignore[assignment]
        (winner, most), *second = tally.most_common(2)
        if not second or second[0][1] < most:
            return winner
        voters.pop()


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


def plain_vote_chance(coins: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """P(the K nearest vote +1), of shape (len(ks), points), from the law of the number of ayes."""
    chances, law, voters = [], np.ones((len(coins), 1)), 0
    for k in ks:
        odd = int(k if k % 2 else k - 1)  # The last of an even K can only force a tie, and is out.
        if odd > voters:
            law, voters = _convolve(law, _law_of_ayes(coins[:, voters:odd])), odd
        chances.append(law[:, odd // 2 + 1 :].sum(axis=1))
    return np.array(chances)
