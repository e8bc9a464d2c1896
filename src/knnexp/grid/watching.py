"""See which of the user's files their own code imports or reads, through Python's audit hooks."""

import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from knnexp.basics.fingerprints import PACKAGE

_SYSTEM = (sysconfig.get_path("stdlib"), "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__"}

# What has been opened, for each watch that is under way.
_watches: list[set[str]] = []


def _is_library(file: str) -> bool:
    path = Path(file)
    return (
        file.startswith("<frozen")
        or any(map(path.is_relative_to, _SYSTEM))
        or not _LIBRARY_FOLDERS.isdisjoint(path.parts)
    )


def _is_for_user(frame: FrameType | None) -> bool:
    """What knnexp reads for itself does not count, nor what a library reads as it is imported."""
    while frame and not Path(file := frame.f_code.co_filename).is_relative_to(PACKAGE):
        if not _is_library(file):
            return True
        if frame.f_code.co_name == "<module>":
            break
        frame = frame.f_back
    return False


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watches or isinstance(arguments[0], int):
        return
    if not arguments[2] & (os.O_WRONLY | os.O_CREAT) and _is_for_user(sys._getframe(1)):
        file = os.fsdecode(arguments[0])
        with suppress(ValueError):  # An import opens the bytecode in place of the source.
            file = importlib.util.source_from_cache(file)
        count_as_used([file])


def count_as_used(files: Sequence[str | Path]) -> None:
    for opened in _watches:
        opened.update(map(os.path.abspath, files))  # Resolving would follow links.


@cache
def _start_listening() -> None:
    sys.addaudithook(_listen)  # A hook cannot be removed.


def _as_named(file: Path, folders: list[Path]) -> Path:
    """From the working folder where it can be, so that the project may be moved."""
    for base in (Path(), *folders):
        if file.is_relative_to(whole := os.path.abspath(base)):  # noqa: PTH100
            return base / file.relative_to(whole)
    return file


class _NeighborFinder:
    """Finds modules in these folders, for the user's code alone.

    On `sys.path` they would also serve libraries, for which a stray coverage.py is not meant.
    """

    def __init__(self, *folders: Path) -> None:
        self.folders = [str(folder.absolute()) for folder in folders]
        self.served: set[str] = set()

    def find_spec(self, name: str, parent: object, _target: object = None) -> ModuleSpec | None:
        if parent or name in sys.stdlib_module_names or not _is_for_user(sys._getframe(1)):
            return None
        local, installed = PathFinder.find_spec(name, self.folders), PathFinder.find_spec(name)
        # As in Python's own search, a mere folder gives way to a real package.
        if not local or (installed and installed.origin and not local.origin):
            return None
        self.served.add(name)
        return local


@contextmanager
def watching(code: list[Path]) -> Iterator[list[Path]]:
    """Let the code in these files import its neighbours. The list ends up with all that it used."""
    used: list[Path] = []
    if not code:
        yield used
        return
    _start_listening()
    opened: set[str] = set()
    before, no_bytecode = set(sys.modules), sys.dont_write_bytecode
    folders = [file.parent for file in code]
    finder = _NeighborFinder(*folders, Path())
    sys.meta_path.insert(0, finder)
    # Bytecode would hide an edit that follows within a second.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    _watches.append(opened)
    try:
        yield used
    finally:
        _watches.pop()
        sys.dont_write_bytecode = no_bytecode
        sys.meta_path.remove(finder)
        files = [Path(file) for file in sorted(opened) if not _is_library(file)]
        files = [file for file in files if file.is_file() and not file.is_relative_to(PACKAGE)]
        used += [_as_named(file, folders) for file in files]
        # Forget the user's modules, so that the next watch sees them imported, and sees an edit.
        for name in set(sys.modules) - before:
            origin = getattr(getattr(sys.modules[name], "__spec__", None), "origin", None)
            if name.partition(".")[0] in finder.served or Path(origin or "") in files:
                del sys.modules[name]
