"""Cosine and lP: the definitions against SciPy and exact arithmetic, the search against them."""

import math
import subprocess
import sys
import tracemalloc
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_distances
from test_search import DATA, METHODS, assert_same, method, pairwise  # noqa: F401

from knnexp.basics.errors import KnnexpError
from knnexp.search import (
    METRICS,
    GrowingSearch,
    nearest_in_each,
    nearest_neighbors,
    paired_distances,
)
from knnexp.search.fast import bounds, methods, thread_pool
from knnexp.search.metrics import Minkowski, as_metric
from knnexp.search.plain import Witness

pytestmark = pytest.mark.filterwarnings("error")
NAMES = ["cosine", "l0.1", "l0.5", "l1.5", "l3", "l4.7", "l50", "l1000"]
each_metric = pytest.mark.parametrize("metric", NAMES)
each_method = pytest.mark.usefixtures("method")


def data_metric_and_method(data):
    """Cosine has code of its own in every method. The lP metrics share theirs, and have no scan."""
    cases = [(name, "cosine", how) for name in data for how in METHODS]
    cases += pairwise(data, NAMES[1:], ["direct", "tree"])
    return pytest.mark.parametrize(("data", "metric", "method"), cases, indirect=["method"])


def by_definition(train, queries, k, metric):
    matrix = np.array([as_metric(metric).between(train, query) for query in queries])
    rows = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(matrix, rows, axis=1), rows


def in_decimals(a, b, metric):
    with localcontext(prec=80, Emin=-(10**9), Emax=10**9):
        a, b = ([Decimal(float(x)) for x in point] for point in (a, b))
        if metric == "cosine":
            aa, ab, bb = np.dot(a, a), np.dot(a, b), np.dot(b, b)
            return float(1 - ab / (aa * bb).sqrt())
        p = Decimal(as_metric(metric).p)
        return float(sum(abs(x - y) ** p for x, y in zip(a, b, strict=True)) ** (1 / p))


def test_names():
    for name, same in [("l1", "manhattan"), ("l2", "euclidean"), ("linf", "chebyshev")]:
        assert as_metric(name) == METRICS[same]
    assert as_metric("l.5") == as_metric("l0.50") == as_metric("l5e-1") == Minkowski(0.5)


@pytest.mark.parametrize("name", ["lnan", "L3", "cosin", "minkowski", "l", "l 3", "l1_0", 3, None])
def test_an_unknown_name_gets_the_known_ones(name):
    with pytest.raises(KnnexpError, match=r"Unknown metric.*cosine.*l0\.5"):
        as_metric(name)


@pytest.mark.parametrize("name", ["l0", "l-1", "l1e-9"])
def test_too_small_a_p_gets_the_limit(name):
    with pytest.raises(KnnexpError, match=r"P of at least 0\.001"):
        as_metric(name)


def test_naming_a_metric_does_not_load_numba():
    code = "import sys, knnexp.search.api as a; a.as_metric('l3'); print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.parametrize("metric", NAMES[:-1])
@pytest.mark.parametrize(("d", "k"), [(2, 1), (7, 30), (150, 8)])
def test_the_search_agrees_with_scipy(metric, d, k):
    train, queries = np.split(np.random.default_rng(0).normal(size=(2040, d)), [2000])
    options = {"metric": "minkowski", "p": float(metric[1:])} if metric != "cosine" else {}
    matrix = cdist(queries, train, **({"metric": metric} | options))
    distances, rows = nearest_neighbors(train, queries, k, metric)
    assert np.array_equal(rows, np.argsort(matrix, axis=1)[:, :k])
    np.testing.assert_allclose(distances, np.sort(matrix)[:, :k], 1e-13, 1e-15)


