"""The chance of a vote, against sums over every labelling."""

from itertools import product

import numpy as np
import pytest

from knnexp.prediction.knn import plain_vote_chance
from knnexp.prediction.votes import positive_vote_chance


def brute_force_vote(p):
    """Sum over every labelling, dropping the farthest neighbour from a tie."""
    total = 0.0
    for labels in product([0, 1], repeat=len(p)):
        voters = list(labels)
        while 2 * sum(voters) == len(voters):
            voters.pop()
        total += (2 * sum(voters) > len(voters)) * np.prod(np.where(labels, p, 1 - p))
    return total


@pytest.mark.parametrize("chance", [positive_vote_chance, plain_vote_chance])
def test_vote_chance_against_every_labelling(chance):
    p = np.random.default_rng(0).random((3, 8))
    expected = [[brute_force_vote(row[:k]) for row in p] for k in range(1, 9)]
    assert chance(p, np.arange(1, 9)) == pytest.approx(np.array(expected), abs=1e-14)


@pytest.mark.parametrize("k", [255, 257, 1001, 10_001])
def test_vote_chance_for_many_neighbors(k):
    rng = np.random.default_rng(k)
    coins = [0.5 + rng.normal(lean, 0.1, k) for lean in (0, 0.004, -0.02, 0.2)]
    nearly_sure = np.abs(np.arange(k) % 2 - rng.random(k) / k)
    p = np.clip([*coins, nearly_sure, np.arange(k) % 2, 1 - np.arange(k) % 2], 0, 1)
    expected = []
    for row in p:
        counts = np.ones(1)
        for coin in row:
            counts = np.convolve(counts, [1 - coin, coin])
        expected.append(counts[k // 2 + 1 :].sum())
    assert positive_vote_chance(p, np.array([k]))[0] == pytest.approx(expected, abs=1e-11)
