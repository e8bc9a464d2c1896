"""Read a manifest, which may be damaged or come from another release."""

import base64
import hashlib
import json
import re
import zlib
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from knnexp.basics.errors import KnnexpError
from knnexp.manifests.writing import FORMAT_VERSION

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
        """As far as can be told: only a whole copy has the file's hash."""
        return self.step > 1 or hashlib.sha256(self.csv).hexdigest() == digest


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
        """A study that does not say how it was sampled is from before there was a choice."""
        studies = {
            name: {"sampling": "full"} | study if study.get("simulation") in _SAMPLED else study
            for name, study in self.config["studies"].items()
        }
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
