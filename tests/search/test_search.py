"""Every method must give the bytes of a full distance matrix and a stable sort."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knnexp.basics.errors import KnnexpError
from knnexp.search import METRICS, GrowingSearch, api, nearest_in_each, nearest_neighbors
from knnexp.search.fast import codes, methods, scan, thread_pool
from knnexp.search.fast.engine import KERNELS

CLASSIC = ["euclidean", "manhattan", "chebyshev"]
METHODS = ["direct", "scan", "tree"]


def by_full_matrix(train, queries, k, metric):
    train, queries = np.asarray(train, float), np.asarray(queries, float)
    if metric == "euclidean":  # On Arm, cdist fuses each square with its sum, and so rounds less.
        with np.errstate(all="ignore"):
            squares = (
                np.subtract.outer(*pair) ** 2 for pair in zip(queries.T, train.T, strict=True)
            )
            matrix = np.sqrt(sum(squares))
    else:
        matrix = cdist(queries, train, metric.replace("manhattan", "cityblock"))
    rows = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(matrix, rows, axis=1), rows


def assert_same(found, expected):
    np.testing.assert_array_equal(found[1], expected[1], strict=True)
    np.testing.assert_array_equal(found[0], expected[0], strict=True)


def check(train, queries, k, metric="euclidean", threads=1):
    found = nearest_neighbors(train, queries, k, metric, threads=threads)
    assert_same(found, by_full_matrix(train, queries, k, metric))


def pairwise(first, second, third):
    """Cases in which every two values meet, but not every three. `third` is the shortest list."""
    return [
        (a, b, third[(i + j) % len(third)])
        for i, a in enumerate(first)
        for j, b in enumerate(second)
    ]


@pytest.fixture(params=METHODS)
def method(request, monkeypatch):
    def choose(n, d, m, k, metric, workers):
        possible = request.param != "scan" or scan.can_scan(d, k, metric)
        return request.param if possible else "direct"

    monkeypatch.setattr(methods, "choose", choose)
    monkeypatch.setattr(methods, "tree_wins", lambda *times: True)
    return request.param


def with_outliers(rng, shape):
    points = rng.random(shape)
    points[rng.random(shape[0]) < 0.03] *= 1e12
    return points


DATA = {
    "uniform": lambda rng, shape: rng.random(shape),
    "shifted": lambda rng, shape: rng.random(shape) + 1e9,
    "scales": lambda rng, shape: rng.random(shape) * np.geomspace(1e-9, 1e9, shape[1]),
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e145,
    "overflowing": lambda rng, shape: rng.normal(size=shape) * 4e153,
    "largest": lambda rng, shape: rng.uniform(-1, 1, shape) * 1.7e308,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-142,
    "underflowing": lambda rng, shape: rng.normal(size=shape) * 1e-161,
    "subnormal": lambda rng, shape: rng.integers(-50, 50, shape) * 5e-324,
    "duplicates": lambda rng, shape: rng.random((4, shape[1]))[rng.integers(4, size=shape[0])],
    "one point": lambda rng, shape: np.full(shape, 0.1),
    "lattice": lambda rng, shape: rng.integers(-2, 3, shape),
    "tenths": lambda rng, shape: rng.integers(0, 10, shape) / 10,
    "uint8": lambda rng, shape: rng.integers(0, 256, shape, np.uint8),
    "booleans": lambda rng, shape: rng.random(shape) < 0.5,
    "one-hot": lambda rng, shape: np.eye(shape[1])[rng.integers(shape[1], size=shape[0])],
    "sparse counts": lambda rng, shape: rng.poisson(1.5 / shape[1], shape) ** 4,
    "nearly whole": lambda rng, shape: (
        rng.integers(3, size=shape) + 1e-9 * (rng.random(shape) < 1e-3)
    ),
    "outliers": with_outliers,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "far clusters": lambda rng, shape: rng.random(shape) + 3e3 * rng.integers(2, size=shape),
    "sorted": lambda rng, shape: np.sort(rng.random(shape), axis=0),
    "geometric": lambda rng, shape: 2.0 ** rng.integers(-400, 400, shape),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("data", "metric", "method"), pairwise(DATA, CLASSIC, METHODS), indirect=["method"]
)
def test_awkward_data(method, metric, data):
    rng = np.random.default_rng(1)
    for d, k in [(1, 7), (2, 1), (3, 60), (8, 3), (21, 10)]:
        points = DATA[data](rng, (1240, d))
        check(points[40:], points[:40], k, metric)


def test_random_shapes(method, monkeypatch):
    monkeypatch.setattr(codes, "FEWEST_QUERIES", 10)
    rng = np.random.default_rng(2)
    for _ in range(150):
        n, m, d = (int(np.exp(rng.uniform(0, np.log(top)))) for top in (3000, 150, 100))
        k = int(np.exp(rng.uniform(0, np.log(n + 1))))
        points = DATA[rng.choice(list(DATA))](rng, (n + m, d))
        check(points[:n], points[n:], k, str(rng.choice(CLASSIC)))


@pytest.mark.parametrize(
    ("n", "m", "d", "k"),
    [(30_000, 5, 2, 10_001), (20_000, 300, 16, 20), (3000, 100, 784, 200), (70_000, 2, 1, 70_000)],
)
def test_larger_shapes_with_the_chosen_method(n, m, d, k):
    rng = np.random.default_rng(3)
    check(rng.random((n, d)), rng.random((m, d)), k, threads=2)


def test_more_queries_than_the_tree_has_nodes(method):
    rng = np.random.default_rng(3)
    train, queries = rng.random((50_000, 2)), rng.random((1500, 2))
    distances, rows = nearest_neighbors(train, queries, 4, threads=1)
    assert_same((distances[::30], rows[::30]), by_full_matrix(train, queries[::30], 4, "euclidean"))


@pytest.mark.parametrize("metric", CLASSIC)
def test_queries_far_from_the_training_set(method, metric):
    rng = np.random.default_rng(4)
    queries = rng.random((200, 20))
    queries[::15] += 50
    check(rng.random((3000, 20)), queries, 5, metric)


def test_ties_that_fill_the_list_of_pairs(method):
    corners = np.random.default_rng(4).choice([-0.1, 0.1], (6000, 20))
    check(corners, np.zeros((140, 20)), 2)


def test_totals_that_share_a_square_root_tie(method):
    train = np.array([[1, 2.0**-26], [1, 0]] * 200)
    assert (train[0] ** 2).sum() > (train[1] ** 2).sum()
    for k in (1, 5):
        distances, rows = nearest_neighbors(train, np.zeros((1, 2)), k)
        assert distances.tolist() == [[1] * k]
        assert rows.tolist() == [list(range(k))]


@pytest.mark.parametrize("metric", CLASSIC)
@pytest.mark.parametrize("d", [2, 9, 100])
def test_the_slack_covers_the_worst_rounding(monkeypatch, metric, d):
    """Rounding moves the nearer row away from the query, and the farther one towards it."""
    fitted = codes.fit_grid(np.zeros((1, d)), np.zeros((1, d)), KERNELS[METRICS[metric]])
    monkeypatch.setattr(methods, "fit_grid", lambda *points: fitted._replace(scale=1.0))
    monkeypatch.setattr(methods, "choose", lambda *shape: "scan")
    query = np.full((1, d), 0.499)
    train = np.array([[-100.499] + [-99.499] * (d - 1), [100.501] * d])
    expected = by_full_matrix(train, query, 1, metric)
    assert expected[1].item() == 1
    assert_same(nearest_neighbors(train, query, 1, metric), expected)
    search = GrowingSearch(query, 1, metric)
    search.add(train[:1])
    search.add(train[1:])
    assert_same(search.result(), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.slow
def test_a_big_narrow_array_is_not_widened(method, dtype):
    rng = np.random.default_rng(5)
    train, queries = (255 * rng.random((12_000, 99))).astype(dtype), 255 * rng.random((9, 99))
    check(train, queries, 4)
    if method != "tree":  # A tree holds a copy of its part of the rows.
        tracemalloc.start()
        nearest_neighbors(train, queries, 4)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 4 * train.size


def test_any_layout(method):
    points = np.random.default_rng(6).random((600, 10))
    unaligned = np.frombuffer(b"\0" + points.tobytes(), offset=1).reshape(points.shape)
    layouts = [points[::-2, ::3], np.asfortranarray(points), points.astype(">f8"), unaligned]
    for train in [*layouts, points.astype(np.float16), points.astype(object), points.tolist()]:
        check(train, train[:20], 3)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_parts_and_threads_change_nothing(method, monkeypatch, threads):
    for module in (methods, api):
        monkeypatch.setattr(module, "COPIED_VALUES", 700)
    monkeypatch.setattr(methods, "CODED_VALUES", 3000)
    monkeypatch.setattr(thread_pool, "SHORTEST_SHARE", 100)
    points = np.random.default_rng(7).integers(0, 6, (1200, 5)).astype(float)
    check(points[:1000], points[1000:], 12, threads=threads)


@pytest.mark.parametrize("data", ["lattice", "largest"])
def test_threads_share_out_the_rows_of_a_search_with_few_queries(method, monkeypatch, data):
    sizes, search_parts = [], methods._search_parts
    monkeypatch.setattr(thread_pool, "SHORTEST_SHARE", 100)
    monkeypatch.setattr(
        methods, "_search_parts", lambda *job: sizes.append(len(job[0])) or search_parts(*job)
    )
    points = DATA[data](np.random.default_rng(7), (6002, 2))
    search = GrowingSearch(points[:2], 12, threads=3)
    search.add(points[2:3002])
    search.add(points[3002:])
    assert_same(search.result(), by_full_matrix(points[2:], points[:2], 12, "euclidean"))
    assert sizes.count(1000) == 6


def test_a_tree_that_rules_out_little_gives_way_to_the_scan(monkeypatch):
    scanned = []
    monkeypatch.setattr(methods, "choose", lambda *shape: "tree")
    monkeypatch.setattr(methods, "scan", lambda *job: scanned.append(scan.scan(*job)))
    rng = np.random.default_rng(8)
    check(rng.random((30_000, 1)) * np.ones(30), rng.random((40, 1)) * np.ones(30), 3)
    assert not scanned
    check(rng.random((30_000, 30)), rng.random((40, 30)), 3)
    assert scanned


def test_searches_can_run_side_by_side(method):
    def search(seed):
        points = np.random.default_rng(seed).random((2100, 6))
        check(points[100:], points[:100], 9)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(search, range(12)))


@pytest.mark.parametrize("threads", [1, 3])
def test_workers_cover_the_range_within_their_threads(threads):
    done, used = [], set()

    def task(start, stop):
        done.extend(range(start, stop))
        used.add(threading.get_ident())

    crew = thread_pool.Workers(threads)
    crew.share(task, 100, 1e10)
    assert sorted(done) == list(range(100))
    assert len(used) <= threads


def test_an_error_in_another_thread_is_raised():
    both_started = threading.Barrier(2)

    def task(start, stop):
        both_started.wait(20)
        if threading.current_thread() is not threading.main_thread():
            raise KnnexpError("from the other thread")

    crew = thread_pool.Workers(2)
    with pytest.raises(KnnexpError, match="other thread"):
        crew.share(task, 2, 1e10)


@pytest.mark.parametrize(
    ("data", "metric", "method"),
    pairwise(["uniform", "lattice", "outliers", "sorted"], CLASSIC, METHODS),
    indirect=["method"],
)
def test_a_growing_search_equals_a_whole_one_at_every_size(method, metric, data):
    points = DATA[data](np.random.default_rng(9), (3050, 4)).astype(float)
    train, queries = points[50:], points[:50]
    for k in (2, 25):
        search, added = GrowingSearch(queries, k, metric), 0
        for size in (0, 1, 9, 0, 30, 960, 1, 1999):
            search.add(train[added : added + size])
            added += size
            assert_same(search.result(), by_full_matrix(train[:added], queries, k, metric))


def test_a_growing_search_shares_no_memory_with_its_caller():
    queries = np.zeros((1, 1))
    search = GrowingSearch(queries, 1)
    search.add([[5.0]])
    first = search.result()
    queries += 5
    search.add([[2.0]])
    assert (first[0].item(), search.result()[0].item()) == (5, 2)


def test_a_growing_search_gives_no_result_after_a_bad_block():
    search = GrowingSearch([[0.0]], 1)
    search.add([[5.0]])
    with pytest.raises(KnnexpError, match="Row 2 of the training set holds NaN"):
        search.add([[1.0], [np.nan]])
    with pytest.raises(KnnexpError, match="earlier block"):
        search.result()


@pytest.mark.parametrize("data", ["uniform", "lattice", "shifted", "overflowing"])
@pytest.mark.parametrize("metric", CLASSIC)
def test_nearest_in_each(metric, data):
    rng = np.random.default_rng(10)
    for n, sets, d, k in [(1, 70, 11, 1), (5, 1, 2, 5), (700, 67, 1, 3), (900, 3, 10, 300)]:
        points = DATA[data](rng, ((n + 1) * sets, d)).reshape(n + 1, sets, d)
        train, queries = points[1:], points[0]
        each = [by_full_matrix(train[:, t], queries[[t]], k, metric) for t in range(sets)]
        expected = [np.vstack(part) for part in zip(*each, strict=True)]
        assert_same(nearest_in_each(train, queries, k, metric), expected)


@pytest.mark.parametrize("metric", CLASSIC)
@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
def test_values_without_a_distance_are_refused(method, metric, value, cause):
    good = np.random.default_rng(11).random((500, 3))
    for row, column in [(0, 0), (321, 1), (499, 2)]:
        bad = good.copy()
        bad[row, column] = value
        with pytest.raises(KnnexpError, match=f"Row {row} of the training set holds {cause}"):
            nearest_neighbors(bad, good[:9], 2, metric)
        with pytest.raises(KnnexpError, match=f"Row {row} of the queries holds {cause}"):
            nearest_neighbors(good, bad, 2, metric)
        with pytest.raises(KnnexpError, match=f"Row {row // 5} of the training sets holds {cause}"):
            nearest_in_each(bad.reshape(100, 5, 3), good[:5], 2, metric)
        with pytest.raises(KnnexpError, match=f"Row {row} of the queries holds {cause}"):
            nearest_in_each(good[None], bad, 1, metric)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 5}, "K = 5 exceeds the 4 training rows"),
        ({"k": 0}, "K must be an integer of at least 1"),
        ({"k": 1.5}, "K must be an integer"),
        ({"k": True}, "K must be an integer"),
        ({"metric": "cosin"}, "Unknown metric 'cosin'.*euclidean"),
        ({"threads": 0}, "threads must be an integer of at least 1"),
        ({"queries": np.ones((1, 3))}, "2 columns and the queries have 3"),
        ({"queries": np.ones(2)}, r"shape \(rows, columns\)"),
        ({"train": np.ones((4, 0))}, "at least one column"),
        ({"train": np.ones((0, 2))}, "exceeds the 0 training rows"),
        ({"train": [["a", "b"]]}, "real numbers"),
        ({"train": np.ones((4, 2), complex)}, "real numbers"),
        ({"train": [[1, 2], [3]]}, "array of numbers"),
        ({"train": np.ma.masked_equal(np.eye(2), 0)}, "masked"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(KnnexpError, match=message):
        nearest_neighbors(**{"train": np.ones((4, 2)), "queries": np.ones((1, 2)), "k": 1} | change)


def test_each_training_set_needs_its_query():
    with pytest.raises(KnnexpError, match=r"need queries of shape \(3, 2\)"):
        nearest_in_each(np.ones((4, 3, 2)), np.ones((4, 2)), 1)


def test_no_queries():
    distances, rows = nearest_neighbors(np.ones((4, 2)), np.ones((0, 2)), 3)
    assert distances.shape == rows.shape == (0, 3)
