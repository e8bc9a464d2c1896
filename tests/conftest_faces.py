"""The Olivetti faces (AT&T Laboratories Cambridge) for tests, without a network."""

import os
from pathlib import Path

import joblib
import pytest
from scipy.io import loadmat


@pytest.fixture
def faces_home(tmp_path_factory, monkeypatch):
    """A scikit-learn data folder that holds the faces, with SCIKIT_LEARN_DATA pointing at it."""
    original = os.environ.get("KNNEXP_FACES_MAT")
    if not original:
        pytest.skip("needs the Olivetti faces: set KNNEXP_FACES_MAT to olivettifaces.mat's path")
    home = tmp_path_factory.mktemp("scikit_learn_data")
    joblib.dump(loadmat(Path(original))["faces"].T.copy(), home / "olivetti_py3.pkz")
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(home))
    return home
