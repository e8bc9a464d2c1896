"""Find another package's estimator class by its import path.

Importing a module already runs its code. So a package is vetted before it is imported, and a class
before it is called.
"""

import json
import re
from functools import cache
from importlib import import_module
from importlib.metadata import distributions, packages_distributions
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

lazy from sklearn.base import BaseEstimator

from knnexp.basics.errors import KnnexpError, cause_of

# No part is private: a package's __main__ would start its program.
IMPORT_PATH = re.compile(r"(?!.*\b(tests?|conftest|setup)\.)[A-Za-z]\w*(\.[A-Za-z]\w*)+", re.ASCII)
_IMPORTS_SKLEARN = re.compile(rb"^\s*(from|import) sklearn\b", re.MULTILINE)
_INSTEAD = "For anything else, name a function of your own as FILE.py:FUNCTION."

_installed = cache(packages_distributions)
# These spare a slow search.
_USUAL = {"sklearn": "scikit-learn", "scipy": "scipy", "numpy": "numpy", "knnexp": "knnexp"}


def _source_files(top: str) -> list[Path]:
    if not (spec := find_spec(top)):
        return []
    folders = spec.submodule_search_locations or []
    files = [*Path(folder).rglob("*.py") for folder in folders]
    return sorted(files) if folders else [Path(spec.origin or "")]


@cache
def _editable_project(top: str) -> str | None:
    """The name of the project that has put this package in place with `pip install -e`."""
    if top in _USUAL or not (spec := find_spec(top)) or "site-packages" in str(spec.origin):
        return None
    for project in distributions():
        origin = json.loads(project.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable") and project.name != "knnexp":
            folder = Path(url2pathname(urlparse(origin["url"]).path)).resolve()
            if Path(spec.origin or "/").resolve().is_relative_to(folder):
                return project.name
    return None


def packages_of(module: str) -> list[str]:
    """The installed packages that provide this module."""
    top = module.partition(".")[0]
    name = _USUAL.get(top) or _editable_project(top)
    return [name] if name else list(_installed().get(top, []))


def editable_files(module: str) -> list[Path]:
    """The code of its package, if that can change while its version stays the same."""
    top = module.partition(".")[0]
    return _source_files(top) if _editable_project(top) else []


def _builds_on_sklearn(top: str) -> bool:
    return any(_IMPORTS_SKLEARN.search(file.read_bytes()) for file in _source_files(top))


@cache
def estimator_class(path: str) -> type:
    module, _, name = path.rpartition(".")
    top = module.partition(".")[0]
    if not (IMPORT_PATH.fullmatch(path) and packages_of(top) and _builds_on_sklearn(top)):
        raise KnnexpError(
            f"{path} is not in an installed package that builds on scikit-learn. {_INSTEAD}"
        )
    try:
        found = getattr(import_module(module), name)
    except Exception as error:
        raise KnnexpError(f"{path} cannot be imported: {cause_of(error)}") from None
    if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
        raise KnnexpError(f"{path} is not a scikit-learn estimator class. {_INSTEAD}")
    return found
