"""The key to the columns of the CSV files that the report offers.

A study's axes and quantities are explained by their records, and other columns by columns.toml.
"""

import csv
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from knnexp.runs.paths import NAMES
from knnexp.simulations.registry import parse_study
from knnexp.study.axes import USUAL_AXES
from knnexp.study.quantities import QUANTITIES

_WORDS = tomllib.loads((Path(__file__).parent / "page" / "columns.toml").read_text("utf-8"))
# A table that the user has laid out names its columns after its own headings.
AS_ABOVE = "As in the table above, with all its digits."


def _from_records(entry: Mapping[str, Any] | None) -> dict[str, str]:
    axes, quantities = USUAL_AXES, QUANTITIES
    if entry:
        study = parse_study(entry["settings"])
        axes, quantities = axes | study.axes(), quantities | study.quantities()
    levels = [*quantity.levels for quantity in (*QUANTITIES.values(), *quantities.values())]
    return (
        {name: f"{axis.label}." for name, axis in axes.items()}
        | {level.column: level.meaning for level in levels if level.meaning}
        | {name: f"{one.label}. {one.meaning}".strip() for name, one in quantities.items()}
    )


def _explained(column: str, header: Sequence[str], records: Mapping[str, str]) -> tuple[str, str]:
    """The column's name in the key, and its meaning. Columns that end alike share an entry."""
    stem, _, ending = column.rpartition("_")
    if stem in header and ending in _WORDS["endings"]:
        return f"…_{ending}", _WORDS["endings"][ending]
    if column in records:
        return column, records[column]
    for pattern, meaning in _WORDS["columns"].items():
        if fnmatchcase(column, pattern):
            return pattern.replace("*", "…"), meaning
    return column, AS_ABOVE


def key(
    tables: Iterable[str], files: Mapping[str, Path], studies: Mapping[str, Any]
) -> list[tuple[str, str]]:
    """Names and meanings for all the columns of these tables, with the common endings last."""
    by_meaning: dict[str, dict[str, None]] = {}
    for table in tables:
        with files[NAMES.table(table)].open(encoding="utf-8", newline="") as file:
            header = next(csv.reader(file))
        records = _from_records(studies.get(table.partition("/")[0]))
        for name, meaning in (_explained(column, header, records) for column in header):
            by_meaning.setdefault(meaning, {})[name] = None
    entries = [(", ".join(names), meaning) for meaning, names in by_meaning.items()]
    return sorted(entries, key=lambda entry: entry[0].startswith("…"))
