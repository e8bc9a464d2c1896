"""A stored index must answer as a fresh search does."""

from unittest.mock import patch

import numpy as np
import pytest
from test_metrics import by_definition
from test_search import DATA, METHODS, assert_same, pairwise
from test_ties import METRICS

from knnexp.basics.errors import KnnexpError
from knnexp.search import nearest_neighbors
from knnexp.search.api import RepeatedSearch
from knnexp.search.fast import engine, thread_pool


@pytest.fixture
def index_method(request, monkeypatch):
    wanted = request.param
    monkeypatch.setattr(engine, "fastest", lambda times: wanted if wanted in times else "direct")
    monkeypatch.setattr(engine._Index, "_tree_time", lambda index, k: 0)
    monkeypatch.setattr(thread_pool, "SHORTEST_SHARE", 1e4)


@pytest.mark.parametrize(
    ("data", "metric", "index_method"),
    pairwise(["uniform", "booleans", "lattice", "duplicates", "outliers"], METRICS, METHODS),
    indirect=["index_method"],
)
def test_each_search_equals_the_definition(index_method, data, metric):
    for d in (3, 12):
        queries, train = np.split(DATA[data](np.random.default_rng(0), (1571, d)) * 1.0, [70])
        search = RepeatedSearch(train)
        for asked, k in [
            (queries[:1], 2),
            (queries[1:2], 2),
            (queries, 1),
            (queries[:9] + 0.3, 20),
            (queries[:3] + 500, 5),
            (queries[:2] * 0, 5),
            (queries[:1], len(train)),
        ]:
            found = search.nearest(asked, k, metric, threads=3)
            assert_same(found, by_definition(train, asked, k, metric))


@pytest.mark.parametrize(("d", "maker"), [(3, "TreeSearch"), (40, "code_rows")])
def test_the_index_is_made_once_and_not_for_a_single_search(d, maker):
    queries, train = np.split(np.random.default_rng(1).random((30_008, d), np.float32), [8])
    search, calls = RepeatedSearch(train), []
    with patch.object(engine, maker, wraps=getattr(engine, maker)) as make:
        for k in (5, 5, 1, 9):
            assert_same(search.nearest(queries, k), nearest_neighbors(train, queries, k))
            calls.append(make.call_count)
    assert calls == [0, 1, 1, 1]


@pytest.mark.parametrize(("free_columns", "trees"), [(1, 1), (30, 0)])
def test_wide_rows_get_a_tree_only_if_it_prunes(free_columns, trees):
    points = np.random.default_rng(2).random((40_005, free_columns)) * np.ones(30)
    queries, train = np.split(points, [5])
    search = RepeatedSearch(train)
    with patch.object(engine, "TreeSearch", wraps=engine.TreeSearch) as build:
        for _ in range(3):
            assert_same(search.nearest(queries, 3), by_definition(train, queries, 3, "euclidean"))
    assert build.call_count == trees


def test_a_bad_row_is_refused_every_time():
    search = RepeatedSearch(np.array([[0.0], [np.nan]]))
    for _ in range(3):
        with pytest.raises(KnnexpError, match="Row 1 of the training set holds NaN"):
            search.nearest(np.zeros((1, 1)), 1)
