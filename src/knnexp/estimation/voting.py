"""The vote of the K nearest neighbours, for every K at once."""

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
