"""A study's table, with the labels of its axes and quantities.

Before the run, a source has its cells but no numbers yet.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

lazy import pandas as pd

from knnexp.plotting.coordinates import STUDY, Cell, Value, as_label, meaning, tidy
from knnexp.study.axes import K_RULE, USUAL_AXES, axes_among, label_of
from knnexp.study.fit_reports import MESSAGES
from knnexp.study.grid import Study
from knnexp.study.partners import BORROWED, borrowed_axes, planned_rows
from knnexp.study.quantities import DIFF, QUANTITIES, Quantity

BEST_K = Quantity("Best K", least=1)
# Columns that say how a cell was measured. They follow from its axes, and are not axes themselves.
_NOTES = ("sampling",)


def described(column: str) -> Quantity:
    """The record of a column, for a table that comes without its study."""
    if column.endswith(DIFF):
        return Quantity(f"{described(column.removesuffix(DIFF)).label} difference", least=-math.inf)
    return QUANTITIES.get(column) or Quantity(as_label(column))


def is_exact(column: str) -> bool:
    return column.endswith("_exact") or column in ("noise2", "twice_bayes_bound")


def with_companions(quantities: dict[str, Quantity]) -> dict[str, Quantity]:
    """The quantities, then the columns that come with them: SEs, exact values and levels."""
    found = dict(quantities)
    for quantity in quantities.values():
        for level in quantity.levels:
            unit = quantity.unit or quantity.label
            found.setdefault(level.column, Quantity(level.label, unit, shown_in=()))
    for name, quantity in quantities.items():
        beside = replace(quantity, levels=(), shown_in=(), short="")
        found.setdefault(f"{name}_exact", replace(beside, label=f"{quantity.label}, exact"))
        found[f"{name}_se"] = Quantity(f"{quantity.label}, standard error", shown_in=())
    return found


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    # The label of each axis.
    axes: dict[str, str]
    # Every quantity that may be shown, the main one first.
    quantities: dict[str, Quantity]
    cells: list[Cell]
    columns: Mapping[str, Sequence[float]] = field(default_factory=dict)
    # The options that have a single value. The table has no column for these.
    options: Cell = field(default_factory=dict)
    # The estimator that the differences are taken from.
    baseline: Value = None
    study: Study | None = None
    # For each row, what `sampling: auto` chose.
    notes: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    # For each row, the table's column `borrowed`. See `study.partners`.
    borrowed: Sequence[Any] = ()

    def coordinates(self) -> Iterable[Cell]:
        return ({STUDY: self.name} | self.options | cell for cell in self.cells)

    @property
    def error(self) -> str | None:
        """The quantity by which one K is better than another."""
        return next((name for name in ("error", "epe") if name in self.quantities), None)

    def whole(self, axis: str) -> Value:
        """The number that `all` stands for on an axis of a data set."""
        if self.study and "all" in self.study.grid().get(axis, ()) and self.columns:
            return max(int(cell[axis] or 0) for cell in self.cells)
        return None

    @cached_property
    def repeats(self) -> dict[Value, list[str]]:
        """For each estimator, the axes on which it borrows several values from the baseline."""
        values: dict[Value, dict[str, set[Value]]] = defaultdict(lambda: defaultdict(set))
        for cell, borrowed in zip(self.cells, self.borrowed, strict=False):
            for axis in borrowed_axes(borrowed):
                values[cell.get("estimator")][axis].add(cell.get(axis))
        varying = {
            k: [a for a in self.axes if len(seen.get(a, ())) > 1] for k, seen in values.items()
        }
        return {estimator: axes for estimator, axes in varying.items() if axes}


def of_table(name: str, table: pd.DataFrame, also: Sequence[str] = ()) -> Source:
    """A source from a table without its study. Text columns and those in `also` are axes too."""
    borrowed = table[BORROWED].tolist() if BORROWED in table else []
    table = table.drop(columns=[BORROWED, *MESSAGES.values()], errors="ignore")
    numeric = [str(column) for column in table.select_dtypes("number")]
    leading = axes_among(table)
    if len(leading) == table.shape[1]:  # The column that ends the axes was dropped.
        leading = [column for column in leading if column in USUAL_AXES]
    axes = [c for c in map(str, table) if c in (*leading, *also) or c not in numeric]
    notes = {c: table[c].tolist() for c in _NOTES if c in axes and c not in leading}
    # Where the user has stacked two tables, a note may be all that tells their rows apart.
    if (proper := [c for c in axes if c not in notes]) and not table.duplicated(proper).any():
        axes = proper
    known = list(dict.fromkeys([*axes, *(c for c in notes if c in also)]))
    values = table[known].astype(object).where(table[known].notna(), None)
    cells = [dict(zip(known, map(tidy, row), strict=True)) for row in values.to_numpy().tolist()]
    columns = {c: table[c].astype(float).tolist() for c in numeric if c not in axes}
    measured = [column for column in columns if f"{column}_se" in columns]
    quantities = with_companions({column: described(column) for column in measured})
    quantities = {c: quantities.get(c) or described(c) for c in (*measured, *columns)}
    labels = {a: USUAL_AXES[a].label if a in USUAL_AXES else as_label(a) for a in axes}
    source = Source(name, labels, quantities, cells, columns, baseline=_baseline(cells, columns))
    return replace(source, notes=notes, borrowed=borrowed)


def _baseline(cells: list[Cell], columns: Mapping[str, Sequence[float]]) -> Value:
    """The estimator whose differences are all 0, if there is just one."""
    differences = next((v for name, v in columns.items() if name.endswith(DIFF)), ())
    pairs = [(cell.get("estimator"), gap) for cell, gap in zip(cells, differences, strict=False)]
    same = {estimator for estimator, _ in pairs} - {estimator for estimator, gap in pairs if gap}
    return same.pop() if len(same) == 1 else None


def of_study(name: str, study: Study, table: pd.DataFrame | None = None) -> Source:
    """Without a table, the source has the cells that the study is going to have."""
    idle, settings = study.idle_keys(), study.flat_settings()
    axes = {axis: known.label for axis, known in study.axes().items()}
    options = {
        key: tidy(label_of(value))
        for key, value in settings.items()
        if key not in (*axes, *idle, "seed", "compare_to") and not isinstance(value, list)
    }
    options |= {key: None for key in idle if key not in axes}
    baseline = tidy(settings.get("compare_to"))
    found = of_table(name, table) if table is not None else None
    cells = (
        found.cells
        if found
        else [{k: tidy(x) for k, x in row.items()} for row in planned_rows(study)]
    )
    known = [*axes, "K"] if K_RULE in axes else axes
    names = {axis: _as_read(values) for axis, values in study.varied().items() if found}
    cells = [
        {a: None if a in idle else names.get(a, {}).get(cell.get(a), cell.get(a)) for a in known}
        for cell in cells
    ]
    quantities = with_companions(study.quantities())
    source = Source(name, axes, quantities, cells, {}, options, baseline, study)
    if not found:
        return source
    return replace(source, columns=found.columns, notes=found.notes, borrowed=found.borrowed)


def _as_read(labels: Iterable[Any]) -> dict[Value, Value]:
    """From each label as it is read from a CSV file, back to the label that the study gave.

    The file does not say whether a 2 was a name or a number.
    """
    return {meaning(x) if isinstance(x, str) else str(x): tidy(x) for x in labels}
