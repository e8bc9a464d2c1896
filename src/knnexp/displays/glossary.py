"""Labels for the columns that no study describes: in a table on its own, or beside a quantity."""

import math
from dataclasses import replace

from knnexp.displays.coordinates import as_label
from knnexp.study.quantities import DIFF, QUANTITIES, Quantity

BEST_K = Quantity("Best K", least=1)


def described(column: str) -> Quantity:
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
