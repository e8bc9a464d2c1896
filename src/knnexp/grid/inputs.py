"""Try out what the user brings to a study, and see which files and packages that takes."""

import pickle
import random
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.fingerprints import file_digest
from knnexp.basics.text import listed
from knnexp.grid.own_code import file_of, running
from knnexp.grid.study import Study
from knnexp.grid.watching import noting_names


class _Needs(NamedTuple):
    # The hash of each file, and the version of each package.
    files: dict[str, str]
    packages: dict[str, str]


def _global_streams() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


def _try_out(variant: Study, results: Path | None) -> _Needs:
    code = [file for file in map(file_of, variant.own_code()) if file]
    with running(variant.own_code()) as read:
        first = variant.try_out()
        packages = {name: version(name) for name in variant.packages()}
    # Each job loads the user's files anew, and must get the same functions from them.
    streams = _global_streams()
    with running(variant.own_code()) as used, noting_names(code):
        again = variant.try_out() if code else first
    if not all(map(np.array_equal, first, again)) or _global_streams() != streams:
        raise KnnexpError(
            f"{listed(map(str, dict.fromkeys(code)))} does not repeat: it draws other numbers each "
            "time it is loaded. Give those draws a seed, as in np.random.default_rng(0)."
        )
    # The same file may hold a script that names the results in order to plot them.
    named = [file for file in used if not (results and file.resolve().is_relative_to(results))]
    return _Needs({str(f): file_digest(f) for f in [*variant.files(), *read, *named]}, packages)


class Inputs:
    """A job depends only on those of its own variants, so another estimator does not rerun it."""

    def __init__(self, study: Study, results: str | None = None) -> None:
        self._needs: dict[str, _Needs] = {}
        for _, variant in study.variants():
            if (key := repr(variant.brought())) not in self._needs:
                self._needs[key] = _try_out(variant, Path(results).resolve() if results else None)

    def _of(self, part: Study) -> list[_Needs]:
        return [self._needs[repr(variant.brought())] for _, variant in part.variants()]

    def files(self, part: Study) -> dict[str, str]:
        """The hash of each file that the config names, or that the user's code has used."""
        return dict(sorted(item for needs in self._of(part) for item in needs.files.items()))

    def packages(self, part: Study) -> dict[str, str]:
        """The version of each."""
        return dict(sorted(item for needs in self._of(part) for item in needs.packages.items()))
