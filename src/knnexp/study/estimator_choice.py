"""An estimator as a config names it: built in, by its import path, or as the user's function."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, PlainValidator

from knnexp.basics.errors import KnnexpError, cause_of
from knnexp.prediction import ESTIMATORS, Estimator
from knnexp.prediction.foreign import Fit, Foreign
from knnexp.prediction.knn import Knn
from knnexp.prediction.packages import IMPORT_PATH, estimator_class
from knnexp.prediction.parameters import keys_taken, with_tuples
from knnexp.study.axes import label_of
from knnexp.study.keys import plain_value, unknown
from knnexp.study.own_code import (
    Keywords,
    Reference,
    call_own,
    file_of,
    is_own,
    names_taken,
    own_weights,
    running,
)

# The keys of a study that only an estimator with neighbours uses.
NEIGHBOR_KEYS = ("K", "metric")

_FILE_KEY = re.compile(r"(path|file|filename|dir|directory|folder)s?$", re.IGNORECASE)
_FILE_NAME = re.compile(r"[/\\]|\.[A-Za-z]\w*$")
_ATTRIBUTE = r"([A-Za-z0-9]\w*\.)*[A-Za-z]\w*"
_TUPLE = re.compile(r"\(([-+\w., ]*)\)")
# What one fit takes, for the job to ask of a cluster.
_COSTS = ("fit_seconds", "fit_mb")


def _parameter(value: Any) -> Any:
    if isinstance(value, Mapping):
        if "use" in value:
            return EstimatorChoice.read(value)
        return {_parameter(key): _parameter(item) for key, item in value.items()}
    if isinstance(value, str) and (items := _TUPLE.fullmatch(value)):
        value = [item for item in items[1].replace(" ", "").split(",") if item]
    return [*map(_parameter, value)] if isinstance(value, list) else plain_value(value)


def _replace_choices(value: Any, method: Callable[[EstimatorChoice], Any]) -> Any:
    """Parameters may hold further estimators, as those of a pipeline do."""
    if isinstance(value, dict):
        return {key: _replace_choices(item, method) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_choices(item, method) for item in value]
    return method(value) if isinstance(value, EstimatorChoice) else value


def _parts(value: Any) -> list[EstimatorChoice]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [*_parts(item) for item in items]
    return [value, *_parts(value.parameters)] if isinstance(value, EstimatorChoice) else []


def _entries(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each single value at any depth, with the key nearest above it, as in a search's grid."""
    if isinstance(value, dict):
        yield from (*_entries(item, str(name)) for name, item in value.items())
    elif isinstance(value, list | tuple):
        yield from (*_entries(item, key) for item in value)
    else:
        yield key, value


def _refuse_files(parameters: dict[str, Any]) -> None:
    """Another package might unpickle such a file, run it or write over it."""
    for key, value in _entries(parameters):
        if isinstance(value, str) and (_FILE_KEY.search(key) or _FILE_NAME.search(value)):
            raise ValueError(
                f"the parameter {key!r} names a file or a folder, which an estimator from an "
                "import path is not given. Build it in a function of your own, FILE.py:FUNCTION."
            )


class Contender(NamedTuple):
    """One of the estimators that are measured on the same draws."""

    # Its label, if the study has the axis `estimator`.
    at: dict[str, Any]
    rule: Any
    # For one that is fitted anew at each K.
    k: int = 1

    @property
    def is_compared(self) -> bool:
        return "estimator" in self.at

    def new_fits(self) -> list[Fit] | None:
        """How its fits since the last call went, if it is another package's."""
        if not isinstance(self.rule, Foreign) or self.rule.log is None:
            return None
        fits = self.rule.log.copy()
        self.rule.log.clear()
        return fits


def _names(given: Any, key: str, pattern: str, example: str) -> tuple[str, ...]:
    names = tuple(given if isinstance(given, list | tuple) else [given])
    if not all(isinstance(name, str) and re.fullmatch(pattern, name) for name in names):
        raise ValueError(f"{key!r} must be a list such as {example}, not {given!r}.")
    return names


