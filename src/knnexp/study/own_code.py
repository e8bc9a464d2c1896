"""Functions from the user's own Python file, named as `FILE.py:FUNCTION`. Every call is checked."""

import ast
import runpy
import sys
import threading
import traceback
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PlainValidator

from knnexp.basics.errors import KnnexpError
from knnexp.distributions import Distribution, with_keys
from knnexp.prediction.knn import checked_weights
from knnexp.problems import DrawSample, Sample
from knnexp.study.keys import unknown
from knnexp.study.own_files import is_library, require_listed, watching
from knnexp.targets import Function

# The name of a built-in function, FILE.py:FUNCTION or, from a notebook, the function itself.
Reference = str | Callable[..., Any]
# The study's `parameters`. Each function gets those that it names.
Keywords = Mapping[str, Any]

# Otherwise a config could hand its parameters to any function, such as one that runs a command.
_WRAP_IT = "Call it from a function in a file of your own."


def file_of(reference: Reference | None) -> Path | None:
    if isinstance(reference, str) and ":" in reference:
        return Path(reference.rpartition(":")[0]).expanduser()
    return None


def is_own(reference: Any) -> bool:
    """Whether it names a function in a file. Raises ValueError unless that is the user's own."""
    if not (file := file_of(reference)):
        return False
    if not file.is_file():
        raise ValueError(f"there is no file {file}. Paths start at the working folder.")
    if file.suffix != ".py":
        raise ValueError(f"{file} is not run, because its name does not end in .py.")
    if is_library(str(file.resolve())):
        raise ValueError(f"{file} belongs to Python or to an installed package. {_WRAP_IT}")
    return True


def built_in_or_own(kind: str, built_in: Mapping[str, Any]) -> PlainValidator:
    def check(reference: Any) -> Reference:
        if not (callable(reference) or is_own(reference) or str(reference) in built_in):
            raise ValueError(f"{unknown(kind, reference, built_in)} Your own is FILE.py:FUNCTION.")
        return reference

    return PlainValidator(check)


