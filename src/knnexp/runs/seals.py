"""A job's last act is to seal its outputs. A file without a matching seal is not a result.

The seal holds a hash of the job's recipe (its settings and its code) and of each output. So a file
that is cut short, edited, or made from other settings is made again, even when the workflow's own
records are lost.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import write_file
from knnexp.basics.fingerprints import PACKAGE, file_digest

# This variable tells a job the time of the latest edit of knnexp's source that the plan has seen.
_LAST_EDIT = "KNNEXP_LAST_EDIT"


def note_last_edit() -> None:
    os.environ[_LAST_EDIT] = str(max(file.stat().st_mtime_ns for file in PACKAGE.rglob("*.py")))


def _refuse(changed: Iterable[str]) -> None:
    for file in changed:
        raise KnnexpError(f"{file} was changed during the run. Give the same command again.")


@contextmanager
def as_planned(inputs: Mapping[str, str]) -> Iterator[None]:
    """Wrap a job's work, and fail it if an input file or the code has changed since the plan."""

    def edited(file: str) -> int:
        return Path(file).stat().st_mtime_ns

    before = {file: edited(file) for file in inputs}
    _refuse(file for file, digest in inputs.items() if file_digest(file) != digest)
    yield
    _refuse(file for file in inputs if edited(file) != before[file])
    if last_edit := os.environ.get(_LAST_EDIT):
        ours = (module for name, module in [*sys.modules.items()] if name.startswith("knnexp."))
        _refuse(file for m in ours if (file := m.__file__) and edited(file) > int(last_edit))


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