@dataclass(frozen=True)
class EstimatorChoice:
    # From Python it may also be a function, or the estimator itself.
    use: Any
    parameters: dict[str, Any] = field(default_factory=dict)
    fit_seconds: float | None = None
    fit_mb: float | None = None
    # The attributes to keep from each fit.
    record: tuple[str, ...] = ()
    # Which of `NEIGHBOR_KEYS` it gets from the study. None until it is `inspected`.
    takes: tuple[str, ...] | None = None
    # The `parameters` of its study.
    keywords: Keywords = field(default_factory=dict)

    @classmethod
    def read(cls, given: Any) -> EstimatorChoice:
        """It imports nothing: `build` does, and checks what it finds."""
        keys = dict(given) if isinstance(given, Mapping) else {"use": given}
        use, takes = keys.pop("use", None), keys.pop("takes", None)
        record = _names(keys.pop("record", ()), "record", _ATTRIBUTE, "[best_params_.C, n_iter_]")
        if takes is not None:
            takes = _names(takes, "takes", "|".join(NEIGHBOR_KEYS), "[K, metric]")
        parameters = {str(key): _parameter(keys[key]) for key in sorted(keys, key=str)}
        costs = {key: parameters.pop(key) for key in _COSTS if key in parameters}
        for key, cost in costs.items():
            if not (isinstance(cost, int | float) and 0 < cost < 1e9):
                raise ValueError(f"{key} must be a positive number, not {cost!r}.")
        choice = cls(use, parameters, **costs, record=record, takes=takes)
        choice._check()
        return choice

    def _check(self) -> None:
        for key, value in _entries(self.parameters):
            if key.rpartition("__")[2] == "memory" and value is not None:
                raise ValueError(f"the parameter {key!r} would load pickles. Leave it out.")
        if self.is_built_in:
            if self.record:
                raise ValueError(f"{self.use} has nothing to record.")
            known = [parameter.name for parameter in fields(ESTIMATORS[self.use])]  # type: ignore[arg-type]
            for key in self.parameters.keys() - known:
                takes = f"takes only {', '.join(known)}" if known else "takes no parameters"
                raise ValueError(
                    f"{self.use} {takes}, not {key!r}. K and metric belong to the study."
                )
            is_own(self._own_weights())
            self.rule()
        elif isinstance(self.use, str) and IMPORT_PATH.fullmatch(self.use):
            _refuse_files(self.parameters)
        elif hasattr(self.use, "fit") and not isinstance(self.use, type):
            if self.parameters:
                raise ValueError("an estimator object takes no further parameters.")
        elif not (callable(self.use) or is_own(self.use)):
            raise ValueError(
                f"{unknown('estimator', self.use, ESTIMATORS)} Others are an import path, such as "
                "sklearn.svm.SVC, or FILE.py:FUNCTION; with parameters, {use: NAME, KEY: VALUE}."
            )

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.use, str) and self.use in ESTIMATORS

    @property
    def has_neighbors(self) -> bool:
        return self.is_built_in and self.use == "knn"

    @property
    def obstacle(self) -> str:
        """To local sampling."""
        return "" if self.has_neighbors else "an estimator other than knn"

    @property
    def recorded(self) -> dict[str, str]:
        """The attribute behind each quantity that it records."""
        return {path.rpartition(".")[2]: path for path in self.record}

    def inspected(self, keywords: Keywords) -> EstimatorChoice:
        """With `takes` worked out. That runs its code, so the jobs are given the answer."""
        if self.takes is not None or self.is_built_in:
            return self
        written = {key.rpartition("__")[2] for part in _parts(self) for key in part.parameters}
        with running(self.own_code()), self._named():
            if self._is_function:
                takes = tuple(k for k in NEIGHBOR_KEYS if k in names_taken(self.use) - written)
            else:
                takes = keys_taken(replace(self, keywords=keywords).build(), written)
        return replace(self, takes=takes)

    @property
    def _is_function(self) -> bool:
        return bool(file_of(self.use)) or (callable(self.use) and not hasattr(self.use, "fit"))

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise KnnexpError(f"the estimator {label_of(self.use)}: {cause_of(error)}") from None

    def _foreign(self, k: int = 3, metric: str = "euclidean") -> Foreign:
        study = {
            key: x
            for key, x in zip(NEIGHBOR_KEYS, (k, metric), strict=True)
            if key in (self.takes or ())
        }
        if self._is_function:
            return Foreign(
                replace(self, keywords={**self.keywords, **study}).build, {}, self.record
            )
        return Foreign(self.build, study, self.record)

    def rule(self) -> Estimator:
        if weights := self._own_weights():
            return Knn(own_weights(weights, self.keywords))
        return ESTIMATORS[self.use](**self.parameters) if self.is_built_in else self._foreign()

    def _own_weights(self) -> Reference | None:
        weights = self.parameters.get("weights") if self.has_neighbors else None
        return weights if callable(weights) or file_of(weights) else None

    def contender(self, label: Any, k: int, metric: str) -> Contender:
        at = {} if label is None else {"estimator": label}
        rule = self.rule() if self.is_built_in else replace(self._foreign(k, metric), log=[])
        return Contender(at, rule, k)

    def idle(self) -> dict[str, str]:
        taken = NEIGHBOR_KEYS if self.has_neighbors else self.takes or ()
        return {
            key: f"the estimator has no neighbours, or sets its own. Leave the key {key!r} out."
            for key in NEIGHBOR_KEYS
            if key not in taken
        }

    def try_out(self, kind: str | None, d: int) -> list[np.ndarray]:
        """`kind` is `classifier` or `regressor`, if that is known before the data are read."""
        if weights := self._own_weights():
            distances = np.sort(np.random.default_rng(0).random((4, 5)))
            return [own_weights(weights, self.keywords)(distances, d)]
        with self._named():
            return [] if self.is_built_in else [self._foreign().try_out(kind, min(d, 100))]

    def modules(self) -> set[str]:
        """Those that it brings into a study."""
        return set() if self.is_built_in else {"sklearn", "scipy", *self._foreign().modules()}

    def build(self) -> Any:
        """The unfitted estimator of another package, or of the user."""
        parameters = _replace_choices(
            self.parameters, lambda part: replace(part, keywords=self.keywords).build()
        )
        if self.is_built_in:
            raise KnnexpError(f"{self.use} cannot be a part of another estimator.")
        if isinstance(self.use, str) and IMPORT_PATH.fullmatch(self.use):
            return with_tuples(estimator_class(self.use)(**parameters))
        if hasattr(self.use, "fit") and not isinstance(self.use, type):
            return self.use
        return call_own(self.use, self.keywords, parameters)

    def own_code(self) -> list[Reference]:
        return [part._own_weights() or part.use for part in _parts(self)]

    def setting(self) -> Any:
        """Without its costs, which change no number."""
        parameters = _replace_choices(self.parameters, EstimatorChoice.nested_setting)
        parameters |= {"record": [*self.record]} if self.record else {}
        parameters |= {} if self.takes is None else {"takes": [*self.takes]}
        return {"use": self.use, **parameters} if parameters else self.use

    def nested_setting(self) -> dict[str, Any]:
        return self.setting() if self.parameters else {"use": self.use}


KNN = EstimatorChoice("knn")
EstimatorKey = Annotated[
    EstimatorChoice,
    PlainValidator(EstimatorChoice.read),
    Field(description="`knn`, `least_squares`, an import path or `FILE.py:FUNCTION`."),
]
Baseline = Annotated[
    str | None, Field(description="The estimator from which paired differences are taken.")
]
