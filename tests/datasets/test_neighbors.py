import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knnexp.datasets.neighbors import fair_neighbors
from knnexp.search.api import nearest_neighbors, without_own_row


@pytest.mark.parametrize("k", [1, 4, 38, 39, 40])
@pytest.mark.parametrize("budget", [10**7, 0])
def test_each_query_reads_tied_rows_from_its_own_start(k, budget, monkeypatch):
    monkeypatch.setattr("knnexp.datasets.neighbors._MOST_NEIGHBORS", budget)
    rng = np.random.default_rng(k)
    points, queries = rng.integers(3, size=(2, 40, 2)).astype(float)
    _, rows = fair_neighbors(points, queries, k, "manhattan", 1)
    for start, distances in enumerate(cdist(queries, points, "cityblock")):
        turns = np.argsort(np.roll(distances, -start), kind="stable")[:k]
        assert list(rows[start]) == list((turns + start) % 40)


@pytest.mark.parametrize("k", [1, 3, 20])
def test_leave_one_out_among_many_copies(k):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(60, 2)).astype(float)
    rows = rng.permutation(60)[:40]
    matrix = cdist(X, X)
    np.fill_diagonal(matrix, np.inf)
    distances, indices = without_own_row(*nearest_neighbors(X, X[rows], k + 1), rows)
    assert np.array_equal(indices, np.argsort(matrix[rows], kind="stable")[:, :k])
    assert np.allclose(distances, np.sort(matrix[rows])[:, :k])
