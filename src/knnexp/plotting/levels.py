"""The levels beside a quantity, such as the Bayes error, where they leave the data room."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes

from knnexp.plotting import marks
from knnexp.plotting.points import Point
from knnexp.study.quantities import Level

# A level is drawn only if the data keeps this share of the y axis. Kinds are tried in this order.
LEAST_SHARE = {"floor": 0.15, "landmark": 0.3, "limit": 0.3, "bound": 0.6}


def levels_of(point: Point) -> tuple[Level, ...]:
    quantity = point.source.quantities.get(point.quantity)
    return quantity.levels if quantity else ()


def _heights(level: Level, curve: list[Point]) -> list[float]:
    """The level at each point. Empty if a point lacks it, or if it only repeats the exact line."""
    heights = [p.column(level.column) if level in levels_of(p) else math.nan for p in curve]
    is_new = any(h not in (0, p.number("_exact")) for h, p in zip(heights, curve, strict=True))
    return heights if is_new and not np.isnan(heights).any() else []


def fitting(
    curves: list[list[Point]], kinds: Sequence[str], log: bool, ends: Sequence[float] | None
) -> dict[Level, bool]:
    """The levels of curves that share a scale, each with whether there is room for it."""

    def span(values: list[float]) -> float:
        finite = np.array([value for value in values if value > (0 if log else -math.inf)])
        return float(np.ptp(np.log(finite) if log else finite))

    points = [*curve for curve in curves]
    quantities = {point.quantity for point in points}
    levels = dict.fromkeys(*levels_of(curve[0]) for curve in curves)
    shown = [point.number(end) for point in points for end in ("", "_low", "_high")]
    # A single point has no shape to lose.
    data, found = span(shown) if len(points) > 1 else math.inf, {}
    for kind in (kind for kind in LEAST_SHARE if kind in kinds):
        for level in (x for x in levels if x.kind == kind and x.column not in quantities):
            if not (heights := [*_heights(level, curve) for curve in curves]):
                continue
            has_room = data >= LEAST_SHARE[kind] * span(shown + heights)
            found[level] = any(ends[0] <= h <= ends[1] for h in heights) if ends else has_room
            shown += heights if found[level] else []
    return found


def draw_level(
    axes: Axes, level: Level, curves: dict[int, list[Point]], x_of: Callable[[Point], float]
) -> list[list[int]]:
    """Draw a level, and return the series that each of its lines belongs to.

    A line that holds for all series has no owners. Any other has the colour of its first owner.
    """
    lines = {
        series: dict(zip(map(x_of, curve), heights, strict=True))
        for series, curve in curves.items()
        if (heights := _heights(level, curve))
    }
    merged = {x: height for line in lines.values() for x, height in line.items()}
    quantities = {curves[series][0].quantity for series in lines}
    is_shared = len(lines) == sum(curve[0].quantity in quantities for curve in curves.values())
    is_shared &= all(merged[x] == h for line in lines.values() for x, h in line.items())
    if any(map(math.isnan, merged)):  # A series on which x has no effect has its level at every x.
        is_shared &= len(set(merged.values())) == 1
    drawn: list[tuple[dict[float, float], list[int]]] = [(merged, [])] if lines else []
    if not is_shared:
        equal = {s: [other for other in lines if lines[other] == lines[s]] for s in lines}
        drawn = [(lines[series], owners) for series, owners in equal.items() if series == owners[0]]
    for line, owners in drawn:
        at = sorted(x for x in line if not math.isnan(x))
        is_flat = len(set(line.values())) == 1
        y = [*line.values()][:1] if is_flat else [line[x] for x in at]
        marks.level(level.kind, axes, y, None, None if is_flat else at, next(iter(owners), None))
    return [owners for _, owners in drawn]
