"""The decorators for compiled code, and the cache that saves each job from compiling it again.

A *kernel* is a compiled function that Python can call. A *step* is one that only kernels call.

numba's `cache=True` alone misses an edit to a kernel that is called from another file, and raises
when no folder is writable. So a kernel's cache folder is named after all the source that it uses.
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
lazy from filelock import FileLock

from knnexp.basics.fingerprints import source_digest, sources
from knnexp.search.numba_internals import cpu_features, known_options, speed_up_loading

IS_COMPILING = not numba.config.DISABLE_JIT
CPU_FEATURES = cpu_features()
# Counting the references to arrays would take much of the time of the inner loops.
_NO_ALLOCATION = known_options(_nrt=False)
_STEP_OPTIONS = {"error_model": "numpy", **known_options(_nrt=False, no_cfunc_wrapper=True)}

at = numba.uint64  # x[at(i)] is faster than x[i], because numba need not check for a negative i.
_turn = threading.local()  # The lock that a thread holds while it compiles a kernel.


@cache
def _cache_folder(source: Path) -> Path | None:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    places = [source.parent / "__pycache__", Path(home, "knnexp")]
    if numba.config.CACHE_DIR:
        places = [Path(numba.config.CACHE_DIR, "knnexp")]
    settings = numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT, _STEP_OPTIONS
    build = source_digest(*sources(source)[0], versions=[*CPU_FEATURES, str(settings)])
    for folder in (place / f"{source.stem}-{build}" for place in places):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _wait_for_turn(lock: str) -> None:
    """Take the folder's lock, so that one job compiles and the others then load its result."""
    _turn.held = ExitStack()
    with suppress(OSError, NotImplementedError):
        _turn.held.enter_context(FileLock(lock, timeout=60))


def kernel(function: Callable[..., Any], **options: bool) -> Any:
    """Compile `function` on first use. It releases the GIL and keeps to IEEE arithmetic."""
    if not IS_COMPILING:
        return function
    folder = _cache_folder(Path(function.__code__.co_filename))
    # numba reads this setting only while it decorates, so it is put back for other code.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        jit = numba.njit(nogil=True, error_model="numpy", cache=bool(folder), **options)
        compiled = jit(function)
    finally:
        numba.config.CACHE_DIR = usual
    wait = partial(_wait_for_turn, f"{folder}.lock")
    must_lock = folder and not speed_up_loading(compiled, wait)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            if must_lock and tuple(map(numba.typeof, arguments)) not in compiled.signatures:
                wait()
            return compiled(*arguments)
        except pickle.UnpicklingError, EOFError, OSError:  # A damaged file, or a full disk.
            shutil.rmtree(str(folder), ignore_errors=True)
            return compiled(*arguments)
        finally:
            if held := vars(_turn).pop("held", None):
                held.close()

    # Let other kernels call this one too.
    overload(call, strict=False, jit_options={"error_model": "numpy"})(lambda *_: function)
    call.stats = lambda: compiled.stats  # type: ignore[attr-defined]
    return call


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that creates no arrays. It is faster, as numba then counts no references."""
    return kernel(function, **_NO_ALLOCATION)


# A step creates no arrays either. An inlined one is copied into its callers, which saves the call.
step = register_jitable(**_STEP_OPTIONS)
inlined_step = register_jitable(forceinline=True, **_STEP_OPTIONS)


def step_by_metric(steps: dict[type, Callable[..., Any]], inlined: bool = False) -> Any:
    """Make a step that runs one of `steps`, chosen by the class of its last argument, the metric.

    The choice is made while compiling, so it takes no time during the search.
    """

    def chosen(*_arguments: Any) -> Any:
        raise TypeError("Only a kernel can call a step.")

    overload(chosen, strict=False, jit_options={"forceinline": inlined, **_STEP_OPTIONS})(
        lambda *kinds: steps[getattr(kinds[-1], "instance_class", int)]
    )
    return chosen


@step
def zero() -> int:
    """0 as an ordinary integer. numba would compile a step a second time for the literal 0."""
    return numba.int64(0)
