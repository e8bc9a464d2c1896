"""The plain search serves a new metric, and every metric if numba's compiler is switched off."""

import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from knnexp import KNNClassifier, KnnexpError, KNNRegressor, run_study
from knnexp.search import (
    METRICS,
    GrowingSearch,
    nearest_in_each,
    nearest_neighbors,
    paired_distances,
)
from knnexp.search.metrics import Metric, Minkowski


class Blend(Metric):
    """Halfway between the Euclidean and the Chebyshev distance."""

    def between(self, a, b):
        return (np.linalg.norm(a - b, axis=1) + abs(a - b).max(axis=1)) / 2

    def diagonal(self, d):
        return (np.sqrt(d) + 1) / 2


@pytest.fixture
def blend(monkeypatch):
    with pytest.raises(KnnexpError, match="Unknown metric"):
        paired_distances([[0]], [[1]], "blend")
    monkeypatch.setitem(METRICS, "blend", Blend())
    return "blend"


def test_a_new_metric_serves_every_search(blend):
    train, queries = np.random.default_rng(0).integers(9, size=(2, 60, 3))
    matrix = (cdist(queries, train) + cdist(queries, train, "chebyshev")) / 2
    rows = np.argsort(matrix, axis=1, kind="stable")[:, :7]
    growing = GrowingSearch(queries, 7, blend)
    for block in np.split(train, [2, 30]):
        growing.add(block)
    sets = np.repeat(train[:, None], len(queries), axis=1)
    whole = nearest_neighbors(train, queries, 7, blend)
    for distances, found in (whole, nearest_in_each(sets, queries, 7, blend), growing.result()):
        assert np.array_equal(found, rows)
        assert distances == pytest.approx(np.take_along_axis(matrix, rows, axis=1))
    assert paired_distances(queries, train, blend) == pytest.approx(matrix.diagonal())
    model = KNNRegressor(7, metric=blend).fit(train, np.arange(60))
    assert model.predict(queries) == pytest.approx(rows.mean(axis=1))


@pytest.mark.parametrize(
    "settings",
    [
        {"simulation": "nn_distance", "n": 20, "trials": 200},
        {"simulation": "pair_distance", "trials": 200},
        {"simulation": "knn_error", "problem": "ramp", "n": 20, "test_points": 20},
    ],
)
def test_a_new_metric_serves_every_study_without_another_metrics_theory(blend, settings):
    ours, l2, largest = (
        run_study(settings, d=9, metric=metric) for metric in (blend, "euclidean", "chebyshev")
    )
    assert largest.distance[0] < ours.distance[0] < l2.distance[0]
    assert "distance_exact" not in ours


def test_a_subclass_of_a_tuned_metric_measures_in_its_own_way():
    class Doubled(Minkowski):
        def between(self, a, b):
            return 2 * super().between(a, b)

    assert nearest_neighbors([[3, 4]], [[0, 0]], 1, Doubled(2))[0] == 10


@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_the_plain_distance_has_the_bits_of_the_tuned_one(p):
    train, queries = np.random.default_rng(0).normal(size=(2, 50, 33))
    distances, rows = nearest_neighbors(train, queries, 1, Minkowski(p))
    assert np.array_equal(Minkowski(p).between(train[rows[:, 0]], queries), distances[:, 0])


def use_every_kind_of_kernel():
    train, queries = np.random.default_rng(1).integers(4, size=(2, 80, 3)) / 3
    model = KNNClassifier(4, weights="distance").fit(train, np.arange(80) % 3)
    arrays = [model.predict(queries), model.predict_proba(queries), model.predict(None)]
    for metric in ("manhattan", "cosine", "l4.7"):
        arrays += nearest_neighbors(train, queries, 5, metric)
    error = {"simulation": "knn_error", "problem": "ramp", "d": 2, "trials": 3, "test_points": 8}
    studies = [
        {"simulation": "nn_distance", "d": 3, "n": 50, "trials": 40},
        error | {"n": 400, "K": [3, 301]},
        error | {"n": 10**9, "K": 5},
    ]
    return arrays, [pd.DataFrame(run_study(study)) for study in studies]


@pytest.mark.slow
def test_the_numbers_are_the_same_with_the_compiler_switched_off(tmp_path):
    code = (
        "import pathlib, pickle, sys, test_plain; "
        "pathlib.Path(sys.argv[1]).write_bytes(pickle.dumps(test_plain.use_every_kind_of_kernel()))"
    )
    subprocess.run(
        [sys.executable, "-c", code, tmp_path / "results"],
        cwd=Path(__file__).parent,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        check=True,
    )
    arrays, tables = pickle.loads((tmp_path / "results").read_bytes())
    usual_arrays, usual_tables = use_every_kind_of_kernel()
    for array, usual in zip(arrays, usual_arrays, strict=True):
        np.testing.assert_array_equal(array, usual, strict=True)
    for table, usual in zip(tables, usual_tables, strict=True):
        pd.testing.assert_frame_equal(table, usual, check_exact=True)
