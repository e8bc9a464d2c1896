"""Read a manifest, and set its run up again in a scratch folder with the user's files copied in.

The manifest may be damaged, or come from another release, another system or a stranger.
"""

import base64
import hashlib
import json
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from knnexp.basics.errors import KnnexpError
from knnexp.basics.fingerprints import file_digest
from knnexp.basics.text import listed
from knnexp.prediction import ESTIMATORS
from knnexp.prediction.packages import IMPORT_PATH
from knnexp.runs.config import Config
from knnexp.runs.manifest import FORMAT_VERSION
from knnexp.study.axes import label_of
from knnexp.study.own_files import is_library

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
ResultName = Annotated[str, Field(pattern=r"^(cells|tables|figures)(/[^./][^/]*)+$")]

_SAMPLED = ("knn_error", "nn_distance", "epe", "cube_edge")


def _unpack(packed: Any) -> bytes:
    try:
        return zlib.decompress(base64.b64decode(str(packed), validate=True))
    except zlib.error as error:
        raise ValueError(error) from None


class Numbers(BaseModel):
    """The header and every `step`-th row of a CSV file of `rows` rows."""

    rows: int
    step: int = Field(ge=1)
    csv: Annotated[bytes, BeforeValidator(_unpack)]

    def belong_to(self, digest: str) -> bool:
        """Whether these rows are from the file with this hash. Only a whole copy can be checked."""
        return self.step > 1 or hashlib.sha256(self.csv).hexdigest() == digest


def _with_takes(given: Any, is_one: bool = False) -> Any:
    """Early releases gave an estimator neither K nor the metric, and so recorded no `takes`.

    With that key, reading the config also runs none of the code that it names.
    """
    if isinstance(given, list) and not is_one:
        given = {str(label_of(item)): item for item in given}
    if isinstance(given, dict) and not (is_one or "use" in given):
        return {label: _with_takes(item, True) for label, item in given.items()}
    keys = given if isinstance(given, dict) else {"use": given}
    return (
        given if str(keys.get("use")) in ESTIMATORS else keys | {"takes": keys.get("takes") or []}
    )


class Record(BaseModel):
    code: dict[str, str]
    packages: dict[str, str]
    platform: dict[str, str]
    config: dict[str, Any]
    inputs: dict[str, Digest]
    files: dict[ResultName, Digest] = Field(min_length=1)
    sources: dict[ResultName, list[ResultName]]
    numbers: dict[ResultName, Numbers]

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        studies = self.config.get("studies")
        if not isinstance(studies, dict) or not all(isinstance(s, dict) for s in studies.values()):
            raise ValueError("its config has no proper studies")
        if lacking := [f for f in self.files if f.endswith(".csv") and f not in self.numbers]:
            raise ValueError(f"it has no numbers for {lacking[0]}")
        return self

    def config_today(self) -> dict[str, Any]:
        """The config in today's terms. Early releases had no `sampling`, and sampled in full."""
        studies = {
            name: {"sampling": "full"} | study if study.get("simulation") in _SAMPLED else study
            for name, study in self.config["studies"].items()
        }
        for name, study in studies.items():
            if "estimator" in study:
                studies[name] = study | {"estimator": _with_takes(study["estimator"])}
        return self.config | {"studies": studies}

    def release(self) -> tuple[int, ...]:
        """Release 0.2.0 calls itself 0.1.0, but it was the first to record `figures`."""
        stated = tuple(map(int, re.findall(r"\d+", self.code.get("version", ""))[:3]))
        return (0, 2, 0) if stated == (0, 1, 0) and "figures" in self.config else stated

    def path(self, name: str) -> PurePath:
        """A file's name as the system that made the run has read it."""
        is_windows = self.platform.get("system") == "Windows"
        return PureWindowsPath(name) if is_windows else PurePosixPath(name)

    def circumstances(self) -> dict[str, str]:
        """All that may differ between two runs of one config."""
        code = {f"knnexp {key}": value for key, value in self.code.items()}
        inputs = {f"input {name}": digest[:16] for name, digest in self.inputs.items()}
        return code | self.packages | self.platform | inputs


def read_record(path: Path) -> Record:
    def damaged(reason: str) -> KnnexpError:
        return KnnexpError(f"{path} is damaged, or is no manifest: {reason}. Get another copy.")

    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise KnnexpError(f"{path}: {error.strerror}. Name a run's manifest.json.") from None
    except ValueError as error:
        raise damaged(f"it is not valid JSON ({error})") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise damaged("it has no format_version")
    if version > FORMAT_VERSION:
        raise KnnexpError(
            f"{path} has format version {version}, and this knnexp reads up to {FORMAT_VERSION}. "
            "Upgrade knnexp."
        )
    try:
        return Record.model_validate(content)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise damaged(": ".join([*map(str, fault["loc"]), fault["msg"]])) from None


_KEYS_WITH_FILES = ("data", "test", "labels", "style_file", "inputs")
_KEYS_WITH_FUNCTIONS = ("problem", "distribution", "eta", "target", "estimator")
# Libraries look for these in the working folder, and these could make them load code or pickles.
_SETTINGS = (".snakemake", ".numba_config.yaml", "matplotlibrc")


def find_inputs(record: Record, manifest: Path) -> dict[str, Path]:
    """Find each input file. Of several with its name, take the one with the recorded hash."""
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
    """Rename the files in a value, which may also be a list or an estimator with parameters."""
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
        is_list = isinstance(block[key], list) and key != "inputs"
        if is_list and all(isinstance(label, str) for label in block[key]):
            # The old names become labels, so that the tables read as they did.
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
    named = [*study.files() for study in config.studies.values()]
    originals = {file.resolve() for file in inputs.values()}
    for file in [*named, *map(Path, filter(None, [config.style_file]))]:
        if file.resolve() not in originals and not file.resolve().is_relative_to(scratch.resolve()):
            raise KnnexpError(f"It names the file {file}, which is not among its inputs.")


def code_among(inputs: dict[str, Path]) -> list[Path]:
    return [file for file in inputs.values() if file.suffix == ".py"]


def what_it_runs(config: Config, inputs: dict[str, Path]) -> Iterator[str]:
    """Lines that name all the code that a rerun brings in."""
    if code := code_among(inputs):
        yield "Verifying may run these Python files, and no others:"
        yield from (f"  {file}" for file in code)
    uses = (*study.own_code() for study in config.studies.values())
    if classes := [use for use in dict.fromkeys(map(str, uses)) if IMPORT_PATH.fullmatch(use)]:
        yield f"Verifying imports and fits {listed(classes)}."
