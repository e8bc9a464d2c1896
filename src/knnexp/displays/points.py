"""One number of a figure or a table, with where it stands."""

import math
from dataclasses import dataclass

from knnexp.displays.coordinates import QUANTITY, Cell, Value
from knnexp.displays.sources import Source

# A point's values on some axes.
Key = tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Point:
    at: Cell
    source: Source
    row: int

    @property
    def quantity(self) -> str:
        return str(self.at[QUANTITY])

    def key(self, axes: tuple[str, ...]) -> Key:
        return tuple(map(self.at.get, axes))

    def state(self, name: str) -> Value:
        """Its value of an axis or option. For `sampling: auto`, that is the way it was sampled."""
        notes = self.source.notes
        return notes[name][self.row] if name in notes else self.at.get(name)

    def column(self, name: str) -> float:
        """NaN where the table is empty, or lacks the column, or is not yet made."""
        return (
            float(self.source.columns[name][self.row]) if name in self.source.columns else math.nan
        )

    def number(self, end: str = "") -> float:
        """Its value; or with an end such as `_low` or `_exact`, what stands beside that."""
        if self.quantity + end == "K":
            is_idle = self.at["K"] is None
            return math.nan if is_idle else float(self.source.cells[self.row]["K"] or math.nan)
        return self.column(self.quantity + end)

    def has(self, end: str = "") -> bool:
        return math.isfinite(self.number(end))
