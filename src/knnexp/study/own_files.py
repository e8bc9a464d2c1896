"""See which files the user's own code imports or reads, and keep it to source that can be read."""

import ast
import importlib
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.fingerprints import PACKAGE, file_digest

# `knnexp verify` sets this variable to the hashes of the only Python files that may be run.
LISTED_CODE = "KNNEXP_LISTED_CODE"

_PYTHON = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
_SYSTEM = (*_PYTHON, "/etc", "/proc", "/sys", "/usr/bin", "/usr/lib", "/usr/share")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
# A folder that is handed to a function with such a name is a data set in several files.
_READERS = ("read", "load", "open", "scan", "dataset")

# For each watch that is under way: whether each file that it has seen was only read.
_watches: list[dict[str, bool]] = []


@cache
def is_library(file: str) -> bool:
    """Whether it belongs to the system, to any Python's standard library, or to a package."""
    path = Path(file)
    return (
        file.startswith("<frozen")
        or any(map(path.is_relative_to, (str(PACKAGE), *_SYSTEM)))
        or not _LIBRARY_FOLDERS.isdisjoint(path.parts)
        or any(map(_holds_a_standard_library, path.parents))
    )


@cache
def _holds_a_standard_library(folder: Path) -> bool:
    return os.path.isfile(folder / "encodings" / "aliases.py")  # noqa: PTH113


def _is_for_user(frame: FrameType | None) -> bool:
    """What knnexp reads for itself does not count, nor what a library reads as it is imported."""
    while frame and not Path(file := frame.f_code.co_filename).is_relative_to(PACKAGE):
        if not is_library(file):
            return True
        if frame.f_code.co_name == "<module>":
            break
        frame = frame.f_back
    return False


def require_listed(code: str | Path) -> None:
    if LISTED_CODE in os.environ and file_digest(code) not in os.environ[LISTED_CODE].split():
        raise KnnexpError(f"{code} is not among the manifest's Python files, so it is not run.")


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "import", "sqlite3.connect") or not _watches:
        return
    # Only the import of a compiled module names its file. Python's own modules are opened.
    name = arguments[event == "import"]
    if not isinstance(name, str | bytes | os.PathLike) or not _is_for_user(sys._getframe(1)):
        return
    file = os.fsdecode(name).removeprefix("file:").partition("?mode=")[0]  # SQLite takes a URI.
    if is_library(os.path.abspath(file)):  # noqa: PTH100
        return
    if file.endswith(".pyc"):  # It may differ from its source, which Python then reads instead.
        raise FileNotFoundError(f"{file} is bytecode, and knnexp runs only source")
    is_written = event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT)
    if not is_written and (event == "import" or file.endswith((".py", ".pyw"))):
        require_listed(file)
    count_as_used([file], is_only_read=not is_written)


def count_as_used(files: Iterable[str | Path], is_only_read: bool = True) -> None:
    for file in map(os.path.abspath, files):  # Resolving would follow links.
        for seen in _watches:
            seen[file] = seen.get(file, True) and is_only_read


@cache
def _start_listening() -> None:
    sys.addaudithook(_listen)  # A hook cannot be removed.


def files_in(place: Path) -> list[Path]:
    """The file itself, or all that a folder holds."""
    return sorted(filter(Path.is_file, place.rglob("*"))) if place.is_dir() else [place]


def _count_arguments(frame: FrameType, _event: str, _value: object) -> None:
    """Called whenever a function starts. One that the user's code calls may be handed a file."""
    if frame.f_back and not is_library(frame.f_back.f_code.co_filename):
        for value in frame.f_locals.values():
            for item in value if isinstance(value, list | tuple) else [value]:
                if type(item) is str or isinstance(item, Path):
                    with suppress(OSError, ValueError, AttributeError):  # It is no path.
                        is_read = item and frame.f_code.co_name.startswith(_READERS)
                        count_as_used(files_in(Path(item)) if is_read else [item])


def _strings_in(code: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):
        nodes = ast.walk(ast.parse(code.read_bytes()))
        yield from (n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is str)


@contextmanager
def noting_names(code: list[Path]) -> Iterator[None]:
    """Inside a watch, also count the files that the user's code names or passes on.

    Compiled libraries, such as those for Parquet and HDF5, open files where Python cannot see it.
    This slows every call, so the libraries should have been imported before.
    """
    if not code:
        yield
        return
    usual, start = sys.gettrace(), Path.cwd()
    sys.settrace(_count_arguments)
    try:
        yield
    finally:
        sys.settrace(usual)
    imported = (Path(file) for file in _watches[-1] if file.endswith(".py"))
    for file in {*(start / file for file in code), *filter(Path.is_file, imported)}:
        count_as_used(base / text for text in _strings_in(file) for base in (start, file.parent))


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
    """Let the code in these files import its neighbours. The list ends up with all that it read."""
    used: list[Path] = []
    if not code:
        yield used
        return
    _start_listening()
    seen: dict[str, bool] = {}
    before, no_bytecode = set(sys.modules), sys.dont_write_bytecode
    folders = [file.parent for file in code]
    finder = _NeighborFinder(*folders, Path())
    sys.meta_path.insert(0, finder)
    sys.dont_write_bytecode = True  # It would never be read.
    importlib.invalidate_caches()
    _watches.append(seen)
    try:
        yield used
    finally:
        _watches.pop()
        sys.dont_write_bytecode = no_bytecode
        sys.meta_path.remove(finder)
        read = (file for file in sorted(seen) if seen[file] and os.path.isfile(file))  # noqa: PTH113
        files = [Path(file) for file in read if not is_library(file)]
        used += [_as_named(file, folders) for file in files]
        # Forget the user's modules, so that the next watch sees them imported, and sees an edit.
        for name in set(sys.modules) - before:
            origin = getattr(getattr(sys.modules[name], "__spec__", None), "origin", None)
            if name.partition(".")[0] in finder.served or Path(origin or "") in files:
                del sys.modules[name]