@pytest.mark.parametrize("metric", [*NAMES, "l0.01", "l77.7", "l1e4"])
@pytest.mark.parametrize("size", [1e-200, 1e-8, 1, 1e6, 1e200])
def test_distances_are_precise_at_any_size(metric, size):
    a, b = np.random.default_rng(1).normal(size=(2, 9, 5)) * size
    exact = [in_decimals(x, y, metric) for x, y in zip(a, b, strict=True)]
    np.testing.assert_allclose(paired_distances(a, b, metric), exact, 5e-13)
    assert np.array_equal(paired_distances(a, b, metric), as_metric(metric).between(a, b))
    assert not paired_distances(a, a, metric).any()


@pytest.mark.parametrize("angle", [1e-1, 1e-3, 1e-6, 1e-10])
def test_cosine_is_precise_for_nearly_parallel_vectors(angle):
    a, noise = np.random.default_rng(2).normal(size=(2, 20, 30))
    a, b = a * 1e200, (a + angle * noise) * 1e-200
    exact = [in_decimals(x, y, "cosine") for x, y in zip(a, b, strict=True)]
    np.testing.assert_allclose(paired_distances(a, b, "cosine"), exact, 1e-13 + 1e-15 / angle)


def test_a_zero_vector_is_at_distance_one_as_in_scikit_learn():
    train = np.array([[-1.0, 0], [0, 3], [0, 0], [0, -7], [2, 0]])
    queries = np.array([[0.0, 0], [5, 0]])
    distances, rows = nearest_neighbors(train, queries, 5, "cosine")
    assert rows.tolist() == [[0, 1, 2, 3, 4], [4, 1, 2, 3, 0]]
    assert np.array_equal(distances, np.sort(cosine_distances(queries, train)))


@pytest.mark.parametrize("d", [1, 2, 50])
def test_points_on_one_line_tie_under_cosine(d):
    rng = np.random.default_rng(2)
    direction, lengths = rng.normal(size=(1, d)), rng.normal(size=(500, 1))
    distances, rows = nearest_neighbors(lengths * direction, direction, 500, "cosine")
    assert np.array_equal(rows[0], np.argsort(lengths[:, 0] < 0, kind="stable"))
    assert set(distances[0]) == {0, 2}


def test_rows_after_k_copies_are_still_checked():
    search = GrowingSearch([[1.0, 2]], 1, "cosine")
    search.add([[2.0, 4]])
    with pytest.raises(KnnexpError, match="Row 2 of the training set holds NaN"):
        search.add([[1.0, 1], [np.nan, 1]])


def minus_signed_squared_cosine(a, b):
    return -Fraction(int(a @ b) * abs(int(a @ b)), int(a @ a) * int(b @ b) or 1)


@pytest.mark.parametrize(
    ("metric", "key"),
    [("cosine", minus_signed_squared_cosine), ("l3", lambda a, b: (abs(a - b) ** 3).sum())],
)
@pytest.mark.parametrize(("d", "low", "high"), [(2, -9, 10), (3, 0, 13), (12, 0, 2)])
def test_on_integers_equally_distant_rows_tie(metric, key, d, low, high):
    train, queries = np.split(np.random.default_rng(3).integers(low, high, (612, d)), [600])
    exact = [sorted(range(600), key=lambda row: key(train[row], query)) for query in queries]
    for k in (1, 40, 600):
        assert np.array_equal(
            nearest_neighbors(train, queries, k, metric)[1], np.array(exact)[:, :k]
        )


@data_metric_and_method(DATA)
@pytest.mark.slow
@each_method
def test_awkward_data(metric, data):
    rng = np.random.default_rng(4)
    for d, k in [(1, 7), (2, 1), (3, 60), (21, 10)]:
        queries, train = np.split(DATA[data](rng, (620, d)), [20])
        expected = by_definition(train, queries, k, metric)
        if np.isinf(expected[0]).any():
            with pytest.raises(KnnexpError, match="passes 1e308"):
                nearest_neighbors(train, queries, k, metric)
        else:
            assert_same(nearest_neighbors(train, queries, k, metric), expected)


