"""The whole config: the studies and the settings around them."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import LECTURE_CONFIGS
from knnexp.basics.spelling import nearest
from knnexp.lectures.catalog import CATALOG
from knnexp.plotting.phrases import SLOT
from knnexp.plotting.requests import Display, FigureRequest, Finish, TableRequest, Width
from knnexp.runs.yaml_file import studies_in
from knnexp.simulations.registry import parse_study
from knnexp.study.grid import Study
from knnexp.study.keys import Model, as_list, one_of, unknown, validate
from knnexp.study.simulation import Simulation

STYLES = ("paper", "column", "slides")
FORMATS = ("pdf", "svg", "png")

LONGEST_NAME = 100


def _existing(path: str) -> str:
    if not Path(path).is_file():
        raise ValueError(f"there is no file {path}. Paths start at the working folder.")
    return path


def _replacements(given: Any) -> Any:
    if not isinstance(given or {}, dict):
        raise ValueError("expected words with their replacements, as in {Test error: Risk}.")
    entries = {str(old): "" if new is None else new for old, new in (given or {}).items()}
    for old, new in entries.items():
        if not old.strip() or not isinstance(new, str | int | float):
            raise ValueError("each entry needs words to find, and text to put in their place.")
        if stray := set(SLOT.findall(str(new))) - set(SLOT.findall(old)):
            raise ValueError(f"the text for {old!r} has {min(stray)}, which the original lacks.")
    return entries


class Config(Model):
    studies: dict[str, Any] = Field({}, description="The studies, by name. `NAME: off` drops one.")
    figures: dict[str, Any] = Field({}, description="Your figures, by name; and others' titles.")
    tables: dict[str, Any] = Field({}, description="Your tables, by name.")
    lectures: bool = Field(False, description="Make the lectures' figures, tables and claims.")
    style: Annotated[str, one_of("style", STYLES)] = Field(
        "paper", description="`paper`, `column` or `slides`."
    )
    style_file: Annotated[str, AfterValidator(_existing)] | None = Field(
        None, description="A matplotlib style file, applied on top of `style`."
    )
    width: Width | None = Field(
        None, description="Figure width in inches, in place of the style's."
    )
    formats: Annotated[
        tuple[Annotated[str, one_of("format", FORMATS)], ...],
        BeforeValidator(lambda formats: list(dict.fromkeys(map(str, as_list(formats))))),
    ] = Field(FORMATS, min_length=1, description="File formats of the figures.")
    headlines: bool = Field(True, description="`false` leaves every headline to the caption.")
    wording: Annotated[dict[str, str], BeforeValidator(_replacements)] = Field(
        {}, description="Whole labels and caption sentences, with their replacements."
    )
    epe_threshold: float = Field(
        0.1, ge=1e-4, le=0.9, description="The EPE that `samples_needed` asks to stay under."
    )
    pathvars: dict[str, str] = Field({}, description="`{results: FOLDER}` moves the results.")

    def new_figures(self) -> dict[str, FigureRequest]:
        """The user's own figures. Other entries of `figures` retitle or drop a built-in one."""
        return {k: v for k, v in self.figures.items() if isinstance(v, FigureRequest)}


def name_for_file(path: str | Path) -> str:
    """The file's stem, with what cannot be in a study's name replaced."""
    stem = Path(path).stem.encode()[:LONGEST_NAME].decode(errors="ignore")
    return re.sub(r"^\W|[^\w.() +-]|[^\w)+]$", "_", stem)


def _check_name(kind: str, name: str, pattern: re.Pattern[str], taken: dict[str, str]) -> None:
    if not pattern.fullmatch(name) or len(name.encode()) > LONGEST_NAME:
        raise KnnexpError(
            f"{kind} {name!r}: the name becomes a file name. Use up to {LONGEST_NAME} letters, "
            "digits and underscores, with - or . between them."
        )
    if (other := taken.setdefault(name.casefold(), name)) != name:
        raise KnnexpError(
            f"{kind} {name!r}: on some systems its files would be those of {other!r}."
        )