def _call(reference: Reference, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        file = _files.get(str(file_of(reference)))
        lines = [frame.lineno for frame in frames if Path(frame.filename) == file]
        where = f" in line {lines[-1]}" if lines else ""
        raise KnnexpError(f"{reference} failed{where}: {type(error).__name__}: {error}") from error


# For as long as one study uses them: where each file is, and what it has defined.
_files: dict[str, Path] = {}
_namespaces: dict[Path, dict[str, Any]] = {}
_loading = threading.Lock()


@contextmanager
def running(references: Iterable[Reference]) -> Iterator[list[Path]]:
    """Load the user's files afresh. The list ends up with the files that they imported or read.

    Their code may change the working folder, which is changed back at the end.
    """
    code = [file for file in map(file_of, references) if file]
    _files.update({str(file): file.absolute() for file in code})
    _namespaces.clear()
    try:
        with watching(code) as used, chdir(Path.cwd()):
            yield used
    finally:
        _namespaces.clear()


def _is_borrowed(function: Any) -> bool:
    """Whether the file has merely imported it from a library. An estimator's class may be."""
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    if not module or hasattr(function, "fit"):
        return False
    is_exported = any(value is function for value in vars(module).values())
    return is_exported and is_library(getattr(module, "__file__", None) or "<frozen>")


def _load(reference: Reference) -> Callable[..., Any]:
    if callable(reference):
        return reference
    named, name = file_of(reference), reference.rpartition(":")[2]
    file = _files[str(named)]
    with _loading:
        if file not in _namespaces:
            require_listed(file)
            _namespaces[file] = _call(reference, _run_source, file)
        names = _namespaces[file]
    functions = [key for key, value in names.items() if callable(value)]
    if name not in functions:
        raise KnnexpError(f"{named}: {unknown('function', name, functions)}")
    if _is_borrowed(names[name]):
        raise KnnexpError(f"{named} only imports {name} from a library. {_WRAP_IT}")
    return names[name]


def _run_source(file: Path) -> dict[str, Any]:
    """runpy would also run bytecode or a zip archive under this name, which no one can read."""
    ast.parse(file.read_bytes(), file)
    if zipfile.is_zipfile(file):
        raise ValueError("it is a zip archive")
    return runpy.run_path(str(file))


def _own(reference: Reference, keywords: Keywords) -> Callable[..., Any]:
    def call(*arguments: Any, **always: Any) -> Any:
        function = _call(reference, with_keys, _load(reference), keywords)
        return _call(reference, partial(function, **always), *arguments)

    return call


def call_own(reference: Reference, keywords: Keywords, parameters: Keywords) -> Any:
    """An estimator's function. It gets its own `parameters` whether it names them or not."""
    return _own(reference, keywords)(**parameters)


def names_taken(reference: Any) -> set[str]:
    """Those of its parameters, if it is a function of the user's."""
    if not (callable(reference) or file_of(reference)):
        return set()
    return set(_call(reference, signature, _load(reference)).parameters)


def _numbers(reference: Reference, name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = _call(reference, np.ascontiguousarray, values, np.float64)
    if array.shape != shape:
        raise KnnexpError(f"{reference} returned {name} of shape {array.shape}, not {shape}.")
    if not np.isfinite(array).all():
        raise KnnexpError(f"{reference} returned NaN or infinity in {name}.")
    return array


def _odds(reference: Reference, values: Any, n: int) -> np.ndarray:
    """(n,) for two classes, however they come, and (n, M) for more."""
    classes = _call(reference, np.shape, values)[1:2]
    eta = _numbers(reference, "eta", values, (n, *classes) if classes > (1,) else (n,))
    if eta.min() < 0 or eta.max() > 1:
        raise KnnexpError(f"{reference} returned eta outside [0, 1]; it is a probability.")
    if eta.ndim == 1:
        return eta
    total = eta.sum(axis=1, keepdims=True)
    if abs(worst := total.flat[abs(total - 1).argmax()] - 1) > 1e-5:
        raise KnnexpError(
            f"{reference} returned a row of eta that adds up to {worst + 1:g}, not 1."
        )
    return eta[:, 1].copy() if classes == (2,) else eta / total


def own_problem(reference: Reference, keywords: Keywords) -> DrawSample:
    def problem(rng: np.random.Generator, n: int, d: int) -> Sample:
        sample = _own(reference, keywords)(rng, n, d)
        if not isinstance(sample, tuple | list) or len(sample) != 2:
            raise KnnexpError(f"{reference} must return two arrays: x and eta.")
        return _numbers(reference, "x", sample[0], (n, d)), _odds(reference, sample[1], n)

    return problem


def own_distribution(reference: Reference, keywords: Keywords) -> Distribution:
    def draw(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
        x = _numbers(reference, "x", _own(reference, keywords)(rng, n, d), (n, d))
        return x.take(rng.permutation(n), axis=0)  # It may return one cluster after another.

    return Distribution(draw, "points of your own distribution")


# The functions below hand over a copy, in case the user's function writes to its argument.


def own_eta(reference: Reference, keywords: Keywords) -> Function:
    return lambda x: _odds(reference, _own(reference, keywords)(x.copy()), len(x))


def own_target(reference: Reference, keywords: Keywords) -> Function:
    return lambda x: _numbers(reference, "f", _own(reference, keywords)(x.copy()), (len(x),))


def own_weights(reference: Reference, keywords: Keywords) -> Callable[..., np.ndarray]:
    def weigh(distances: np.ndarray, d: int) -> np.ndarray:
        found = _own(reference, {**keywords, "d": d})(distances.copy())
        return checked_weights(_numbers(reference, "weights", found, distances.shape), reference)

    return weigh


def require_foreseen(used: Iterable[Path], foreseen: Iterable[str]) -> None:
    """A file that the try-out did not see is not in the recipe, so an edit would go unnoticed."""
    if unseen := sorted(set(map(str, used)) - set(foreseen)):
        raise KnnexpError(
            f"your function used {unseen[0]}, but not when it was tried on a few points, so an "
            "edit of that file would go unnoticed. List it under the study's key `inputs`."
        )
