"""From an import path in a config to an estimator class, and to nothing else.

Importing a module already runs its code, so the package is vetted before that, and the class before
it is called.
"""

import re
from functools import cache
from importlib import import_module
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

from knnexp.basics.errors import KnnexpError, cause_of

# No part is private: a package's __main__ would start its program.
IMPORT_PATH = re.compile(r"(?!.*\b(tests?|conftest|setup)\.)[A-Za-z]\w*(\.[A-Za-z]\w*)+", re.ASCII)
_IMPORTS_SKLEARN = re.compile(rb"^\s*(from|import) sklearn\b", re.MULTILINE)
_INSTEAD = "For anything else, name a function of your own as FILE.py:FUNCTION."

_installed = cache(packages_distributions)


def packages_of(module: str) -> list[str]:
    """The installed packages that provide this module."""
    top = module.partition(".")[0]
    known = {"sklearn": ["scikit-learn"], "knnexp": ["knnexp"]}  # Spares a slow search.
    return known.get(top) or list(_installed().get(top, []))


def _builds_on_sklearn(top: str) -> bool:
    if not (spec := find_spec(top)):
        return False
    folders = spec.submodule_search_locations or []
    files = (file for folder in folders for file in Path(folder).rglob("*.py"))
    return any(
        _IMPORTS_SKLEARN.search(f.read_bytes())
        for f in (files if folders else [Path(spec.origin or "")])
    )


@cache
def estimator_class(path: str) -> type:
    from sklearn.base import BaseEstimator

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
