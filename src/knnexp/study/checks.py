"""Decide whether a table's gaps from theory are more than chance explains, and count the checks."""

import csv
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted
from knnexp.study.axes import cell_name, is_filled
from knnexp.study.expectations import ROUNDING
from knnexp.study.fit_reports import troubles
from knnexp.study.quantities import BELOW_BAYES

# For each study, so that a run of a thousand studies still fails less than once in a thousand.
FALSE_ALARM = 1e-6


@dataclass(frozen=True)
class Check:
    """What was checked in the `rows` of a study's table."""

    rows: int
    # The table's first quantity, and the cells in which it was held against an exact value.
    main: str
    main_cells: int
    # The cells in which it is exact in every trial, so that its agreement shows little.
    certain_cells: int
    # The cells in which only other quantities have an exact value.
    side_cells: int
    # For each quantity, the cells in which it has one.
    exact: dict[str, int]
    held_against_bayes: int
    redone: int
    comparisons: int
    largest_gap: float
    largest_gap_at: str
    largest_gap_chance: float
    failures: list[str]
    # Sentences on the estimators that failed in every cell, and on other failures and warnings.
    broken: list[str]
    troubles: list[str]

    def require(self, table: str) -> None:
        if self.broken:
            raise KnnexpError(f"In {table}, an estimator failed everywhere. {self.broken[0]}")
        if self.failures:
            more = f"\n  and {len(self.failures) - 5} more" if len(self.failures) > 5 else ""
            listed = "".join(f"\n  {failure}" for failure in self.failures[:5])
            raise KnnexpError(
                f"Simulation and theory disagree by more than chance in {table}:{listed}{more}"
            )


def _is_certain(name: str, row: Mapping[Any, Any]) -> bool:
    """Such as the error on `constant` with integrated labels, whichever neighbours are found."""
    value, se = float(row[name]), row[f"{name}_se"]
    varies = is_filled(se) and float(se) > ROUNDING * abs(value)
    # A table keeps eight digits of an exact value.
    return not varies and math.isclose(value, float(row[f"{name}_exact"]), rel_tol=1e-7)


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
    largest, failures = (0.0, "", 1.0), []
    for cell, name, row in compared:
        gap = abs(float(row[f"{name}_gap"])) if is_filled(row[f"{name}_gap"]) else None
        chance = float(row[f"{name}_chance"])
        largest = max(largest, (gap or 0.0, f"{name} at {cell}", chance))
        if chance * comparisons < FALSE_ALARM:
            size = f" ({gap:.1f} SE)" if gap else ""
            simulated, exact = float(row[name]), float(row[f"{name}_exact"])
            failures.append(f"{cell}: {name} is {simulated:.6g}, exactly {exact:.6g}{size}")
    failures += [
        f"{cell}: error is {float(row['error']):.6g}, which is below the Bayes error"
        for cell, row in floored
        if float(row[BELOW_BAYES]) * comparisons < FALSE_ALARM
    ]
    columns = (key for _, row in rows[:1] for key in row if key.endswith("_se"))
    main = next(columns, "").removesuffix("_se")
    certain = {cell: _is_certain(main, row) for cell, name, row in compared if name == main}
    return Check(
        len(rows),
        main,
        len(certain) - sum(certain.values()),
        sum(certain.values()),
        len({cell for cell, _, _ in compared}) - len(certain),
        dict(Counter(name for _, name, _ in compared)),
        len(floored),
        sum(int(row.get("redone", 0)) > 0 for _, row in rows),
        comparisons,
        *largest,
        failures,
        *troubles(row for _, row in rows),
    )


def check_file(table: str | Path) -> Check:
    with Path(table).open(encoding="utf-8", newline="") as file:
        return check_rows(csv.DictReader(file))


def what_chance_gives(checks: Iterable[Check]) -> str:
    """Sentences to set beside the largest gap of a run. They are empty if it has no gaps."""
    compared = [check for check in checks if check.exact]
    if not compared:
        return ""
    count = sum(sum(check.exact.values()) for check in compared)
    chance = max(compared, key=lambda check: check.largest_gap).largest_gap_chance
    # Both bounds add up chances, so they hold however the comparisons depend on each other.
    reach = math.ceil(-10 * NormalDist().inv_cdf(0.05 / (2 * count))) / 10
    runs = math.floor(1 / max(count * chance, FALSE_ALARM))
    rarity = f"at most 1 in {runs:,} runs has a gap as unlikely as the largest here"
    return (
        f"With {counted(count, 'comparison')} and normal errors, chance keeps every gap under "
        f"{reach:.1f} SE in at least 19 runs of 20. The errors may have longer tails. Allowing for "
        f"those, {rarity if runs > 1 else 'the largest gap here is no sign of a fault'}."
    )
