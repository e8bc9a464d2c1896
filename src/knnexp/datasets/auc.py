"""The AUC of K-NN's vote shares. Unlike the error, it sees a class that never wins a vote."""

from typing import Any

import numpy as np
lazy from scipy.stats import rankdata

from knnexp.datasets.neighbors import Neighborhoods, NeighborLists
from knnexp.prediction.knn import Knn


def _ranks(values: np.ndarray) -> np.ndarray:
    return rankdata(values, axis=0)


def _shares(
    near: Neighborhoods, rule: Knn, found: NeighborLists, k: int, classes: int
) -> np.ndarray:
    """Each class's share of the votes, as (rows, classes)."""
    labels = near.case.y[found.rows[:, :k]]
    weights = rule.among_all(found.distances[:, :k], near.case.points.shape[1]).weights
    places = (np.arange(len(labels))[:, None] * classes + labels).ravel()
    votes = np.bincount(places, None if weights is None else weights.ravel(), len(labels) * classes)
    by_class = votes.reshape(-1, classes)
    return by_class / by_class.sum(axis=1, keepdims=True)


def k_for_ranking(near: Neighborhoods, rule: Knn) -> int:
    """The K with the best AUC, on training rows that are left out in turn."""
    if near.case.task == "regression":
        return near.best_k(rule)
    (rows, available), classes = near.left_out.rows.shape, int(near.case.y.max()) + 1
    is_own = near.case.y[:rows, None] == np.arange(classes)
    own = is_own.sum(axis=0)

    def auc(k: int) -> float:
        """The sum of the classes' AUCs, without the terms that do not depend on K."""
        ranks = _ranks(_shares(near, rule, near.left_out, k, classes))
        return np.sum((ranks * is_own).sum(axis=0) / np.maximum(own * (rows - own), 1))

    return max((k for k in near.ks if k <= available), key=auc, default=near.ks[0])


def _scores(near: Neighborhoods, rule: Knn, k: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each class that can be judged: which held-out rows have it, and their scores for it."""
    truth, y = near.case.truth, near.case.y
    if near.case.task == "regression":  # The two classes are above and below the median.
        scores = [(truth > np.median(y), near.predictions(rule)[near.ks.index(k)])]
    else:
        classes = int(max(truth.max(), y.max())) + 1
        shares = _shares(near, rule, near.held_out, k, classes)
        scores = [(truth == label, shares[:, label]) for label in range(classes == 2, classes)]
    return [(is_own, score) for is_own, score in scores if is_own.any() and not is_own.all()]


def auc_record(near: Neighborhoods, rule: Knn, k: int) -> dict[str, Any] | None:
    """The mean AUC of each class against the rest, or None if no class can be judged.

    DeLong's method writes it as a mean of one term per row, so it can be pooled as an error is.
    """
    truth = near.case.truth
    if not (present := _scores(near, rule, k)):
        return None
    terms, least_variance = np.zeros(len(truth)), 0.0
    for is_own, scores in present:
        own, others, ranks = is_own.sum(), (~is_own).sum(), _ranks(scores)
        beats = (ranks[is_own] - _ranks(scores[is_own])) / others
        is_beaten = 1 - (ranks[~is_own] - _ranks(scores[~is_own])) / own
        auc, few = beats.mean(), min(own, others)
        terms[is_own] += auc + (beats - auc) * len(truth) / own
        terms[~is_own] += auc + (is_beaten - auc) * len(truth) / others
        # A few rows of a class often show too little variance, so it gets a floor. Without any
        # signal the floor is (1/4) / (3 own others) × rows, which is Mann and Whitney's variance.
        cautious = (auc * few + 0.5) / (few + 1)
        least_variance += cautious * (1 - cautious) * len(truth) ** 2 / (3 * own * others)
    record = near.case.record(terms / len(present))
    least_variance *= record["units"] / len(truth) / len(present) ** 2
    return record | {"loss_variance": max(record["loss_variance"], least_variance)}
