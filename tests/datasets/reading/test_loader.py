from urllib.error import URLError

import numpy as np
import pytest
from scipy.io import savemat

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.geometry import components_needed
from knnexp.datasets.reading.formats import measure
from knnexp.datasets.reading.loader import load_data
from knnexp.datasets.transforms import principal_axes
from knnexp.search import nearest_neighbors
from knnexp.search.api import without_own_row


@pytest.fixture(autouse=True)
def downloads(monkeypatch, tmp_path):
    """Stand in for a machine that is offline, and record each attempt to download."""
    attempts = []

    def fail(url, path):
        attempts.append(url)
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets._base.urlretrieve", fail)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    return attempts


def leave_one_out_errors(data):
    _, nearest = without_own_row(*nearest_neighbors(data.X, data.X, 2), np.arange(len(data.X)))
    return np.sum(data.y[nearest[:, 0]] != data.y)


def test_digits():
    data = load_data("digits")
    assert data.X.shape == measure("digits") == (1797, 64)
    assert (data.classes, data.image_shape, data.is_table) == (tuple("0123456789"), (8, 8), False)
    assert leave_one_out_errors(data) == 21


def test_faces(faces_home):
    data = load_data("faces")
    assert data.X.shape == measure("faces") == (400, 4096)
    assert len(data.classes) == 40
    assert "AT&T Laboratories Cambridge" in data.notes[0]
    assert leave_one_out_errors(data) == 22
    variances = principal_axes(data.X).variances
    assert len(variances) == 399
    assert variances[:100].sum() / variances.sum() == pytest.approx(0.935, abs=5e-4)
    needed = [components_needed(variances, share) for share in (0.8, 0.9, 0.95, 0.99)]
    assert needed == [27, 66, 123, 260]


def test_offline_it_tries_once_and_says_where_to_put_the_faces(downloads, tmp_path):
    with pytest.raises(KnnexpError, match="no route") as refusal:
        load_data("faces")
    assert len(downloads) == 1
    assert downloads[0] in str(refusal.value)
    assert str(tmp_path / "olivettifaces.mat") in str(refusal.value)


def test_the_original_file_spares_the_download(downloads, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(4096, 400), dtype=np.uint8)
    savemat(tmp_path / "olivettifaces.mat", {"faces": pixels})
    image = load_data("faces").X[7].reshape(64, 64)
    assert np.allclose(image, pixels[:, 7].reshape(64, 64).T / 255)
    assert not downloads


@pytest.mark.parametrize("content", [b"", b"<html>Sign in</html>", b"<html>Sign in</html>" * 50])
def test_a_wrong_original_is_named(tmp_path, content):
    (tmp_path / "olivettifaces.mat").write_bytes(content)
    with pytest.raises(KnnexpError, match=r"olivettifaces\.mat"):
        load_data("faces")


def test_options_that_do_not_apply_are_refused():
    with pytest.raises(KnnexpError, match="leave out --label"):
        load_data("digits", label="y")
