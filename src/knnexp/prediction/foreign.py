"""Other packages' estimators: found by an import path, and fitted with our seeds on one thread.

Importing a module already runs its code. So a package is vetted before it is imported, and a class
before it is called.
"""

import random
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from knnexp.basics.errors import KnnexpError, cause_of
from knnexp.basics.threads import one_thread
from knnexp.prediction.fits import Fitter, Predictions

# No part is private: a package's __main__ would start its program.
IMPORT_PATH = re.compile(r"(?!.*\b(tests?|conftest|setup)\.)[A-Za-z]\w*(\.[A-Za-z]\w*)+", re.ASCII)
_IMPORTS_SKLEARN = re.compile(rb"^\s*(from|import) sklearn\b", re.MULTILINE)
_INSTEAD = "For anything else, name a function of your own as FILE.py:FUNCTION."

_installed = cache(packages_distributions)


def packages_of(module: str) -> list[str]:
    """The installed packages that provide this module."""
    top = module.partition(".")[0]
    known = {"sklearn": ["scikit-learn"], "knnexp": ["knnexp"]}  # Spares a slow search.
    return known.get(top) or list(_installed().get(top, []))


def _builds_on_sklearn(top: str) -> bool:
    if not (spec := find_spec(top)):
        return False
    folders = spec.submodule_search_locations or []
    files = (file for folder in folders for file in Path(folder).rglob("*.py"))
    return any(
        _IMPORTS_SKLEARN.search(f.read_bytes())
        for f in (files if folders else [Path(spec.origin or "")])
    )


@cache
def estimator_class(path: str) -> type:
    from sklearn.base import BaseEstimator

    module, _, name = path.rpartition(".")
    top = module.partition(".")[0]
    if not (IMPORT_PATH.fullmatch(path) and packages_of(top) and _builds_on_sklearn(top)):
        raise KnnexpError(
            f"{path} is not in an installed package that builds on scikit-learn. {_INSTEAD}"
        )
    try:
        found = getattr(import_module(module), name)
    except Exception as error:
        raise KnnexpError(f"{path} cannot be imported: {cause_of(error)}") from None
    if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
        raise KnnexpError(f"{path} is not a scikit-learn estimator class. {_INSTEAD}")
    return found


@contextmanager
def _tamed(seed: int) -> Iterator[None]:
    """Some estimators draw from the global streams. That is why no two share a process."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        with one_thread():
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def _parameters(model: Any) -> dict[str, Any]:
    """With those of its parts."""
    return model.get_params() if hasattr(model, "get_params") else {}


def _kind(model: Any) -> str | None:
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    return get_tags(model).estimator_type if isinstance(model, BaseEstimator) else None


@dataclass(frozen=True)
class Foreign(Fitter):
    # Returns it, unfitted.
    make: Callable[[], Any]

    def _fresh(self, seed: int, kind: str | None = None) -> Any:
        from sklearn.base import clone

        model = self.make()
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise KnnexpError(f"{model!r} is not an estimator with `fit` and `predict`.")
        if kind and _kind(model) not in (kind, None):
            raise KnnexpError(f"it is a {_kind(model)}, and this study needs a {kind}.")
        model, changes = clone(model, safe=False), {}
        for place, (key, value) in enumerate(sorted(_parameters(model).items())):
            if key.endswith("random_state") and value is None:
                changes[key] = (seed + place) % 2**31
            elif key.endswith("n_jobs") and value not in (None, 1):
                changes[key] = 1
        if changes:
            model.set_params(**changes)
        return model

    def _predict(
        self, kind: str, x: np.ndarray, y: np.ndarray, queries: np.ndarray, seed: int
    ) -> np.ndarray:
        with _tamed(seed):
            model = self._fresh(seed, kind)
        # Most classifiers refuse a single class, and could learn nothing else from it.
        if kind == "classifier" and y.min() == y.max():
            return np.full(len(queries), y[0])
        with _tamed(seed + 1):
            # Copies, since it may write to them and the next estimator gets the same data.
            model.fit(x.copy(), y.copy())
            found = np.asarray(model.predict(queries.copy()), np.float64)
        if found.shape not in ((len(queries),), (len(queries), 1)):
            raise KnnexpError(f"it predicted the shape {found.shape} for {len(queries)} points.")
        if not np.isfinite(found).all():
            raise KnnexpError("it predicted NaN or infinity.")
        return found.ravel()

    def classify(
        self, x: np.ndarray, labels: np.ndarray, queries: np.ndarray, seed: int
    ) -> np.ndarray:
        found = self._predict("classifier", x, labels, queries, seed)
        if not (
            is_class := (found == found.round()) & (found >= 0) & (found <= max(1, labels.max()))
        ).all():
            raise KnnexpError(f"it predicted {found[~is_class][0]:g}, which is not a class.")
        return found.astype(np.int64)

    def regress(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray, seed: int) -> Predictions:
        return Predictions(self._predict("regressor", x, y, queries, seed))

    def try_out(self, kind: str | None, d: int) -> np.ndarray:
        """Some predictions. Refuses a wrong parameter or kind, and draws that no seed reaches."""
        kind = _kind(self._fresh(0, kind)) or kind or "classifier"
        x = np.random.default_rng(0).random((260, d))
        y = np.arange(60) % 2 if kind == "classifier" else x[-60:, 0]
        try:
            with warnings.catch_warnings(action="ignore"):
                first, again = (self._predict(kind, x[:60], y, x[60:], 0) for _ in range(2))
        except Exception as error:
            if type(error).__name__ == "InvalidParameterError":
                raise
            return np.empty(0)  # These few rows may be to blame. If not, the job will say so.
        if not np.array_equal(first, again):
            raise KnnexpError("it does not repeat. Let it draw from a parameter `random_state`.")
        return first

    def packages(self) -> set[str]:
        model = self._fresh(0)
        modules = {type(part).__module__ for part in (model, *_parameters(model).values())}
        return {"scikit-learn", "scipy"}.union(*map(packages_of, modules - {"builtins"}))