@data_metric_and_method(["uniform", "lattice"])
@each_method
def test_blocks_parts_and_threads_change_nothing(monkeypatch, metric, data):
    monkeypatch.setattr(methods, "COPIED_VALUES", 2000)
    monkeypatch.setattr(methods, "CODED_VALUES", 2000)
    monkeypatch.setattr(bounds, "CANDIDATES", 300)
    monkeypatch.setattr(thread_pool, "SHORTEST_SHARE", 1e4)
    queries, train = np.split(DATA[data](np.random.default_rng(5), (1020, 3)), [20])
    for k in (1, 25):
        search, added = GrowingSearch(queries, k, metric, threads=3), 0
        witness = Witness(queries[0], k, metric)
        for size in (0, 1, 9, 0, 30, 959, 1):
            search.add(train[added : added + size])
            witness.add(train[added : added + size])
            added += size
            distances, rows = by_definition(train[:added], queries, k, metric)
            assert_same(search.result(), (distances, rows))
            assert_same((witness.distances, witness.rows), (distances[0], rows[0]))


@each_metric
@pytest.mark.parametrize("data", ["uniform", "lattice", "geometric"])
def test_nearest_in_each(metric, data):
    rng = np.random.default_rng(6)
    for n, sets, d, k in [(1, 20, 11, 1), (300, 9, 2, 3), (300, 3, 10, 100)]:
        points = DATA[data](rng, ((n + 1) * sets, d)).reshape(n + 1, sets, d)
        each = [by_definition(points[1:, t], points[0, [t]], k, metric) for t in range(sets)]
        expected = [np.vstack(part) for part in zip(*each, strict=True)]
        assert_same(nearest_in_each(points[1:], points[0], k, metric), expected)


@pytest.mark.parametrize(("metric", "dtype"), [("cosine", np.uint8), ("l3", np.float32)])
@pytest.mark.slow
def test_a_big_narrow_array_is_not_widened_whole(metric, dtype):
    rng = np.random.default_rng(7)
    train, queries = (
        rng.integers(256, size=(100_000, 99), dtype=np.uint8).astype(dtype),
        np.eye(3, 99),
    )
    assert_same(
        nearest_neighbors(train, queries, 4, metric), by_definition(train, queries, 4, metric)
    )
    tracemalloc.start()
    nearest_neighbors(train, queries, 4, metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * train.size


@each_method
@pytest.mark.parametrize("metric", ["cosine", "l3", "l4.7", "l1000"])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_values_without_a_distance_are_refused(metric, value, cause):
    good = np.random.default_rng(8).random((500, 3))
    for row in (0, 321):
        bad = good.copy()
        bad[row, 1] = value
        for queries in (good[:9], good[:0]):
            with pytest.raises(KnnexpError, match=f"Row {row} of the training set holds {cause}"):
                nearest_neighbors(bad, queries, 2, metric)
        with pytest.raises(KnnexpError, match=f"Row {row // 5} of the training sets holds {cause}"):
            nearest_in_each(bad.reshape(100, 5, 3), good[:5], 2, metric)
        with pytest.raises(KnnexpError, match=f"Row {row} of the queries holds {cause}"):
            nearest_in_each(good[None], bad, 1, metric)


def test_a_small_p_is_right_until_distances_overflow_and_then_refused():
    train, queries = np.split(np.random.default_rng(9).random((203, 1000)), [200])
    totals = (abs(train - queries[:, None]) ** 0.01).sum(axis=2)
    assert np.array_equal(nearest_neighbors(train, queries, 9, "l0.01")[1], totals.argsort()[:, :9])
    with pytest.raises(KnnexpError, match=r"In 1,000 columns.*P of at least 0\.0098"):
        GrowingSearch(queries, 1, "l0.005")
    with pytest.raises(KnnexpError, match="Scale the points down"):
        nearest_neighbors(train * 1e20, queries, 1, "l0.01")


@each_metric
def test_the_diagonal_is_reached(metric):
    corners = (np.eye(4)[:1], np.eye(4)[1:2]) if metric == "cosine" else ([[0] * 4], [[1] * 4])
    assert math.isclose(paired_distances(*corners, metric)[0], as_metric(metric).diagonal(4))
