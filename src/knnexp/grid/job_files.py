"""A job's sufficient statistics as JSON, which keeps every bit and needs no slow import."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from knnexp.basics.files import read_json, write_file

# Columns of equal length: the axes, then `QUANTITY.FIELD` for each field of each Moments.
Columns = dict[str, np.ndarray]


def join(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def write_columns(path: str | Path, columns: Columns) -> None:
    write_file(path, json.dumps({name: values.tolist() for name, values in columns.items()}))


def read_columns(paths: Iterable[str | Path]) -> Columns:
    return join([read_json(path) for path in paths])
