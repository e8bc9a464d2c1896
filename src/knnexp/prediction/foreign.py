"""Other packages' estimators, fitted with our seeds on one thread."""

import io
import random
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.base import BaseEstimator, clone
lazy from sklearn.utils import get_tags

from knnexp.basics.errors import KnnexpError, cause_of
from knnexp.basics.threads import one_thread
from knnexp.prediction import parameters
from knnexp.prediction.fits import Fitter, Predictions
from knnexp.prediction.parameters import parameters_of

# How LightGBM and XGBoost speak of a parameter that they do not know.
_UNKNOWN = re.compile(r'(?:Unknown parameter: |Parameters: \{ ")(\w+)')
# Times and addresses would give a message other bytes in each run.
_PASSING = re.compile(r"\[\d\d:\d\d:\d\d\] ?| at 0x[0-9a-f]+")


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


def _kind(model: Any) -> str | None:
    return get_tags(model).estimator_type if isinstance(model, BaseEstimator) else None


def _one_line(problem: BaseException) -> str:
    text = " ".join(_PASSING.sub("", cause_of(problem)).split())
    return text if len(text) <= 300 else text[:297] + "..."


def _attribute(model: Any, path: str) -> float:
    def step(owner: Any, name: str) -> Any:
        if isinstance(owner, Mapping):
            return owner[name]
        return owner[int(name)] if name.isdigit() else getattr(owner, name)

    try:
        return float(np.asarray(reduce(step, path.split("."), model)).item())
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise KnnexpError(f"{path} cannot be recorded as one number: {cause_of(error)}") from None


class Fit(NamedTuple):
    """How one fit went. A message is empty if there was none."""

    failure: str = ""
    warning: str = ""
    # By attribute. It is empty if nothing was fitted.
    recorded: Mapping[str, float] = {}


@dataclass(frozen=True)
class Foreign(Fitter):
    # Returns it, unfitted.
    make: Callable[[], Any]
    # The study's K and metric, where it takes them.
    study: Mapping[str, Any] = field(default_factory=dict)
    # The attributes to keep from each fit.
    record: tuple[str, ...] = ()
    # With a log, each fit is noted there, and one that fails predicts zeros.
    log: list[Fit] | None = None

    def _fresh(self, seed: int, kind: str | None = None) -> Any:
        model = self.make()
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise KnnexpError(f"{model!r} is not an estimator with `fit` and `predict`.")
        if kind and _kind(model) not in (kind, None):
            raise KnnexpError(f"it is a {_kind(model)}, and this study needs a {kind}.")
        model = clone(model, safe=False)
        if changes := parameters.changes_for_a_fit(model, seed, self.study):
            model.set_params(**changes)
        return model

    def _fit(
        self, kind: str, x: np.ndarray, y: np.ndarray, queries: np.ndarray, seed: int
    ) -> tuple[np.ndarray, dict[str, float]]:
        with _tamed(seed):
            model = self._fresh(seed, kind)
        if kind == "classifier":  # XGBoost needs the classes 0, 1, 2, ... with none left out.
            classes, y = np.unique(y, return_inverse=True)
            if len(classes) == 1:  # Most refuse that, and could learn nothing else from it.
                return np.full(len(queries), classes[0]), {}
        with _tamed(seed + 1):
            # Copies, since it may write to them and the next estimator gets the same data.
            model.fit(x.copy(), y.copy())
            found = np.asarray(model.predict(queries.copy()), np.float64)
        if found.shape not in ((len(queries),), (len(queries), 1)):
            raise KnnexpError(f"it predicted the shape {found.shape} for {len(queries)} points.")
        if not np.isfinite(found := found.ravel()).all():
            raise KnnexpError("it predicted NaN or infinity.")
        if kind == "classifier":
            if not (is_class := np.isin(found, range(len(classes)))).all():
                raise KnnexpError(f"it predicted {found[~is_class][0]:g}, which is not a class.")
            found = classes[found.astype(int)]
        return found, {path: _attribute(model, path) for path in self.record}

    def _predict(
        self, kind: str, x: np.ndarray, y: np.ndarray, queries: np.ndarray, seed: int
    ) -> np.ndarray:
        if self.log is None:
            return self._fit(kind, x, y, queries, seed)[0]
        # LightGBM prints a hundred lines for each fit.
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()):
            try:
                (found, recorded), failure = self._fit(kind, x, y, queries, seed), ""
            except MemoryError, OSError:  # These lie with the machine, and a rerun may not fail.
                raise
            except (Exception, SystemExit) as error:
                found, recorded, failure = np.zeros(len(queries), y.dtype), {}, _one_line(error)
        warning = next((_one_line(w.message) for w in caught if isinstance(w.message, Warning)), "")
        self.log.append(Fit(failure, warning, recorded))
        return found

    def classify(
        self, x: np.ndarray, labels: np.ndarray, queries: np.ndarray, seed: int
    ) -> np.ndarray:
        return self._predict("classifier", x, labels, queries, seed)

    def regress(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray, seed: int) -> Predictions:
        return Predictions(self._predict("regressor", x, y, queries, seed))

    def try_out(self, kind: str | None, d: int) -> np.ndarray:
        """Some predictions. Refuses a wrong parameter or kind, and draws that no seed reaches."""
        model = self._fresh(0, kind)
        parameters.require_known_grid_keys(model)
        kind, x = _kind(model) or kind or "classifier", np.random.default_rng(0).random((260, d))
        data = kind, x[:60], np.arange(60) % 2 if kind == "classifier" else x[-60:, 0], x[60:], 0
        loud = parameters.speaking_up(model)
        plain = replace(
            self, record=(), make=(lambda: model.set_params(**loud)) if loud else self.make
        )
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()) as said:
            warnings.simplefilter("always")
            try:
                first = plain._fit(*data)[0]
            except Exception as error:
                if type(error).__name__ == "InvalidParameterError":
                    raise
                return np.empty(0)  # These few rows may be to blame. If not, the job will say so.
            again = self._fit(*data)[0]
        heard = " ".join([said.getvalue(), *(str(warning.message) for warning in caught)])
        parameters.refuse_undeclared(model, _UNKNOWN.findall(heard))
        if not np.array_equal(first, again):
            raise KnnexpError("it does not repeat. Let it draw from a parameter `random_state`.")
        return first

    def modules(self) -> set[str]:
        """Those that define it and its parts."""
        model = self._fresh(0)
        parts = (model, *parameters_of(model).values())
        return {type(part).__module__ for part in parts} - {"builtins"}
