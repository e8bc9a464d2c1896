"""What a run must not write over: its own inputs, another file's results, another run's record."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import read_json
from knnexp.basics.fingerprints import file_digest
from knnexp.runs.paths import Paths


def _is_same(one: str | Path, other: str | Path) -> bool:
    return Path(one).expanduser().resolve() == Path(other).expanduser().resolve()


def require_inputs_spared(inputs: Iterable[str], outputs: Iterable[str | Path]) -> None:
    def identity(file: str | Path) -> tuple[int, int]:  # It sees through links and letter case.
        return (status := Path(file).stat()).st_dev, status.st_ino

    if read := {identity(file): file for file in inputs}:
        for output in outputs:
            if Path(output).exists() and identity(output) in read:
                raise KnnexpError(
                    f"{read[identity(output)]} is an input of this run, which would also write "
                    f"{output} and so replace it. Move the file, or give the study another name "
                    "(--name, for `knnexp data`)."
                )


def _file_analysed(paths: Paths, name: str) -> str | None:
    """The file on which `knnexp data` made the results of this name, if it did."""
    with suppress(OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
        config = yaml.safe_load(Path(paths.config(name)).read_bytes())
        file = config["studies"][name]["data"]
        # A command that failed leaves its config, and another study may then take the name.
        if read_json(paths.facts(name)).get("source", file) == file:
            return file
    return None


def require_name_free(paths: Paths, name: str, data: str) -> None:
    """For `knnexp data`, which picks the name itself. It may redo its own work on the same file."""
    made = [Path(paths.table(name)), Path(paths.preview(name))]
    require_inputs_spared([data] if Path(data).exists() else [], made)
    earlier = _file_analysed(paths, name)
    if (taken := [file for file in made if file.exists()]) and not _is_same(earlier or "", data):
        raise KnnexpError(
            f"{taken[0]} holds the results of {earlier or 'another study'}, and {data} would "
            "replace them. Give this run a name of its own, with --name NAME."
        )


def require_analyses_spared(paths: Paths, sources: Mapping[str, str | None]) -> None:
    """`sources` has the name of all that a run makes, with the data file behind it, if any."""
    for name, source in sources.items():
        if (earlier := _file_analysed(paths, name)) and not _is_same(earlier, source or ""):
            raise KnnexpError(
                f"this run would replace the results named {name!r}, which `knnexp data` "
                f"made from {earlier}. Copy what you need and delete {paths.config(name)}, or "
                "move this run with --config 'pathvars={results: FOLDER}'."
            )


def withdraw_manifest(paths: Paths, studies: Iterable[str]) -> str | None:
    """Remove the manifest. If it records other studies, keep it under a new name and say so."""
    manifest, others = Path(paths.manifest()), []
    with suppress(OSError, ValueError, LookupError, TypeError):
        others = sorted(set(read_json(manifest)["config"]["studies"]).difference(studies))
    if not others:
        manifest.unlink(missing_ok=True)
        return None
    kept = paths.manifest(f"-{file_digest(manifest)[:8]}")
    manifest.replace(kept)
    more = f" and {len(others) - 1} more" if len(others) > 1 else ""
    return f"The earlier manifest, which records {others[0]!r}{more}, is kept as {kept}."
