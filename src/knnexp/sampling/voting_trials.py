"""The mistakes of K-NN rules in one trial, as n grows: from whole training sets, or local draws."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from knnexp.estimation.knn import Knn
from knnexp.sampling.classification import Mistakes, Trial
from knnexp.sampling.growth import grow
from knnexp.sampling.local.effort import POWERS

if TYPE_CHECKING:
    from knnexp.sampling.local.nearby import Nearby

# The values of K for each n.
KsByN = dict[int, np.ndarray]


class Voted(NamedTuple):
    n: int
    # To the K-th neighbour, (K, test points).
    distances: np.ndarray
    # Of each rule in turn.
    mistakes: Iterator[Mistakes]
    redone: int


def in_full(trial: Trial, rules: list[Knn], sizes: KsByN, metric: str) -> Iterator[Voted]:
    draw, k = replace(trial.draw, sizes=[*sizes]), max(int(ks[-1]) for ks in sizes.values())
    for found in grow(trial.batch, draw, trial.queries, k, metric):
        n, ks = len(found.eta), sizes[len(found.eta)]
        mistakes = (trial.of_neighbors(rule, found, ks) for rule in rules)
        yield Voted(n, found.distances.T[ks - 1], mistakes, len(found.redone))


def locally(
    trial: Trial,
    rules: list[Knn],
    sizes: KsByN,
    metric: str,
    problem: str,
    options: Mapping[str, float],
) -> Iterator[Voted]:
    from knnexp.sampling.local.densities import queries_in, space_and_odds
    from knnexp.sampling.local.nearby import LocalSets

    def summary(found: "Nearby") -> np.ndarray:
        votes = (field for rule in rules for field in trial.of_nearby(rule, found))
        return np.array([found.distances.T[found.ks - 1], *votes])

    space, odds = space_and_odds(problem, trial.batch.d, POWERS[metric], **options)
    queries = queries_in(space, trial.batch, trial.draw.queries)
    for n, ks in sizes.items():
        sets = LocalSets(trial.batch, space, n, odds, with_dice=trial.is_sampled)
        distances, *votes = sets.summarize(queries, ks, summary)
        mistakes = (
            Mistakes(integrated, sampled if trial.is_sampled else None, None)
            for integrated, sampled in zip(votes[::2], votes[1::2], strict=True)
        )
        yield Voted(n, distances, mistakes, sets.redone)
