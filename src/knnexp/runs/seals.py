"""A job's last act is to seal its outputs. A file without a matching seal is not a result.

The seal holds a hash of the job's recipe (its settings and its code) and of each output. So a file
that is cut short, edited, or made from other settings is made again, even when the workflow's own
records are lost.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from knnexp.basics.files import write_file
from knnexp.basics.fingerprints import file_digest


def _seal_text(files: Iterable[str], recipe: Any) -> str:
    lines = [hashlib.sha256(json.dumps(recipe).encode()).hexdigest()]
    lines += [f"{file_digest(file)}  {Path(file).name}" for file in files]
    return "\n".join(lines) + "\n"


def write_seal(seal: str, files: Iterable[str], recipe: Any) -> None:
    write_file(seal, _seal_text(files, recipe))


def is_sealed(seal: str, files: Iterable[str], recipe: Any) -> bool:
    try:
        return Path(seal).read_bytes() == _seal_text(files, recipe).encode()
    except FileNotFoundError:
        return False
