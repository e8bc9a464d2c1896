import numpy as np
import pytest
from sklearn.decomposition import PCA

from knnexp.datasets import transforms
from knnexp.datasets.transforms import principal_axes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(200, 7), (9, 50), (12, 12)])
@pytest.mark.parametrize("shift", [0, 1e6])
def test_principal_axes_match_scikit_learn(rng, monkeypatch, shape, shift):
    monkeypatch.setattr(transforms, "_BLOCK_VALUES", 100)
    X = rng.normal(size=shape) * rng.uniform(1, 5, shape[1])
    rank = min(shape[0] - 1, shape[1])
    pca = PCA(rank, svd_solver="full").fit(X)
    mean, axes, variances = principal_axes(X + shift)
    assert np.allclose(mean - shift, pca.mean_, atol=1e-8)
    assert np.allclose(variances, pca.explained_variance_)
    assert np.allclose(axes, pca.components_, atol=1e-6)


def test_null_components_are_dropped(rng):
    flat = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 10))
    assert principal_axes(flat).axes.shape == (3, 10)
    assert principal_axes(np.full((7, 3), 0.1)).axes.shape == (0, 3)
    assert principal_axes(np.full((2, 3), 0.1)).axes.shape == (0, 3)


def test_bytes_do_not_wrap_around(rng):
    X = rng.integers(256, size=(50, 4), dtype=np.uint8)
    assert np.allclose(principal_axes(X).variances, np.linalg.eigvalsh(np.cov(X.T))[::-1])