def _entries(given: dict[str, Any], key: str) -> dict[str, Any]:
    """The entries under this key by their names, with False for one that is `off`."""
    entries = given.get(key) or {}
    if not isinstance(entries, dict):
        raise KnnexpError(f"Config, key {key!r}: expected names, each with its keys under it.")
    return {str(k): str(v).lower() not in ("false", "off") and v for k, v in entries.items()}


def _displays(kind: str, entries: dict[str, Any]) -> dict[str, Display | None]:
    displays: dict[str, Display | None] = dict.fromkeys(entries)
    taken: dict[str, str] = {}
    for name, entry in entries.items():
        if entry is False:
            continue
        if not isinstance(entry, dict):
            raise KnnexpError(f"{kind} {name!r}: expected indented keys such as `from:`.")
        model: type[Display] = TableRequest if kind == "Table" else FigureRequest
        if kind == "Figure" and "from" not in entry:
            model = Finish
        else:
            _check_name(kind, name, Simulation.names, taken)
        displays[name] = validate(model, entry, f"{kind} {name!r}")
    return displays


def _lacking(key: str, entries: dict[str, Any]) -> list[str]:
    return [name for name, keys in entries.items() if isinstance(keys, dict) and key not in keys]


def _require_originals(entries: dict[str, dict[str, Any]], has_lectures: bool) -> None:
    """Refuse an entry that was meant to change a built-in study or figure, and cannot."""
    advice = "belongs to the lectures, which are off. Set `lectures: true` to change it."
    for name in _lacking("simulation", entries["studies"]):
        meant = nearest(name, studies_in(LECTURE_CONFIGS))
        if meant == name and not has_lectures:
            raise KnnexpError(f"Study {name!r} {advice}")
        if meant not in (None, name) and has_lectures:
            raise KnnexpError(f"Study {name!r} has no 'simulation'. Did you mean {meant!r}?")
    known = [name for name, keys in entries["studies"].items() if keys]
    known += CATALOG if has_lectures else ()
    for name in _lacking("from", entries["figures"]):
        if name not in known and name in CATALOG:
            raise KnnexpError(f"Figure {name!r} {advice}")
        if name not in known:
            raise KnnexpError(
                f"Figure {name!r}: a new figure needs the keys 'from' and 'x'. As one to retitle, "
                f"it is an {unknown('figure', name, known)}"
            )
        if others := [key for key in entries["figures"][name] if key not in Finish.model_fields]:
            kind = "a lecture figure" if name in CATALOG and has_lectures else "a study's own plot"
            raise KnnexpError(
                f"Figure {name!r}: {kind} does not take the key {others[0]!r}, only 'title', "
                "'caption' and 'width'. Change its labels with `wording`, or draw a figure of your "
                "own under another name, with 'from' and 'x'."
            )


def parse_config(given: dict[str, Any]) -> Config:
    """Validate everything. In the result, `studies` maps each name to a Study, and so on."""
    entries = {key: _entries(given, key) for key in ("studies", "figures", "tables")}
    config = validate(Config, given | entries, "Config")
    _require_originals(entries, config.lectures)
    studies: dict[str, Study] = {}
    taken: dict[str, str] = {}
    for name, entry in entries["studies"].items():
        if entry is not False:
            studies[name] = parse_study(entry, name)
            _check_name("Study", name, studies[name].model.names, taken)
    if not studies and not config.lectures:
        raise KnnexpError(
            "Config: there is no study. Add one under 'studies', or set `lectures: true`."
        )
    figures, tables = _displays("Figure", entries["figures"]), _displays("Table", entries["tables"])
    tables = {name: request for name, request in tables.items() if request}
    return config.model_copy(update={"studies": studies, "figures": figures, "tables": tables})
