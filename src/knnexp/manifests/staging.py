"""Set a manifest's run up again in a scratch folder, with the user's files copied in."""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.fingerprints import file_digest
from knnexp.basics.text import listed
from knnexp.manifests.record import Record
from knnexp.prediction.foreign import IMPORT_PATH
from knnexp.runs.config import Config
from knnexp.study.own_files import is_library

_KEYS_WITH_FILES = ("data", "test", "labels", "style_file", "inputs")
_KEYS_WITH_FUNCTIONS = ("problem", "target", "estimator")
# Libraries look for these in the working folder, and would load code or pickles at their word.
_SETTINGS = (".snakemake", ".numba_config.yaml", "matplotlibrc")


def find_inputs(record: Record, manifest: Path) -> dict[str, Path]:
    """Each input file; where there are several, the one with the recorded hash."""
    beside = manifest.absolute().parent
    folders = [beside.parent, Path.cwd(), beside]
    found = {}
    for name, digest in record.inputs.items():
        path = record.path(name)
        if {part.casefold() for part in path.parts}.intersection(_SETTINGS):
            raise KnnexpError(f"{manifest} lists {name}, which holds a library's settings.")
        places = [folder / here for here in (path.as_posix(), path.name) for folder in folders]
        files = [place for place in places if place.is_file()]
        if not files:
            raise KnnexpError(
                f"The run read the file {name}, which is not here. Put it beside {manifest}, or "
                "verify from the folder in which the run was made."
            )
        found[name] = next((file for file in files if file_digest(file) == digest), files[0])
    for file in code_among(found):
        if is_library(str(file.resolve())):
            raise KnnexpError(
                f"{file} belongs to Python or to an installed package, so it is not run."
            )
    return found


def _new_name(record: Record, places: dict[str, Path], written: str) -> str:
    """What the rerun's config must say for a file that the recorded one names so."""
    path = record.path(written)
    # The record has ~ spelt out, as the home folder of whoever made the run.
    tail = path.parts[1:] if written.startswith("~") else None
    for name, place in places.items():
        recorded = record.path(name)
        is_in_home = tail and recorded.anchor and recorded.parts[-len(tail) :] == tail
        if recorded == path or is_in_home:
            is_there = Path(os.path.expanduser(written)) == place  # noqa: PTH111
            return written if is_there else str(place)
    return written


def _moved(value: Any, rename: Callable[[str], str], is_function: bool) -> Any:
    """It may be a list of them, or an estimator with parts."""
    if isinstance(value, dict):
        return {key: _moved(item, rename, is_function) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, rename, is_function) for item in value]
    if not isinstance(value, str):
        return value
    file = value.rpartition(":")[0] if is_function else value
    return rename(file) + value.removeprefix(file)


def _redirected(block: dict[str, Any], rename: Callable[[str], str]) -> dict[str, Any]:
    block = dict(block)
    for key in block.keys() & {*_KEYS_WITH_FILES, *_KEYS_WITH_FUNCTIONS}:
        if (
            isinstance(block[key], list) and key != "inputs"
        ):  # The tables keep the labels that they had.
            block[key] = {label: label for label in block[key]}
        block[key] = _moved(block[key], rename, key in _KEYS_WITH_FUNCTIONS)
    return block


def stage(record: Record, inputs: dict[str, Path], scratch: Path) -> tuple[Path, dict[str, Any]]:
    """Return the working folder and the config of a rerun into `scratch`/results."""
    # Deep enough for a name such as ../data/x.csv to stay inside.
    depth = max((name.count("..") for name in inputs), default=0)
    folder = scratch.joinpath("work", *"_" * depth)
    folder.mkdir(parents=True)
    places = {}
    for name, file in inputs.items():
        here = Path(record.path(name).as_posix())
        places[name] = file if record.path(name).anchor or here.anchor else here
        if not (copy := folder / places[name]).exists():
            # Through a link, code could find the files beside the original and not these.
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    config, rename = record.config_today(), partial(_new_name, record, places)
    config = _redirected(config, rename) | {
        "studies": {k: _redirected(v, rename) for k, v in config["studies"].items()},
        # Snakemake names a file after each output's path, and Windows allows 260 characters in all.
        "pathvars": {"results": "../" * (depth + 1) + "results"},
    }
    return folder, config


def require_only_inputs(config: Config, inputs: dict[str, Path], scratch: Path) -> None:
    """Refuse a rerun whose config names a file that the manifest does not list."""
    named = [file for study in config.studies.values() for file in study.files()]
    originals = {file.resolve() for file in inputs.values()}
    for file in [*named, *map(Path, filter(None, [config.style_file]))]:
        if file.resolve() not in originals and not file.resolve().is_relative_to(scratch.resolve()):
            raise KnnexpError(f"It names the file {file}, which is not among its inputs.")


def code_among(inputs: dict[str, Path]) -> list[Path]:
    return [file for file in inputs.values() if file.suffix == ".py"]


def what_it_runs(config: Config, inputs: dict[str, Path]) -> Iterator[str]:
    """Lines that name all the code that a rerun brings in."""
    if code := code_among(inputs):
        yield "Verifying runs these Python files:"
        yield from (f"  {file}" for file in code)
    uses = (use for study in config.studies.values() for use in study.own_code())
    if classes := [use for use in dict.fromkeys(map(str, uses)) if IMPORT_PATH.fullmatch(use)]:
        yield f"Verifying imports and fits {listed(classes)}."
