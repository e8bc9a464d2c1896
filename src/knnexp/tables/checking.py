"""Decide whether a table's gaps from theory are more than chance explains."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knnexp.errors import KnnexpError

# For each study, so that a run of a thousand studies still fails less than once in a thousand.
FALSE_ALARM = 1e-6


@dataclass(frozen=True)
class Check:
    cells: int
    comparisons: int
    largest_gap: float
    largest_gap_at: str
    failures: list[str]

    def require(self, table: str) -> None:
        if self.failures:
            more = f"\n  and {len(self.failures) - 5} more" if len(self.failures) > 5 else ""
            listed = "".join(f"\n  {failure}" for failure in self.failures[:5])
            raise KnnexpError(
                f"Simulation and theory disagree by more than chance in {table}:{listed}{more}"
            )


def _is_number(value: Any) -> bool:
    return value != "" and value == value


def check_rows(rows: Iterable[Mapping[Any, Any]]) -> Check:
    compared = [
        (", ".join(f"{axis}={row[axis]}" for axis in ("d", "n", "K") if axis in row), name, row)
        for row in rows
        for name in (key.removesuffix("_chance") for key in row if key.endswith("_chance"))
        if _is_number(row[f"{name}_chance"])
    ]
    largest, failures = (0.0, ""), []
    for cell, name, row in compared:
        gap = abs(float(row[f"{name}_gap"])) if _is_number(row[f"{name}_gap"]) else None
        largest = max(largest, (gap or 0.0, f"{name} at {cell}"))
        if float(row[f"{name}_chance"]) * len(compared) < FALSE_ALARM:
            size = f" ({gap:.1f} SE)" if gap else ""
            simulated, exact = float(row[name]), float(row[f"{name}_exact"])
            failures.append(f"{cell}: {name} is {simulated:.6g}, exactly {exact:.6g}{size}")
    return Check(len({cell for cell, _, _ in compared}), len(compared), *largest, failures)


def check_file(table: str | Path) -> Check:
    with Path(table).open(encoding="utf-8", newline="") as file:
        return check_rows(csv.DictReader(file))
