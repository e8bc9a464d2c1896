"""A job's sufficient statistics as JSON, which keeps every bit and needs no slow import."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from knnexp.basics.files import read_json, write_file

# Columns of equal length: the axes, then `QUANTITY.FIELD` for each field of each Moments.
Columns = dict[str, np.ndarray]
# The one column with several numbers in a row: see `uncertainty.pairing`.
PAIRED = "paired"


class Found(NamedTuple):
    """Some cells of one variant."""

    at: dict[str, Any]
    columns: Columns


def join(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def columns_at(at: dict[str, Any], results: list[Found]) -> Columns:
    """All that the jobs have found for a variant, which may be nothing."""
    parts = [found.columns for found in results if found.at == at]
    return join(parts) if parts else {}


def write_results(path: str | Path, results: list[Found]) -> None:
    write_file(path, json.dumps(results, default=np.ndarray.tolist))


def read_results(paths: Iterable[str | Path]) -> list[Found]:
    return [Found(*found) for path in paths for found in read_json(path)]
