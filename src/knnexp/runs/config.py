"""The whole config: the studies and the settings around them."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from knnexp.basics.errors import KnnexpError
from knnexp.grid.fields import as_list, one_of
from knnexp.grid.model import Model, validate
from knnexp.grid.study import Study
from knnexp.simulations.registry import parse_study

STYLES = ("paper", "column", "slides")
FORMATS = ("pdf", "svg", "png")

LONGEST_NAME = 100


def _existing(path: str) -> str:
    if not Path(path).is_file():
        raise ValueError(f"there is no file {path}. Paths start at the working folder.")
    return path


class Config(Model):
    studies: dict[str, Any] = Field({}, description="The studies, by name. `NAME: off` drops one.")
    lectures: bool = Field(False, description="Make the lectures' figures, tables and claims.")
    style: Annotated[str, one_of("style", STYLES)] = Field(
        "paper", description="`paper`, `column` or `slides`."
    )
    style_file: Annotated[str, AfterValidator(_existing)] | None = Field(
        None, description="A matplotlib style file, applied on top of `style`."
    )
    width: float | None = Field(
        None, ge=2.5, le=40, description="Figure width in inches, in place of the style's."
    )
    formats: Annotated[
        tuple[Annotated[str, one_of("format", FORMATS)], ...],
        BeforeValidator(lambda formats: list(dict.fromkeys(map(str, as_list(formats))))),
    ] = Field(FORMATS, min_length=1, description="File formats of the figures.")
    epe_threshold: float = Field(
        0.1, ge=1e-4, le=0.9, description="The EPE that `samples_needed` asks to stay under."
    )
    pathvars: dict[str, str] = Field({}, description="`{results: FOLDER}` moves the results.")


def name_for_file(path: str | Path) -> str:
    """The file's stem, with what cannot be in a study's name replaced."""
    stem = Path(path).stem.encode()[:LONGEST_NAME].decode(errors="ignore")
    return re.sub(r"^\W|[^\w.() +-]|[^\w)+]$", "_", stem)


def _check_name(name: str, study: Study, taken: dict[str, str]) -> None:
    if not study.names.fullmatch(name) or len(name.encode()) > LONGEST_NAME:
        raise KnnexpError(
            f"Study {name!r}: the name becomes a file name. Use up to {LONGEST_NAME} letters, "
            "digits and underscores, with - or . between them."
        )
    if (other := taken.setdefault(name.casefold(), name)) != name:
        raise KnnexpError(f"Study {name!r}: on some systems its files would be those of {other!r}.")


def parse_config(given: dict[str, Any]) -> Config:
    """Validate everything. In the result, `studies` maps each name to a Study."""
    entries = given.get("studies") or {}
    if not isinstance(entries, dict):
        raise KnnexpError("Config, key 'studies': expected names, each with its keys under it.")
    config = validate(Config, given | {"studies": {}}, "Config")
    studies: dict[str, Study] = {}
    taken: dict[str, str] = {}
    for key, entry in entries.items():
        if str(entry).lower() not in ("false", "off"):
            studies[str(key)] = parse_study(entry, str(key))
            _check_name(str(key), studies[str(key)], taken)
    if not studies and not config.lectures:
        raise KnnexpError("Config: there is no study. Add one under the key 'studies'.")
    return config.model_copy(update={"studies": studies})
