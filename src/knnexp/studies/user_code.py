"""Problems and targets from the user's own Python file, named as `FILE.py:FUNCTION`."""

import runpy
import traceback
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PlainValidator

from knnexp.errors import KnnexpError
from knnexp.problems import Problem, Sample
from knnexp.studies.fields import unknown
from knnexp.targets import Target

# The name of a built-in function, FILE.py:FUNCTION or, from a notebook, the function itself.
Reference = str | Callable[..., Any]


def file_of(reference: Reference) -> Path | None:
    if isinstance(reference, str) and ":" in reference:
        return Path(reference.rpartition(":")[0]).expanduser()
    return None


def built_in_or_own(kind: str, built_in: Mapping[str, Any]) -> PlainValidator:
    def check(reference: Any) -> Reference:
        if callable(reference):
            return reference
        file = file_of(str(reference))
        if file is None and str(reference) not in built_in:
            raise ValueError(f"{unknown(kind, reference, built_in)} Your own is FILE.py:FUNCTION.")
        if file and not file.is_file():
            raise ValueError(f"there is no file {file}. Paths start at the working folder.")
        return reference

    return PlainValidator(check)


def _call(reference: Reference, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == file_of(reference)]
        where = f" in line {lines[-1]}" if lines else ""
        raise KnnexpError(f"{reference} failed{where}: {type(error).__name__}: {error}") from error


@lru_cache(maxsize=16)
def _run_file(file: Path, _source: bytes) -> dict[str, Any]:
    """The source is part of the key, so that a notebook sees an edit."""
    return runpy.run_path(str(file))


def _load(reference: Reference) -> Callable[..., Any]:
    if callable(reference):
        return reference
    file, name = file_of(reference), reference.rpartition(":")[2]
    assert file is not None
    names = _call(reference, _run_file, file, file.read_bytes())
    functions = [key for key, value in names.items() if callable(value)]
    if name not in functions:
        raise KnnexpError(f"{file}: {unknown('function', name, functions)}")
    return names[name]


def _numbers(reference: Reference, name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = _call(reference, np.ascontiguousarray, values, np.float64)
    if array.shape != shape:
        raise KnnexpError(f"{reference} returned {name} of shape {array.shape}, not {shape}.")
    if not np.isfinite(array).all():
        raise KnnexpError(f"{reference} returned NaN or infinity in {name}.")
    return array


def own_problem(reference: Reference) -> Problem:
    """The user's problem, with every sample checked."""
    function = _load(reference)

    def problem(rng: np.random.Generator, n: int, d: int) -> Sample:
        sample = _call(reference, function, rng, n, d)
        if not isinstance(sample, tuple | list) or len(sample) != 2:
            raise KnnexpError(f"{reference} must return two arrays: x and eta.")
        x = _numbers(reference, "x", sample[0], (n, d))
        eta = _numbers(reference, "eta", sample[1], (n,))
        if eta.min() < 0 or eta.max() > 1:
            raise KnnexpError(f"{reference} returned eta outside [0, 1]; it is a probability.")
        return x, eta

    return problem


def own_target(reference: Reference) -> Target:
    """The user's target, with every value checked."""
    function = _load(reference)
    # A copy, in case the function writes to its argument.
    return lambda x: _numbers(reference, "f", _call(reference, function, x.copy()), (len(x),))
