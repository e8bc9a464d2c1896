"""The decorator of every numba kernel, and the cache that spares each job the compiling.

numba's own `cache=True` will not do. It misses an edit to a kernel that is called from another
file, jobs that start together can mix up its index, and it raises when no folder is writable.
"""

import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.typing.templates import infer_global

_PACKAGES = Path(__file__).parents[2]
_STEPS: list[Any] = []
_IMPORT = re.compile(rb"^(?:from|import) (knnexp[\w.]*)", re.MULTILINE)

at = numba.uint64  # numba checks a signed index for a minus sign, which slows a tight loop.


def kernel(function: Callable[..., Any], **options: bool) -> Any:
    """Compile `function` on first use. It releases the GIL and keeps to IEEE arithmetic."""
    compiled = numba.njit(
        function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    compiled._cache = _KernelCache(function)
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes no arrays, and so is spared counting the references to them."""
    return kernel(function, _nrt=False)


def step(function: Callable[..., Any]) -> Any:
    """A part of a lean kernel. It is cached inside its callers."""
    return _step(function)


def inlined_step(function: Callable[..., Any]) -> Any:
    """A step that runs so often that a call would cost too much."""
    return _step(function, forceinline=True)


def _step(function: Callable[..., Any], **options: bool) -> Any:
    """Python sees the plain function. Kernels see a compiled one that has no Python entrance."""
    options |= {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(function, error_model="numpy", **options)
    infer_global(function, numba.types.Dispatcher(compiled))
    _STEPS.append(compiled)  # numba itself keeps only a weak reference.
    return function


@step
def zero() -> int:
    """0 as a plain integer. Given the constant, numba would compile a step once more for it."""
    return numba.int64(0)


def _fingerprint(source: Path) -> bytes:
    """Hash a file together with every knnexp module that it imports, directly or not."""
    digest = hashlib.sha256()
    files = [source]
    for file in files:
        text = file.read_bytes()
        digest.update(text)
        for module in _IMPORT.findall(text):
            path = _PACKAGES.joinpath(*module.decode().split("."))
            found = sorted(path.glob("*.py")) if path.is_dir() else [path.with_suffix(".py")]
            files += [new for new in found if new not in files and new.exists()]
    return digest.digest()


class _KernelCache(NullCache):
    """One file for each kernel, signature and CPU, replaced in one step and checked on loading."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = Path(function.__code__.co_filename)
        self.name = f"{function.__module__}.{function.__name__}"
        self.fingerprint = _fingerprint(source)
        self.turn = ExitStack()  # Holds the lock from a miss until the kernel is saved.
        user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        self.folders = [source.parent / "__pycache__", Path(user_cache, "knnexp")]
        if numba.config.CACHE_DIR:
            self.folders = [Path(numba.config.CACHE_DIR, "knnexp")]

    def _file_name(self, signature: Any, codegen: Any) -> str:
        build = (signature, codegen.magic_tuple(), numba.__version__, sys.version)
        options = (numba.config.BOUNDSCHECK, numba.config.OPT)
        return f"{self.name}-{hashlib.sha256(repr((build, options)).encode()).hexdigest()[:16]}.nbk"

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self.fingerprint + code).digest()

    def _load(self, name: str, context: Any) -> Any:
        for folder in self.folders:
            with suppress(OSError):
                saved = (folder / name).read_bytes()
                seal, code = saved[:32], saved[32:]
                if seal == self._seal(code):
                    rtsys.initialize(context)
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def _wait_for_turn(self) -> None:
        """Of the jobs that start together, one compiles and the rest wait. It only saves time."""
        from filelock import FileLock

        for folder in self.folders:
            with suppress(OSError, NotImplementedError):
                self.turn.enter_context(FileLock(folder / f"{self.name}.lock", timeout=30))
                return

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        if (loaded := self._load(name, context)) is None:
            self._wait_for_turn()
            if (loaded := self._load(name, context)) is not None:
                self.turn.close()
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        with self.turn:
            if result.library.has_dynamic_globals:  # Such code holds this process's addresses.
                return
            code = dumps(result._reduce())
            for folder in self.folders:
                with suppress(OSError):
                    folder.mkdir(parents=True, exist_ok=True)
                    draft = folder / f"{uuid.uuid4().hex}.tmp"
                    draft.write_bytes(self._seal(code) + code)
                    draft.replace(folder / self._file_name(signature, result.codegen))
                    return
