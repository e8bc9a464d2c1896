"""Try out what the user brings to a study, and see which files and packages that takes."""

from importlib.metadata import version

from knnexp.basics.fingerprints import file_digest
from knnexp.grid.own_code import running
from knnexp.grid.study import Study


class Inputs:
    """A job depends only on those of its own variants, so another estimator does not rerun it."""

    def __init__(self, study: Study) -> None:
        self._found: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
        for _, variant in study.variants():
            if (key := repr(variant.brought())) not in self._found:
                with running(variant.own_code()) as used:
                    variant.try_out()
                    packages = {name: version(name) for name in variant.packages()}
                files = {str(file): file_digest(file) for file in [*variant.files(), *used]}
                self._found[key] = files, packages

    def _of(self, part: Study, kind: int) -> dict[str, str]:
        found = (self._found[repr(variant.brought())][kind] for _, variant in part.variants())
        return dict(sorted(item for own in found for item in own.items()))

    def files(self, part: Study) -> dict[str, str]:
        """The hash of each file that the config names, or that the user's code has used."""
        return self._of(part, 0)

    def packages(self, part: Study) -> dict[str, str]:
        """The version of each."""
        return self._of(part, 1)
