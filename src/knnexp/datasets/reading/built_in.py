"""The two data sets that go by a name: the digits and the faces."""

import socket
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
lazy from scipy.io import loadmat
lazy from sklearn import datasets

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.formats import reading
from knnexp.datasets.records import Data

_FACES_URL = "https://ndownloader.figshare.com/files/5976027"
_FACES_CREDIT = "The Olivetti faces are by courtesy of AT&T Laboratories Cambridge."
_PATIENCE_SECONDS = 8


def load_digits() -> Data:
    X, y = datasets.load_digits(return_X_y=True)
    credit = "The digits are E. Alpaydin and C. Kaynak's, as bundled with scikit-learn."
    return _images(X, y, side=8, credit=credit)


def load_faces() -> Data:
    """Load the faces from scikit-learn's data folder, downloading them the first time."""
    if (original := Path(datasets.get_data_home(), "olivettifaces.mat")).is_file():
        return _read_original(original)
    # A firewall that drops packets would hold the loader, which sets no timeout, for minutes.
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_PATIENCE_SECONDS)
    try:
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            # The loader insists on one retry, and warns first. As an error, that stops it.
            warnings.filterwarnings("error", "Retry downloading")
            X, y = datasets.fetch_olivetti_faces(return_X_y=True, n_retries=1)
    except (OSError, UserWarning) as error:
        fault = f"The download of the Olivetti faces failed ({error.__context__ or error})."
        advice = f"Fetch {_FACES_URL} on a machine that is online, and save it as {original}"
        raise KnnexpError(f"{fault} {advice} or in the folder SCIKIT_LEARN_DATA.") from error
    finally:
        socket.setdefaulttimeout(usual_timeout)
    return _images(X, y, side=64, credit=_FACES_CREDIT)


def _read_original(path: Path) -> Data:
    """Scale and turn the pictures as scikit-learn does after a download."""
    with reading(path):
        X = loadmat(path)["faces"].T.reshape(400, 64, 64).transpose(0, 2, 1).astype(np.float32)
    X = (X - X.min()) / np.ptp(X)
    return _images(X.reshape(400, -1), np.arange(400) // 10, side=64, credit=_FACES_CREDIT)


def _images(X: np.ndarray, y: np.ndarray, side: int, credit: str) -> Data:
    classes, shape = tuple(map(str, range(y.max() + 1))), (side, side)
    return Data(X.copy("C"), y.astype(np.int64), classes, notes=(credit,), image_shape=shape)
