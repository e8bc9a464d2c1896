"""The manifest: how a run was made, what it made, and enough numbers to judge a rerun by."""

import base64
import csv
import io
import math
import platform
import zlib
from collections.abc import Iterable
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

lazy import numpy as np

from knnexp.basics.fingerprints import file_digest

FORMAT_VERSION = 1
PACKAGES = (
    "fonttools",
    "joblib",
    "llvmlite",
    "matplotlib",
    "numba",
    "numpy",
    "pandas",
    "pillow",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "snakemake",
)
# Of a longer file, evenly spaced rows are kept. The tables pool the cells, so a few of those do.
MOST_ROWS = {"tables": 2000, "cells": 20}


def _platform() -> dict[str, str]:
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    return {
        "python": platform.python_version(),
        "system": platform.system(),
        "machine": platform.machine(),
        "libc": " ".join(platform.libc_ver()).strip(),
        "instructions": " ".join([*simd.get("baseline", []), *simd.get("found", [])]),
    }


def _numbers(file: Path, most_rows: int) -> dict[str, Any]:
    """The header and every `step`-th row of a CSV file, compressed."""
    with file.open(encoding="utf-8", newline="") as lines:
        rows = sum(1 for _ in csv.reader(lines)) - 1
        step = max(1, math.ceil(rows / most_rows))
        lines.seek(0)
        reader, kept = csv.reader(lines), io.StringIO()
        csv.writer(kept, lineterminator="\n").writerows(
            [next(reader), *islice(reader, 0, None, step)]
        )
    packed = base64.b64encode(zlib.compress(kept.getvalue().encode(), 9)).decode()
    return {"rows": rows, "step": step, "csv": packed}


def make_manifest(recipe: dict[str, Any], inputs: Iterable[str | Path]) -> dict[str, Any]:
    """`recipe` is from `runs.recipes`, and `inputs` says where each of its `files` is."""
    files = recipe["files"]
    found = dict(zip(files, map(Path, inputs), strict=True))
    return {
        "format_version": FORMAT_VERSION,
        "code": recipe["code"],
        "packages": {name: version(name) for name in PACKAGES} | recipe["packages"],
        "platform": _platform(),
        "config": recipe["config"],
        "inputs": recipe["inputs"],
        "files": {name: file_digest(found[name]) for name in files},
        "sources": {name: sources for name, sources in files.items() if sources},
        "numbers": {
            name: _numbers(found[name], MOST_ROWS[name.partition("/")[0]])
            for name in files
            if name.endswith(".csv")
        },
    }
