"""Try out what the user brings to a study, and see which files and packages that takes."""

import pickle
import random
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.fingerprints import file_digest
from knnexp.basics.spelling import nearest
from knnexp.basics.text import listed
from knnexp.prediction.packages import editable_files, packages_of
from knnexp.study.grid import Study
from knnexp.study.own_code import file_of, names_taken, running
from knnexp.study.own_files import noting_names
from knnexp.study.simulation import Variant


class _Needs(NamedTuple):
    # The hash of each file, and the version of each package.
    files: dict[str, str]
    packages: dict[str, str]
    # The parameters that the user's functions name.
    names: set[str]
    # The libraries' modules that its estimator imports.
    modules: set[str]


def _global_streams() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


def _try_out(study: Study, results: Path | None) -> _Needs:
    """For a study with a single variant."""
    (variant,), code = study.variants, [*filter(None, map(file_of, study.own_code()))]
    with running(study.own_code()) as read:
        first = variant.simulation.try_out()
        brought = variant.estimator.modules() if variant.estimator else set()
        names = set[str]().union(*map(names_taken, study.own_code() if study.parameters else ()))
    # Each job loads the user's files anew, and must get the same functions from them.
    streams = _global_streams()
    with running(study.own_code()) as used, noting_names(code):
        again = variant.simulation.try_out() if code else first
    if not all(map(np.array_equal, first, again, strict=True)) or _global_streams() != streams:
        raise KnnexpError(
            f"{listed(map(str, dict.fromkeys(code)))} does not repeat: it draws other numbers each "
            "time it is loaded. Give those draws a seed, as in np.random.default_rng(0)."
        )
    # The same file may hold a script that names the results in order to plot them.
    named = [file for file in used if not (results and file.resolve().is_relative_to(results))]
    editable = [*editable_files(module) for module in brought]
    files = {str(file): file_digest(file) for file in [*study.files(), *read, *named, *editable]}
    packages = {name: version(name) for module in brought for name in packages_of(module)}
    modules = {module for module in brought if packages_of(module) and not editable_files(module)}
    return _Needs(files, packages, names, modules)


def _what_it_brings(variant: Variant) -> str:
    return repr((variant.simulation.own_code(), variant.estimator, variant.simulation.keywords))


class Inputs:
    """A job depends only on those of its own variants, so another estimator does not rerun it."""

    def __init__(self, study: Study, results: str | None = None) -> None:
        self._needs: dict[str, _Needs] = {}
        folder = Path(results).resolve() if results else None
        for variant in study.variants:
            if (key := _what_it_brings(variant)) not in self._needs:
                self._needs[key] = _try_out(study.only([variant]), folder)
        taken = sorted({*needs.names for needs in self._needs.values()})
        for name in sorted(study.parameters.keys() - taken):
            near = f" Did you mean {word!r}?" if (word := nearest(name, taken)) else ""
            raise KnnexpError(f"no function of yours takes the parameter {name!r}.{near}")

    def _of(self, part: Study) -> list[_Needs]:
        return [self._needs[_what_it_brings(variant)] for variant in part.variants]

    def files(self, part: Study) -> dict[str, str]:
        """The hash of each file that the config names, or that the user's code has used."""
        return dict(sorted(*needs.files.items() for needs in self._of(part)))

    def packages(self, part: Study) -> dict[str, str]:
        """The version of each."""
        return dict(sorted(*needs.packages.items() for needs in self._of(part)))

    def modules(self) -> set[str]:
        return {*needs.modules for needs in self._needs.values()}
