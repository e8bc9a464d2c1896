"""Faults in a YAML file that its loader would pass over, choke on, or report without a line."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from knnexp.basics.errors import KnnexpError

MOST_LEVELS = 20
MOST_ALIASED_VALUES = 100_000


@dataclass
class _Extent:
    """The size and depth that a node would have with its aliases written out."""

    values: int = 1
    levels: int = 0
    is_open: bool = False


def _check_events(text: str, file: str | Path) -> None:
    """Refuse Python tags and runaway nesting. The parser's events show them before any loading."""
    parents, aliased = [_Extent()], 0
    anchors: dict[str | None, _Extent] = {}
    for event in yaml.parse(text):
        assert event.start_mark
        place = f"{file}, line {event.start_mark.line + 1}"
        # Snakemake's loader would import a Python object, or run the file as a template.
        tag, word = (getattr(event, name, None) or "" for name in ("tag", "value"))
        if "python/" in tag or word == "__use_yte__":
            raise KnnexpError(f"{place}: a config holds plain values, and cannot run Python.")
        node = _Extent(is_open=isinstance(event, yaml.CollectionStartEvent))
        if isinstance(event, yaml.AliasEvent):
            node = anchors.get(event.anchor, node)
            if node.is_open:
                raise KnnexpError(f"{place}: *{event.anchor} stands inside what it refers to.")
            if (aliased := aliased + node.values) > MOST_ALIASED_VALUES:
                raise KnnexpError(
                    f"{place}: the aliases stand for over {MOST_ALIASED_VALUES:,} values."
                )
        elif isinstance(event, yaml.NodeEvent):
            anchors[event.anchor] = node
        elif isinstance(event, yaml.CollectionEndEvent):
            node = parents.pop()
            node.is_open = False
        if len(parents) + node.levels > MOST_LEVELS:
            raise KnnexpError(f"{place}: lists or keys are nested over {MOST_LEVELS} deep.")
        if node.is_open:
            parents.append(node)
        else:
            parents[-1].values += node.values
            parents[-1].levels = max(parents[-1].levels, node.levels + 1)


def _refuse_repeated_keys(node: yaml.Node, file: str | Path) -> None:
    if not isinstance(node, yaml.MappingNode):
        return
    lines: dict[str, int] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if str(key.value) in lines:
            raise KnnexpError(
                f"{file}: the key {key.value!r} is in line {lines[str(key.value)]} and again in "
                f"line {line}, which would replace it. Rename or remove one."
            )
        lines[str(key.value)] = line
        _refuse_repeated_keys(value, file)


def check_yaml(file: str | Path) -> None:
    try:
        text = Path(file).read_text(encoding="utf-8-sig")
        _check_events(text, file)
        root = yaml.compose(text)
    except OSError as error:
        raise KnnexpError(f"{file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise KnnexpError(f"{file}: save it as UTF-8.") from None
    except yaml.YAMLError as error:
        raise KnnexpError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(root, yaml.MappingNode):
        raise KnnexpError(f"{file}: expected keys such as `studies:`. See `knnexp init`.")
    _refuse_repeated_keys(root, file)


def studies_in(files: Iterable[str | Path]) -> dict[str, str]:
    """The simulation of each study that the files set up, for messages to name."""
    found = {}
    for file in files:
        check_yaml(file)
        studies = yaml.load(Path(file).read_bytes(), yaml.BaseLoader).get("studies")
        for name, keys in studies.items() if isinstance(studies, dict) else ():
            if isinstance(keys, dict) and "simulation" in keys:
                found[name] = str(keys["simulation"])
    return found
