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


def _levels_of(point: Point) -> tuple[Level, ...]:
    quantity = point.source.quantities.get(point.quantity)
    return quantity.levels if quantity else ()


def _heights(level: Level, curve: list[Point]) -> list[float]:
    """The level at each point. Empty if a point lacks it, or if it only repeats the exact line."""
    heights = [p.column(level.column) if level in _levels_of(p) else math.nan for p in curve]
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
    levels = dict.fromkeys(*_levels_of(curve[0]) for curve in curves)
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
) -> bool:
    """Draw one line if all series share the level, or else one for each. True means the latter."""
    lines = {
        series: dict(zip(map(x_of, curve), heights, strict=True))
        for series, curve in curves.items()
        if (heights := _heights(level, curve))
    }
    merged = {x: height for line in lines.values() for x, height in line.items()}
    is_shared = len(lines) == sum(level in _levels_of(curve[0]) for curve in curves.values())
    is_shared &= all(merged[x] == h for line in lines.values() for x, h in line.items())
    if any(map(math.isnan, merged)):  # A series on which x has no effect has its level at every x.
        is_shared &= len(set(merged.values())) == 1
    mark = getattr(marks, level.kind)
    for series, line in ({None: merged} if is_shared and merged else lines).items():
        if len(set(line.values())) == 1:
            mark(axes, [*line.values()][:1], None, series=series)
        else:
            at = sorted(x for x in line if not math.isnan(x))
            mark(axes, [line[x] for x in at], None, at, series=series)
    return bool(lines) and not is_shared
