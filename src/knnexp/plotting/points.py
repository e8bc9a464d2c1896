"""A point is one number of a figure or a table. A request's `where` says which points to keep."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from knnexp.basics.errors import KnnexpError
from knnexp.plotting.coordinates import BEST, QUANTITY, Cell, Value, abridged, matching, spelled
from knnexp.plotting.sources import Source
from knnexp.study.axes import K_RULE
from knnexp.study.quantities import DIFF

# A point's values on some axes.
Key = tuple[Value, ...]
# For each axis, the values that are asked for, as text.
Where = Mapping[str, Sequence[str]]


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
        """Its value. With an end such as `_low` or `_exact`, the value of that companion column."""
        if self.quantity + end == "K":
            is_idle = self.at["K"] is None
            return math.nan if is_idle else float(self.source.cells[self.row]["K"] or math.nan)
        return self.column(self.quantity + end)

    def has(self, end: str = "") -> bool:
        return math.isfinite(self.number(end))


def _wanted(axis: str, word: str, values: list[Value], points: list[Point]) -> list[Value]:
    wholes = {source.whole(axis) for source in {point.source for point in points}} - {None}
    if (axis, word) == ("K", BEST) or (word == "all" and wholes):
        return [word]
    if (found := matching(word, values)) or not values:
        return found
    raise KnnexpError(
        f"key 'where': no row has {axis} = {word}. Choose from: {abridged(values, 12)}."
    )


def _badness(point: Point) -> tuple[float, ...]:
    """Ranks the values of K: by error, then by the baseline's error, then by size."""
    if not (error := point.source.error):
        raise KnnexpError(
            f"key 'where': `K: best` is the K of least error, and {point.source.name!r} measures "
            "no error. Give K a number."
        )
    # A tiny excess is lost in the digits of the error.
    columns = point.column(error), point.column("excess"), -point.column(error + DIFF)
    ranks = *columns, float(point.at["K"] or 0)
    return tuple(math.inf if math.isnan(rank) else rank for rank in ranks)


def _at_best_k(points: list[Point]) -> list[Point]:
    groups: dict[tuple[Source, Key], list[Point]] = defaultdict(list)
    for point in points:
        if point.at.get("K") is not None:
            others = tuple(axis for axis in point.source.axes if axis not in ("K", K_RULE))
            groups[point.source, point.key(others)].append(point)
    best = (min(group, key=_badness) for group in groups.values())
    return [
        replace(point, at=point.at | {"K": BEST} | dict.fromkeys(point.at.keys() & {K_RULE}))
        for point in best
    ]


def kept(
    points: list[Point], where: Where, values: Mapping[str, list[Value]]
) -> tuple[list[Point], dict[str, list[Value]]]:
    """The points that are left, and for each axis of `where` the values that it asks for.

    A point stays whatever is asked of an axis that has no effect on it.
    """
    asked = {
        axis: [*_wanted(axis, word, values[axis], points) for word in words]
        for axis, words in where.items()
    }
    if BEST in asked.get("K", ()):
        points = points + _at_best_k(points)
    for axis, wanted in asked.items():
        sources = {point.source for point in points}
        allowed = {s: {None, *wanted, s.whole(axis) if "all" in wanted else None} for s in sources}
        points = [point for point in points if point.at.get(axis) in allowed[point.source]]
    if not points:
        conditions = (f"{a} = {' or '.join(map(spelled, v))}" for a, v in asked.items())
        raise KnnexpError(f"key 'where': no row has all of {', '.join(conditions)}.")
    return points, asked
