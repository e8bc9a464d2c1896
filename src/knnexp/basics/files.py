"""Write a file whole or not at all."""

import json
import os
from pathlib import Path
from typing import Any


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
