"""Where knnexp's own files are, and how a file is written whole or not at all."""

import json
import os
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]
SNAKEFILE = HOME / "Snakefile"
LECTURE_CONFIGS = (HOME / "config" / "config.yaml", HOME / "config" / "datasets.yaml")
# The file that `knnexp init` writes, unless it is given another.
STARTER = "knnexp.yaml"


def write_file(path: str | Path, content: str | bytes) -> None:
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A job that outlived its run may be writing the same file.
    unfinished = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        unfinished.write_bytes(content.encode() if isinstance(content, str) else content)
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        unfinished.unlink(missing_ok=True)


def remove_unfinished(folder: str | Path) -> None:
    """Remove what `write_file` left behind when its process was killed."""
    for file in Path(folder).rglob(".*.????????.part"):
        file.unlink(missing_ok=True)


def write_json(path: str | Path, value: Any) -> None:
    write_file(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())
