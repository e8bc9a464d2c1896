"""The decorators of every numba kernel, and a cache that spares each job the compiling.

numba's `cache=True` alone misses an edit to a kernel that is called from another file, and raises
when no folder is writable. So each kernel's folder is named after all the source that it uses.
"""

import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

import numba
from numba.extending import overload, register_jitable

from knnexp.basics.fingerprints import source_digest, sources
from knnexp.search.numba_internals import (
    CPU_FEATURES,
    NO_ALLOCATION,
    NO_ENTRANCE,
    load_carefully,
)

at = numba.uint64  # numba checks a signed index for a minus sign, which slows a tight loop.
_turn = threading.local()  # Holds a lock from a miss in the cache until the call returns.


@cache
def _cache_folder(source: Path) -> Path | None:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    places = [source.parent / "__pycache__", Path(home, "knnexp")]
    if numba.config.CACHE_DIR:
        places = [Path(numba.config.CACHE_DIR, "knnexp")]
    target = (*CPU_FEATURES, numba.__version__, f"{numba.config.BOUNDSCHECK} {numba.config.OPT}")
    build = source_digest(*sources(source)[0], versions=target)
    for folder in (place / f"{source.stem}-{build}" for place in places):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _wait_for_turn(folder: Path) -> None:
    """Of the jobs that start together, one compiles and the rest wait. It only saves time."""
    from filelock import FileLock

    _turn.held = ExitStack()
    with suppress(OSError, NotImplementedError):
        _turn.held.enter_context(FileLock(f"{folder}.lock", timeout=60))


def kernel(function: Callable[..., Any], **options: bool) -> Any:
    """Compile `function` on first use. It releases the GIL and keeps to IEEE arithmetic."""
    folder = _cache_folder(Path(function.__code__.co_filename))
    # numba reads this setting here and now, so other code keeps its own.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        jit = numba.njit(nogil=True, error_model="numpy", cache=bool(folder), **options)
        compiled = jit(function)
    finally:
        numba.config.CACHE_DIR = usual
    if folder:
        load_carefully(compiled, partial(_wait_for_turn, folder))

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except (pickle.UnpicklingError, EOFError, OSError):  # The cache is cut short, or full.
            shutil.rmtree(str(folder), ignore_errors=True)
            return compiled(*arguments)
        finally:
            if held := vars(_turn).pop("held", None):
                held.close()

    # From another kernel, the call is to the function itself.
    overload(call, strict=False, jit_options={"error_model": "numpy"})(lambda *_: function)
    call.stats = lambda: compiled.stats  # type: ignore[attr-defined]
    return call


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes no arrays, and so is spared counting the references to them."""
    return kernel(function, **NO_ALLOCATION)


# A part of a lean kernel, cached inside its callers; and one too hot to pay for a call.
step = register_jitable(error_model="numpy", **NO_ALLOCATION, **NO_ENTRANCE)
inlined_step = register_jitable(
    error_model="numpy", forceinline=True, **NO_ALLOCATION, **NO_ENTRANCE
)


def step_by_metric(steps: dict[type, Callable[..., Any]], inlined: bool = False) -> Any:
    """One step that stands for several. The class of its last argument, the metric, picks one.

    numba compiles a kernel for each class apart, so no metric pays for the code of another.
    """

    def chosen(*_arguments: Any) -> Any:
        raise TypeError("Only a kernel can call a step.")

    options = {"error_model": "numpy", "forceinline": inlined, **NO_ALLOCATION, **NO_ENTRANCE}
    overload(chosen, strict=False, jit_options=options)(
        lambda *kinds: steps[getattr(kinds[-1], "instance_class", int)]
    )
    return chosen


@step
def zero() -> int:
    """0 as a plain integer. Given the constant, numba would compile a step once more for it."""
    return numba.int64(0)
