"""Decide whether a table's gaps from theory are more than chance explains, and count the checks."""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.grid.axes import cell_name, is_filled
from knnexp.grid.quantities import BELOW_BAYES

# For each study, so that a run of a thousand studies still fails less than once in a thousand.
FALSE_ALARM = 1e-6


@dataclass(frozen=True)
class Check:
    """Of the table's `rows`: the `cells` with an exact value, and for each quantity how many."""

    rows: int
    cells: int
    exact: dict[str, int]
    held_against_bayes: int
    redone: int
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


def check_rows(table: Iterable[Mapping[Any, Any]]) -> Check:
    rows = [(cell_name(row), row) for row in table]
    compared = [
        (cell, name, row)
        for cell, row in rows
        for name in (key.removesuffix("_chance") for key in row if key.endswith("_chance"))
        if is_filled(row[f"{name}_chance"])
    ]
    floored = [(cell, row) for cell, row in rows if is_filled(row.get(BELOW_BAYES, ""))]
    comparisons = len(compared) + len(floored)
    largest, failures = (0.0, ""), []
    for cell, name, row in compared:
        gap = abs(float(row[f"{name}_gap"])) if is_filled(row[f"{name}_gap"]) else None
        largest = max(largest, (gap or 0.0, f"{name} at {cell}"))
        if float(row[f"{name}_chance"]) * comparisons < FALSE_ALARM:
            size = f" ({gap:.1f} SE)" if gap else ""
            simulated, exact = float(row[name]), float(row[f"{name}_exact"])
            failures.append(f"{cell}: {name} is {simulated:.6g}, exactly {exact:.6g}{size}")
    failures += [
        f"{cell}: error is {float(row['error']):.6g}, which is below the Bayes error"
        for cell, row in floored
        if float(row[BELOW_BAYES]) * comparisons < FALSE_ALARM
    ]
    return Check(
        len(rows),
        len({cell for cell, _, _ in compared}),
        dict(Counter(name for _, name, _ in compared)),
        len(floored),
        sum(int(row.get("redone", 0)) > 0 for _, row in rows),
        comparisons,
        *largest,
        failures,
    )


def check_file(table: str | Path) -> Check:
    with Path(table).open(encoding="utf-8", newline="") as file:
        return check_rows(csv.DictReader(file))
