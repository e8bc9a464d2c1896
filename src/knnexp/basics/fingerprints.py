"""Fingerprints of files and of code, so that an edit reruns or recompiles what uses it."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# The libraries that can change a result, by the names under which they are imported.
NUMERICAL = ("numpy", "pandas", "scikit-learn", "scipy")
_LIBRARIES = {name: name for name in (*NUMERICAL, "matplotlib", "pyarrow")}
_LIBRARIES["sklearn"] = "scikit-learn"

# A module's name, or a file.
Root = str | Path


def file_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _imports(nodes: Iterable[ast.AST], package: list[str]) -> Iterator[str]:
    """Each name that may be a module, also if it is imported lazily or inside a function."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else []
            module = ".".join(filter(None, [*parents, node.module]))
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            yield from _imports(node.orelse, package)
        elif not isinstance(node, ast.expr):
            yield from _imports(ast.iter_child_nodes(node), package)


@cache
def _imports_of(file: Path) -> set[str]:
    if file.suffix != ".py":
        return set()
    package = file.parent.relative_to(PACKAGE.parent).parts if PACKAGE in file.parents else ()
    return set(_imports(ast.parse(file.read_bytes()).body, list(package)))


@cache
def _files_of(name: str) -> list[Path]:
    """What importing this name runs: its module, and the packages above it."""
    top, *parts = name.split(".")
    if top != PACKAGE.name:
        return []
    paths = [PACKAGE.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]
    files = [f for path in paths for f in (path / "__init__.py", path.with_suffix(".py"))]
    files = [file for file in files if file.is_file()]
    # The package finds its own public names on first use, so those could be anywhere.
    return sorted(PACKAGE.rglob("*.py")) if len(files) == 1 else files


def sources(*roots: Root) -> tuple[set[Path], set[str]]:
    """The files and the libraries that these import, in any way and at any depth."""
    waiting = [f for root in roots for f in (_files_of(root) if isinstance(root, str) else [root])]
    files, packages = set(), set()
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            for name in _imports_of(file):
                waiting += _files_of(name)
                packages.add(name.partition(".")[0])
    return files, {_LIBRARIES[name] for name in packages & _LIBRARIES.keys()}


_digest_once = cache(file_digest)
_version_once = cache(version)


def source_digest(*files: Path, versions: Iterable[str] = ()) -> str:
    parts = [*sorted(map(_digest_once, files)), *versions]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


@cache
def code_digest(
    *roots: Root, libraries: tuple[str, ...] = (), without: tuple[str, ...] = ()
) -> str:
    """A hash of the `sources`, and of the versions of their libraries and of these.

    The modules in `without` are left out, for a job whose output they cannot change.
    """
    files, imported = sources(*roots)
    files -= {_files_of(name)[-1] for name in without}
    return source_digest(*files, versions=map(_version_once, sorted(imported.union(libraries))))
