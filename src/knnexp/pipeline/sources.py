"""Fingerprints of code, so that an edit reruns exactly the jobs that use it."""

import hashlib
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^\s*from (knnexp[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_PACKAGE_IMPORT = re.compile(r"^\s*(?:from|import) (\w+)", re.MULTILINE)
# The libraries that can change a result, by the names under which they are imported.
NUMERICAL = ("numpy", "pandas", "scikit-learn", "scipy")
_LIBRARIES = {name: name for name in (*NUMERICAL, "matplotlib", "pyarrow")}
_LIBRARIES["sklearn"] = "scikit-learn"


def file_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_of(module: str) -> Path | None:
    path = PACKAGE.parent.joinpath(*module.split("."))
    return next((f for f in (path.with_suffix(".py"), path / "__init__.py") if f.is_file()), None)


@cache
def _imported_by(file: Path) -> list[Path]:
    modules = []
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]
    return [found for found in map(_file_of, modules) if found]


def source_files(*roots: str) -> list[Path]:
    """The files that these modules import, directly or not, and those that match these patterns.

    A root is a module such as `knnexp.tables.pooling` or a pattern such as `figures/styles/*`.
    """
    files: list[Path] = []
    for root in roots:
        files += PACKAGE.glob(root) if "/" in root else filter(None, [_file_of(root)])
    for file in files:
        if file.suffix == ".py":
            files += [new for new in dict.fromkeys(_imported_by(file)) if new not in files]
    return sorted({file for file in files if file.is_file()})


@cache
def _libraries_of(file: Path) -> set[str]:
    text = file.read_text(encoding="utf-8") if file.suffix == ".py" else ""
    return {_LIBRARIES[name] for name in _PACKAGE_IMPORT.findall(text) if name in _LIBRARIES}


_digest_once = cache(file_digest)
_version_once = cache(version)


@cache
def code_digest(*roots: str, libraries: tuple[str, ...] = ()) -> str:
    """A hash of `source_files`, and of the versions of these libraries and those they import."""
    files = source_files(*roots)
    used = sorted(set(libraries).union(*map(_libraries_of, files)))
    parts = [*map(_digest_once, files), *map(_version_once, used)]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]
