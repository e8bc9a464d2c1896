"""Whether a row's neighbours are near, and whether that is owed to structure."""

from typing import Any, Literal

import numpy as np

from knnexp.datasets.neighbors import strangers
from knnexp.datasets.records import distinct_rows
from knnexp.search import paired_distances
from knnexp.uncertainty.moments import Moments

PAIRS = 10_000
HUB_ROWS, HUB_K = 5000, 5
# Of `neighbor_ratio`: near whatever the cause; near enough where no structure is needed for it;
# and far whatever the structure.
NEAR, NEAR_ENOUGH, FAR = 0.25, 0.4, 0.72
# Of `shuffled_ratio`: under this, the features are tied to each other enough to matter.
STRUCTURED = 0.8
FEW_FEATURES = 4

Curse = Literal["mild", "softened", "applies"]


def pair_distances(X: np.ndarray, rng: np.random.Generator, metric: str) -> np.ndarray:
    """Between random pairs of different rows."""
    first = rng.integers(len(X), size=PAIRS)
    second = (first + rng.integers(1, len(X), size=PAIRS)) % len(X)
    pairs = zip(np.split(first, 50), np.split(second, 50), strict=True)
    return np.concatenate([paired_distances(X[a], X[b], metric) for a, b in pairs])


def nearest_distances(
    X: np.ndarray, groups: np.ndarray | None, metric: str, threads: int
) -> np.ndarray:
    """From some rows to the nearest distinct one outside their group."""
    rows = np.random.default_rng(0).permutation(distinct_rows(X))
    if groups is not None and len(np.unique(groups[rows])) < 2:
        groups = None
    return strangers(X[rows], None if groups is None else groups[rows], 1, metric, threads)[
        0
    ].ravel()


def hubness(X: np.ndarray, metric: str, threads: int) -> float | None:
    """The skewness of how often a row is among the nearest of the others."""
    rows = np.random.default_rng(0).permutation(distinct_rows(X))[:HUB_ROWS]
    found = strangers(X[rows], None, HUB_K, metric, threads, HUB_ROWS)[1]
    counts = Moments.of(np.bincount(found.ravel(), minlength=len(rows)))
    is_whole = found.shape == (len(rows), HUB_K) and counts.m2 > 0
    return float(counts.skewness) if is_whole else None


def curse(numbers: dict[str, Any], metric: str) -> Curse:
    # 1 - cos grows as the square of a distance.
    power = 0.5 if metric == "cosine" else 1
    near, tied = (numbers[key] ** power for key in ("neighbor_ratio", "shuffled_ratio"))
    if near < NEAR or numbers["columns"] <= FEW_FEATURES or numbers["repeated_share"] >= 0.5:
        return "mild"
    if tied < STRUCTURED and near < FAR:
        return "softened"
    return "mild" if near < NEAR_ENOUGH else "applies"
