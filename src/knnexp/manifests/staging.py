"""Set a manifest's run up again in a scratch folder, with the user's files copied in."""

import os
import shutil
from pathlib import Path
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.fingerprints import file_digest
from knnexp.manifests.record import Record

_KEYS_WITH_FILES = ("data", "test", "labels", "style_file")
_KEYS_WITH_FUNCTIONS = ("problem", "target", "estimator")


def find_inputs(record: Record, manifest: Path) -> dict[str, Path]:
    """Each input file; where there are several, the one with the recorded hash."""
    beside = manifest.absolute().parent
    folders = [beside.parent, Path.cwd(), beside]
    found = {}
    for name, digest in record.inputs.items():
        places = [folder / path for path in (name, Path(name).name) for folder in folders]
        files = [place for place in places if place.is_file()]
        if not files:
            raise KnnexpError(
                f"The run read the file {name}, which is not here. Put it beside {manifest}, or "
                "verify from the folder in which the run was made."
            )
        found[name] = next((file for file in files if file_digest(file) == digest), files[0])
    return found


def _moved_to(value: Any, moved: dict[str, Path], is_function: bool) -> Any:
    """It may be a list of them, or an estimator with parts."""
    if isinstance(value, dict):
        return {key: _moved_to(item, moved, is_function) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved_to(item, moved, is_function) for item in value]
    file = str(value).rpartition(":")[0] if is_function else str(value)
    name = os.path.expanduser(Path(file))  # noqa: PTH111
    return f"{moved[name]}{value.removeprefix(file)}" if name in moved else value


def _redirected(block: dict[str, Any], moved: dict[str, Path]) -> dict[str, Any]:
    block = dict(block)
    for key in block.keys() & {*_KEYS_WITH_FILES, *_KEYS_WITH_FUNCTIONS}:
        if isinstance(block[key], list):  # The tables keep the labels that they had.
            block[key] = {label: label for label in block[key]}
        block[key] = _moved_to(block[key], moved, key in _KEYS_WITH_FUNCTIONS)
    return block


def stage(record: Record, inputs: dict[str, Path], scratch: Path) -> tuple[Path, dict[str, Any]]:
    """Return the working folder and the config of a rerun into `scratch`/results."""
    # Deep enough for a name such as ../data/x.csv to stay inside.
    depth = max((Path(name).parts.count("..") for name in inputs), default=0)
    folder = scratch.joinpath("work", *"_" * depth)
    folder.mkdir(parents=True)
    moved = {}
    for name, file in inputs.items():
        if Path(name).is_absolute():
            moved[name] = file
        elif not (copy := folder / name).exists():
            # Through a link, code could find the files beside the original and not these.
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    moved = {name: file for name, file in moved.items() if file != Path(name)}
    config = record.config_today()
    config = _redirected(config, moved) | {
        "studies": {k: _redirected(v, moved) for k, v in config["studies"].items()},
        "pathvars": {"results": str(scratch / "results")},
    }
    return folder, config
