from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from knnexp.datasets import geometry
from knnexp.datasets.geometry import (
    components_needed,
    intrinsic_dimension,
    principal_axes,
)
from knnexp.search.api import nearest_neighbors, without_own_row
from knnexp.theory.limits import bayes_range


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(200, 7), (9, 50), (12, 12)])
@pytest.mark.parametrize("shift", [0, 1e6])
def test_principal_axes_match_scikit_learn(rng, monkeypatch, shape, shift):
    monkeypatch.setattr(geometry, "_BLOCK_VALUES", 100)
    X = rng.normal(size=shape) * rng.uniform(1, 5, shape[1])
    rank = min(shape[0] - 1, shape[1])
    pca = PCA(rank, svd_solver="full").fit(X)
    mean, axes, variances = principal_axes(X + shift)
    assert np.allclose(mean - shift, pca.mean_, atol=1e-8)
    assert np.allclose(variances, pca.explained_variance_)
    assert np.allclose(axes, pca.components_, atol=1e-6)


def test_null_components_are_dropped(rng):
    flat = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 10))
    assert principal_axes(flat)[1].shape == (3, 10)
    assert principal_axes(np.full((7, 3), 0.1))[1].shape == (0, 3)
    assert principal_axes(np.full((2, 3), 0.1))[1].shape == (0, 3)


def test_bytes_do_not_wrap_around(rng):
    X = rng.integers(256, size=(50, 4), dtype=np.uint8)
    assert np.allclose(principal_axes(X)[2], np.linalg.eigvalsh(np.cov(X.T))[::-1])


def test_components_needed():
    variances = np.array([0.5, 0.3, 0.1, 0.1])
    assert [components_needed(variances, s) for s in (0.5, 0.51, 0.8, 0.9, 1)] == [1, 2, 2, 3, 4]


@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_dimension_of_a_cube_turned_in_a_larger_space(rng, d):
    turn = np.linalg.qr(rng.normal(size=(12, d)))[0]
    estimates = intrinsic_dimension(rng.random((3000, d)) @ turn.T, rng, threads=1)
    assert estimates == pytest.approx({"twonn": d, "levina_bickel": d}, rel=0.13)


def test_dimension_of_a_rolled_sheet_with_or_without_copies(rng):
    angle, height = rng.uniform(3, 12, 2000), rng.uniform(0, 20, 2000)
    sheet = np.column_stack([angle * np.cos(angle), angle * np.sin(angle), height])
    plain = intrinsic_dimension(sheet, rng, threads=1)
    assert plain == pytest.approx({"twonn": 2, "levina_bickel": 2}, rel=0.1)
    assert intrinsic_dimension(np.repeat(sheet, 3, axis=0), rng, threads=1) == pytest.approx(plain)


@pytest.mark.parametrize(("side", "d"), [(1000, 1), (40, 2), (12, 3)])
def test_dimension_of_a_lattice(rng, side, d):
    lattice = np.array(list(product(range(side), repeat=d))) * 0.1
    estimates = intrinsic_dimension(lattice, rng, threads=1)
    assert estimates == pytest.approx({"twonn": d, "levina_bickel": d}, rel=0.35)


@pytest.mark.parametrize("X", [np.ones((50, 3)), np.tile(np.eye(3), (20, 1)), np.eye(30)])
def test_no_estimate_without_distinct_distances(rng, X):
    assert intrinsic_dimension(X, rng, threads=1) == {"twonn": None, "levina_bickel": None}


@pytest.mark.parametrize("classes", [2, 3, 40])
@pytest.mark.parametrize("bayes", [0, 0.01, 0.2, 0.45])
def test_the_lower_end_is_reached_when_wrong_classes_are_equally_likely(classes, bayes):
    shares = np.array([1 - bayes, *[bayes / (classes - 1)] * (classes - 1)])
    one_nn = 1 - np.sum(shares**2)
    assert bayes_range(one_nn, classes) == pytest.approx((bayes, one_nn))


def test_bayes_range_stops_at_guessing():
    assert bayes_range(0.6, 2) == (0.5, 0.5)
    assert bayes_range(1, 4) == (0.75, 0.75)


@pytest.mark.parametrize("k", [1, 3, 20])
def test_leave_one_out_among_many_copies(rng, k):
    X = rng.integers(3, size=(60, 2)).astype(float)
    rows = rng.permutation(60)[:40]
    matrix = cdist(X, X)
    np.fill_diagonal(matrix, np.inf)
    distances, indices = without_own_row(*nearest_neighbors(X, X[rows], k + 1), rows)
    assert np.array_equal(indices, np.argsort(matrix[rows], kind="stable")[:, :k])
    assert np.allclose(distances, np.sort(matrix[rows])[:, :k])
