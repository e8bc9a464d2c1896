"""Problems, targets and estimators from the user's own Python file, named as `FILE.py:FUNCTION`."""

import ast
import pickle
import runpy
import sys
import threading
import traceback
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PlainValidator

from knnexp.basics.errors import KnnexpError
from knnexp.problems import DrawSample, Sample, uniform_cube
from knnexp.study.keys import unknown
from knnexp.study.own_files import is_library, require_listed, watching
from knnexp.targets import Function

# The name of a built-in function, FILE.py:FUNCTION or, from a notebook, the function itself.
Reference = str | Callable[..., Any]

# How many samples of five points are compared between two loads of a file.
_SAMPLES = 20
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


def call_own(reference: Reference, **keywords: Any) -> Any:
    return _call(reference, partial(_load(reference), **keywords))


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


def own_problem(reference: Reference) -> DrawSample:
    """The user's problem, with every sample checked."""

    def problem(rng: np.random.Generator, n: int, d: int) -> Sample:
        sample = _call(reference, _load(reference), rng, n, d)
        if not isinstance(sample, tuple | list) or len(sample) != 2:
            raise KnnexpError(f"{reference} must return two arrays: x and eta.")
        return _numbers(reference, "x", sample[0], (n, d)), _odds(reference, sample[1], n)

    return problem


def own_target(reference: Reference) -> Function:
    """The user's target, with every value checked."""

    def f(x: np.ndarray) -> np.ndarray:
        # It gets a copy, in case it writes to its argument.
        return _numbers(reference, "f", _call(reference, _load(reference), x.copy()), (len(x),))

    return f


def try_problem(reference: Reference, problem: DrawSample, d: int) -> list[np.ndarray]:
    """Refuse a problem whose samples are not a function of `rng`, or not a random one.

    Returns some samples, enough to tell it from another problem.
    """

    def sample(seed: int, n: int = 5) -> Sample:
        return problem(np.random.default_rng(seed), n, d)

    def is_fixed(n: int) -> bool:
        one, other = (np.sort(sample(seed, n)[0], axis=0) for seed in (0, 1))
        return np.array_equal(one, other)

    first = sample(0)  # This loads the file, whose top may seed the global stream.
    global_stream = pickle.dumps(np.random.get_state())  # noqa: NPY002
    if not all(map(np.array_equal, first, sample(0))):
        raise KnnexpError(f"{reference} does not repeat. Draw from its `rng` alone.")
    # Five rows of a few levels may match by chance.
    if is_fixed(5) and is_fixed(1000):
        raise KnnexpError(
            f"{reference} ignores its `rng`: it returns the same points in every trial. Draw from "
            "`rng`, or hand on a seed such as random_state=rng.integers(2**31)."
        )
    if pickle.dumps(np.random.get_state()) != global_stream:  # noqa: NPY002
        raise KnnexpError(
            f"{reference} draws from np.random, which all threads share. Draw from its `rng` alone."
        )
    return [
        array for seed in range(_SAMPLES if file_of(reference) else 0) for array in sample(seed)
    ]


def try_target(reference: Reference, f: Function, d: int) -> list[np.ndarray]:
    """Refuse a target whose value at a point depends on anything but that point.

    Returns some values, enough to tell it from another target.
    """
    x = uniform_cube(np.random.default_rng(0), (5, d))
    values = f(x)
    if not np.array_equal(values, f(x)):
        raise KnnexpError(f"{reference} is random. Set the key 'noise' for that.")
    alone = np.concatenate([f(point[None]) for point in x])
    if not np.allclose(alone, values, rtol=0, atol=1e-4 * abs(values).max()):
        raise KnnexpError(
            f"{reference} gives a point another value when it comes with other points. Work out "
            "each value from its own row of x."
        )
    rngs = map(np.random.default_rng, range(_SAMPLES if file_of(reference) else 0))
    return [f(uniform_cube(rng, (5, d))) for rng in rngs]


def require_foreseen(used: Iterable[Path], foreseen: Iterable[str]) -> None:
    """A file that the try-out did not see is not in the recipe, so an edit would go unnoticed."""
    if unseen := sorted(set(map(str, used)) - set(foreseen)):
        raise KnnexpError(
            f"your function used {unseen[0]}, but not when it was tried on a few points, so an "
            "edit of that file would go unnoticed. List it under the study's key `inputs`."
        )
