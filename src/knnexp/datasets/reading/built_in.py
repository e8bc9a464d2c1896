"""The two data sets that go by a name: scikit-learn's digits and the Olivetti faces."""

import os
import socket
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import joblib
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from sklearn import datasets

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.formats import reading
from knnexp.datasets.records import Data

_FACES_URL = "https://ndownloader.figshare.com/files/5976027"
_FACES_ORIGINAL = "olivettifaces.mat"
_FACES_CACHE = "olivetti_py3.pkz"
_PATIENCE_SECONDS = 8


def load_digits() -> Data:
    X, y = datasets.load_digits(return_X_y=True)
    credit = "The digits are E. Alpaydin and C. Kaynak's, as bundled with scikit-learn."
    return _images(X, y, side=8, credit=credit)


def load_faces() -> Data:
    """Load the faces from scikit-learn's data folder, downloading them the first time."""
    home = Path(datasets.get_data_home())
    if (home / _FACES_ORIGINAL).is_file() and not (home / _FACES_CACHE).exists():
        _cache_original(home)
    # A firewall that drops packets would hold the loader, which sets no timeout, for minutes.
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_PATIENCE_SECONDS)
    try:
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            # The loader insists on one retry, and warns first. As an error, that stops it.
            warnings.filterwarnings("error", "Retry downloading")
            X, y = datasets.fetch_olivetti_faces(return_X_y=True, n_retries=1)
    except (OSError, UserWarning) as error:
        raise KnnexpError(
            f"The Olivetti faces are not in {home}, and the download failed "
            f"({error.__context__ or error}). Fetch {_FACES_URL} on a machine that is online and "
            f"save it as {home / _FACES_ORIGINAL}, or set SCIKIT_LEARN_DATA to a folder with "
            f"that file or with {_FACES_CACHE}."
        ) from error
    finally:
        socket.setdefaulttimeout(usual_timeout)
    credit = "The Olivetti faces are by courtesy of AT&T Laboratories Cambridge."
    return _images(X, y, side=64, credit=credit)


def _cache_original(home: Path) -> None:
    """Store the original file as the loader does after a download."""
    original = home / _FACES_ORIGINAL
    with reading(original):
        try:
            faces = loadmat(original).get("faces")
        except (MatReadError, IndexError):
            faces = None
        if np.shape(faces) != (4096, 400):
            raise KnnexpError(f"{original} does not hold the faces. Fetch it from {_FACES_URL}.")
        # Another job may be looking for the cache, and must not find half of it.
        partial = home / f"{_FACES_CACHE}.{os.getpid()}"
        joblib.dump(faces.T.copy(), partial)
        partial.replace(home / _FACES_CACHE)


def _images(X: np.ndarray, y: np.ndarray, side: int, credit: str) -> Data:
    return Data(
        np.ascontiguousarray(X),
        y.astype(np.int64),
        classes=tuple(str(code) for code in range(y.max() + 1)),
        notes=(credit,),
        image_shape=(side, side),
    )
