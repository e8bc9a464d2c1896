from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from knnexp import diagnose
from knnexp.datasets.geometry import components_needed, intrinsic_dimension


@pytest.fixture
def rng():
    return np.random.default_rng(0)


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


@pytest.mark.parametrize(
    ("draw", "curse"),
    [
        (lambda rng: rng.normal(size=(90, 4)), "mild"),
        (lambda rng: rng.random((500, 2)) @ rng.normal(size=(2, 80)), "mild"),
        (lambda rng: rng.integers(2, size=(900, 6)), "mild"),
        (lambda rng: rng.random((500, 12)) @ rng.normal(size=(12, 80)), "softened"),
        (lambda rng: rng.exponential(size=(100, 30)), "applies"),
        (lambda rng: rng.lognormal(size=(500, 100)), "applies"),
        (lambda rng: rng.lognormal(0, 2, (1000, 30)), "applies"),
        (lambda rng: pd.DataFrame(rng.integers(60, size=(500, 4))).map("v{}".format), "applies"),
    ],
)
def test_the_curse_needs_no_label(draw, curse):
    found = diagnose(draw(np.random.default_rng(7)))
    assert found.profile["curse"] == curse and found.profile["knn_helps"] is None
    assert found.table.empty and "--label" in found.findings.splitlines()[0]


def test_the_geometry_against_a_distance_matrix():
    x = np.random.default_rng(7).exponential(size=(400, 25))
    p, distances = diagnose(x).profile, squareform(pdist(x)) + np.diag(np.full(400, np.inf))
    ratio = np.median(distances.min(axis=1)) / np.median(pdist(x))
    assert p["neighbor_ratio"] == pytest.approx(ratio, rel=0.01)
    assert p["shuffled_ratio"] == pytest.approx(1, abs=0.03)
    counts = np.bincount(distances.argsort(axis=1)[:, :5].ravel(), minlength=400)
    assert p["hubness"] == pytest.approx(stats.skew(counts))


def test_no_dimension_is_estimated_above_the_number_of_columns(rng):
    p = diagnose(pd.DataFrame(rng.integers(2, size=(300, 8)))).profile
    assert all((p[name] or 0) <= 8 for name in ("twonn", "levina_bickel"))
