"""Tables full of ties: the earlier row wins, and the work does not grow with the size of a tie."""

from functools import lru_cache
from itertools import product

import numpy as np
import pytest
from test_metrics import by_definition
from test_search import METHODS, assert_same, method  # noqa: F401

from knnexp.basics.errors import KnnexpError
from knnexp.search import GrowingSearch, nearest_neighbors
from knnexp.search.arguments import frozen
from knnexp.search.fast import bounds, methods, scan
from knnexp.search.fast.distance import CHEBYSHEV
from knnexp.search.fast.duplicates import first_copies
from knnexp.search.fast.tree import build_tree, search_tree
from knnexp.search.plain import no_neighbors

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "l3"]


def one_hot(rng, n, levels, variables):
    return np.eye(levels)[rng.integers(levels, size=(n, variables))].reshape(n, -1)


TABLES = {
    "narrow binary": lambda rng, n: rng.integers(2, size=(n, 4)),
    "wide binary": lambda rng, n: rng.integers(2, size=(n, 30)),
    "quarters": lambda rng, n: rng.integers(5, size=(n, 7)) / 4 - 1e6,
    "thirds": lambda rng, n: rng.integers(4, size=(n, 9)) / 3,
    "one-hot": lambda rng, n: one_hot(rng, n, 30, 2),
    "sparse": lambda rng, n: rng.random((n, 40)) < 0.03,
    "copies": lambda rng, n: rng.normal(size=(300, 17))[rng.zipf(1.5, n) % 300],
}


@lru_cache(maxsize=1)  # The three methods share the answers.
def in_three_orders(table, metric):
    rng = np.random.default_rng(0)
    queries, shuffled = np.split(TABLES[table](rng, 3012).astype(float), [12])
    ordered = shuffled[np.lexsort(shuffled.T)]
    searches = [(shuffled, queries), (ordered, queries + 0.5), (ordered[::-1], queries)]
    return [(*search, *by_definition(*search, 150, metric)) for search in searches]


@pytest.mark.parametrize(
    ("table", "metric", "method"), list(product(TABLES, METRICS, METHODS)), indirect=["method"]
)
@pytest.mark.usefixtures("method")
def test_the_earlier_row_wins(table, metric):
    for train, asked, distances, rows in in_three_orders(table, metric):
        for k in (1, 7, 150):
            expected = distances[:, :k], rows[:, :k]
            assert_same(nearest_neighbors(train, asked, k, metric), expected)
            search = GrowingSearch(asked, k, metric)
            for block in np.split(train, [5, 1200]):
                search.add(block)
            assert_same(search.result(), expected)


@pytest.mark.parametrize("odd", [1e-20, 0.3, 1e4])
@pytest.mark.parametrize("metric", METRICS[:3])
def test_one_value_off_the_lattice_is_not_rounded_onto_it(monkeypatch, metric, odd):
    monkeypatch.setattr(methods, "choose", lambda *shape: "scan")
    train = (np.random.default_rng(1).random((2000, 20)) < 0.6).astype(float)
    train[1001, 0] = 0
    queries = train[900:1100].copy()
    for changed in (train[1001], queries[101]):
        changed[0] = odd
        expected = by_definition(train, queries, 3, metric)
        assert_same(nearest_neighbors(train, queries, 3, metric), expected)
        changed[0] = 0


@pytest.mark.parametrize("d", [3, 6, 41])
@pytest.mark.parametrize(
    ("odd", "in_bytes"),
    [([64], True), ([64, 64, 64], True), ([65], False), ([-1], False), ([0.5], False)],
)
def test_small_integers_are_scanned_as_bytes_while_they_fit(monkeypatch, d, odd, in_bytes):
    grids, run = [], scan.scan
    monkeypatch.setattr(methods, "choose", lambda *shape: "scan")
    monkeypatch.setattr(methods, "scan", lambda *job: grids.append(job[0].grid) or run(*job))
    points = np.random.default_rng(5).integers(9, size=(900, d)).astype(float)
    for rows in ([1], [301], [1, 301]):
        changed = points.copy()
        changed[rows, : len(odd)] = odd
        queries, train = np.split(changed, [300])
        expected = by_definition(train, queries, 4, "euclidean")
        assert_same(nearest_neighbors(train, queries, 4), expected)
    assert [grid.in_bytes for grid in grids] == [in_bytes] * 3


@pytest.mark.parametrize("d", [4, 5])
def test_the_longest_points_overflow_no_sum_of_bytes(monkeypatch, d):
    monkeypatch.setattr(methods, "choose", lambda *shape: "scan")
    points = np.random.default_rng(6).integers(55, 64, size=(900, d)).astype(float)
    points[300] = 0
    points = np.insert(points, [2, 2], 0, axis=1)  # Four columns then share one sum.
    queries, train = np.split(points, [300])
    assert_same(nearest_neighbors(train, queries, 4), by_definition(train, queries, 4, "euclidean"))


def test_just_the_first_k_copies_stay():
    points = frozen(np.tile(np.eye(3), (500, 1)))
    assert first_copies(points, 4).tolist() == list(range(12))
    assert first_copies(frozen(np.random.default_rng(2).random((1500, 3))), 4) is None


@pytest.mark.usefixtures("method")
def test_a_bad_row_among_copies_keeps_its_number():
    train = np.ones((2000, 3))
    train[[1500, 1700], 1] = np.nan
    with pytest.raises(KnnexpError, match="Row 1500 of the training set holds NaN"):
        nearest_neighbors(train, np.zeros((20, 3)), 2)


def test_the_tree_skips_boxes_that_tie_too_late():
    points = frozen(np.random.default_rng(3).integers(2, size=(40_020, 24)))
    queries, train = np.split(points, [20])
    vectors = search_tree(build_tree(train, 40), 0, queries, CHEBYSHEV, no_neighbors(20, 5))
    assert vectors / 20 < len(train) / 8 / 10


@pytest.mark.parametrize(
    ("table", "metric", "most"),
    [
        ("wide binary", "chebyshev", 0),
        ("one-hot", "cosine", 0.02),
        ("sparse", "cosine", 0.02),
        ("copies", "euclidean", 0.02),
    ],
)
def test_the_scan_measures_few_rows(monkeypatch, table, metric, most):
    measured, merge_pairs = [], scan.merge_pairs
    monkeypatch.setattr(methods, "choose", lambda *shape: "scan")
    for module in (scan, bounds):
        monkeypatch.setattr(
            module, "merge_pairs", lambda *job: measured.append(len(job[3])) or merge_pairs(*job)
        )
    queries, train = np.split(TABLES[table](np.random.default_rng(4), 10_100), [100])
    nearest_neighbors(train, queries, 3, metric, threads=1)
    assert measured
    assert sum(measured) <= most * len(train) * len(queries)
