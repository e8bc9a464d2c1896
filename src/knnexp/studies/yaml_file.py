"""Faults in a YAML file that its loader would pass over, or report without a line number."""

from pathlib import Path

import yaml

from knnexp.errors import KnnexpError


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
        root = yaml.compose(Path(file).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise KnnexpError(f"{file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise KnnexpError(f"{file}: save it as UTF-8.") from None
    except yaml.YAMLError as error:
        raise KnnexpError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(root, yaml.MappingNode):
        raise KnnexpError(f"{file}: expected keys such as `studies:`. See `knnexp init`.")
    _refuse_repeated_keys(root, file)
