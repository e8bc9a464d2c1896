"""From a request to the points that it shows.

Each axis that varies has a role: x, series or panels in a figure, and rows or columns in a table.
A request is refused if two points would fall on the same place.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import digits_apart, listed, typed
from knnexp.plotting.coordinates import (
    BEST,
    QUANTITY,
    STUDY,
    Value,
    abridged,
    as_label,
    in_order,
    is_number,
    named,
    spelled,
)
from knnexp.plotting.points import Key, Point, Where, kept
from knnexp.plotting.requests import FigureRequest, TableRequest
from knnexp.plotting.sources import BEST_K, Source, described
from knnexp.study.axes import K_RULE
from knnexp.study.formulas import value_of
from knnexp.study.keys import unknown
from knnexp.study.quantities import DIFF, Quantity

Axes = tuple[str, ...]
MOST = {"series": 24, "panels": 24, "rows": 2000, "columns": 60}
_PACKAGES = re.compile(r"^([a-z_]\w*\.)+(?=[A-Z])")


@dataclass(frozen=True)
class Choice:
    """The points that a figure or a table shows, and the role of each axis."""

    points: list[Point]
    quantities: dict[str, Quantity]
    # The axes in each role: x, series and panels, or rows and columns.
    roles: dict[str, Axes]
    # Each axis's values that are shown, in order.
    values: dict[str, list[Value]]
    # Each axis's values in the whole tables, before `where` is applied.
    available: dict[str, list[Value]]
    # The points that were asked for and have no value.
    empty: Sequence[Point] = ()

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(point.source for point in self.points))

    @property
    def placed(self) -> list[str]:
        return [*axes for axes in self.roles.values()]

    @cached_property
    def _digits(self) -> dict[str, int]:
        return {a: digits_apart(filter(is_number, values)) for a, values in self.values.items()}

    def keys(self, role: str) -> list[Key]:
        """The series, panels, rows or columns, in order. A key with an empty value comes last."""
        axes = self.roles[role]
        ranks = [{v: rank for rank, v in enumerate([*self.values[a], None])} for a in axes]
        keys = {point.key(axes) for point in self.points}
        return sorted(keys, key=lambda key: [r[v] for r, v in zip(ranks, key, strict=True)])

    def places(self, role: str) -> dict[Key, list[Key]]:
        """Where each key is shown.

        A key with an empty value appears under every key that has a value there. For example, an
        estimator without K appears in the panel of each K.
        """
        keys = self.keys(role)

        def fuller(key: Key) -> list[Key]:
            others = [other for other in keys if other != key] if None in key else []
            return [o for o in others if all(a in (None, b) for a, b in zip(key, o, strict=True))]

        above = {key: fuller(key) for key in keys}
        return {key: [full for full in above[key] if not above[full]] or [key] for key in keys}

    def groups(self, role: str) -> dict[Key, list[Point]]:
        """The points of each panel, row or column, in order."""
        places = self.places(role)
        groups: dict[Key, list[Point]] = {key: [] for key, at in places.items() if at == [key]}
        for point in self.points:
            for place in places[point.key(self.roles[role])]:
                groups[place].append(point)
        return groups

    def label(self, axis: str) -> str:
        labels = {source.axes[axis] for source in self.sources if axis in source.axes}
        return labels.pop() if len(labels) == 1 else as_label(axis)

    def spelled(self, axis: str, value: Value) -> str:
        """A value as it is printed. A class loses its import path, unless two names then clash."""
        if axis == "estimator":
            short = {v: _PACKAGES.sub("", spelled(v)) for v in (*self.available[axis], None)}
            return short[value] if len(set(short.values())) == len(short) else spelled(value)
        if axis == QUANTITY:
            return self.quantities[str(value)].label
        return spelled(value, self._digits[axis])

    def named(self, axis: str, value: Value) -> str:
        is_name = axis in (QUANTITY, "estimator")
        return self.spelled(axis, value) if is_name else named(axis, value, self._digits[axis])


def _values(points: Iterable[Point]) -> dict[str, list[Value]]:
    seen: dict[str, dict[Value, None]] = defaultdict(dict)
    for point in points:
        for axis, value in point.at.items():
            seen[axis][value] = None
    return {axis: in_order(values) for axis, values in seen.items()}


def labelled(name: str, sources: Sequence[Source], beside: Axes = ()) -> Quantity:
    """The quantity, with a label that is true of all these studies."""
    having = [source for source in sources if name in source.quantities]
    if name == "K":
        return BEST_K
    first, *others = (source.quantities[name] for source in having)
    if any(other.label != first.label for other in others):
        first = replace(first, label=described(name).label, unit=described(name).unit, short="")
    baselines = {source.baseline for source in having}
    if name.endswith(DIFF) and len(baselines) == 1 and None not in baselines:
        parent = name.removesuffix(DIFF)
        start = (
            "Difference from"
            if parent in beside
            else f"{labelled(parent, having).label} minus that of"
        )
        return replace(first, label=f"{start} {spelled(baselines.pop())}", unit="")
    return first


def _check_quantities(key: str, names: Axes, sources: Sequence[Source], where: Where) -> None:
    known = dict.fromkeys(*source.quantities for source in sources)
    for name in names:
        is_chosen = BEST in where.get("K", ()) or all(K_RULE in s.axes for s in sources)
        if name == "K" and not is_chosen:
            raise KnnexpError(f"key {key!r}: K is a result only with `where: {{K: best}}`.")
        if name not in known and any(name == f"{source.error}{DIFF}" for source in sources):
            raise KnnexpError(f"key {key!r}: {name} needs the key 'compare_to' in the study.")
        if name != "K" and name not in known:
            usual = (other for other in known if not other.endswith(("_se", "_exact")))
            raise KnnexpError(f"key {key!r}: {unknown('quantity', name, usual)}")
    for source in sources:
        if not set(names) & {"K", *source.quantities}:
            raise KnnexpError(f"key {key!r}: the study {source.name!r} has no {listed(names)}.")


def _check_axes(roles: dict[str, Axes], where: Where, values: dict[str, list[Value]]) -> None:
    taken: dict[str, str] = {}
    for key, axes in (*roles.items(), ("where", tuple(where))):
        known = [*values, *([] if key == "where" else [QUANTITY])]
        for axis in axes:
            if axis not in known:
                raise KnnexpError(f"key {key!r}: {unknown('axis', axis, known)}")
            if key != "where" and taken.setdefault(axis, key) != key:
                raise KnnexpError(f"key {key!r}: {axis} is already in {taken[axis]!r}.")


def _require_one_row_a_place(choice: Choice) -> None:
    places = [(axes, choice.places(role)) for role, axes in choice.roles.items()]
    taken: dict[tuple[Key, ...], Point] = {}
    clashes = []
    for point in choice.points:
        for place in product(*(shown[point.key(axes)] for axes, shown in places)):
            if (other := taken.setdefault(place, point)) is not point:
                clashes.append((other, point))
    if not clashes:
        return
    differing = {
        axis
        for one, other in clashes
        # Two studies differ in many options, so advise the one axis that tells them apart.
        for axis in (one.at if one.source is other.source else [STUDY])
        if other.at.get(axis) not in (None, one.at[axis]) and one.at[axis] is not None
    }
    differing -= {"K"} if K_RULE in differing else set()
    axes = [axis for axis in choice.values if axis in differing]
    if not axes:
        raise KnnexpError("several rows fall on one point, and no axis tells them apart.")
    ways = " or ".join(f"`{role}`" for role in choice.roles if role != "x")
    example = ", ".join(f"{axis}: {typed(choice.values[axis][0])}" for axis in axes)
    raise KnnexpError(
        "several rows fall on one point. They differ in "
        f"{listed(f'{axis} ({abridged(choice.values[axis], 5)})' for axis in axes)}. "
        f"Name {'it' if len(axes) == 1 else 'each'} in {ways}, or choose a value: "
        f"`where: {{{example}}}`."
    )


def _without_repeats(points: list[Point]) -> list[Point]:
    """Keep one of the rows that differ only on a borrowed axis. Their differences all stay."""
    distinct = {}
    for point in points:
        if not point.quantity.startswith(f"{point.source.error}{DIFF}"):
            idle = point.source.repeats.get(point.at.get("estimator"), ())
            point = replace(point, at=point.at | dict.fromkeys(idle))
        distinct[tuple(point.at.items())] = point
    return list(distinct.values())


def choose(
    sources: Sequence[Source], where: Where, shown: tuple[str, Axes], roles: dict[str, Axes]
) -> Choice:
    """`shown` is the request's key for quantities (`y` or `value`), and the names under it."""
    key, names = shown
    names = names or tuple(sources[0].quantities)[:1]
    rows = [Point(at, s, row) for s in sources for row, at in enumerate(s.coordinates())]
    available = _values(rows)
    _check_axes(roles, where, available)
    rows, asked = kept(rows, where, available)
    sources = list(dict.fromkeys(row.source for row in rows))
    _check_quantities(key, names, sources, where)
    points = [
        replace(row, at=row.at | {QUANTITY: name})
        for name in names
        for row in rows
        if name == "K" or name in row.source.quantities
    ]
    if "estimator" not in asked:  # The baseline's own difference is 0, and says nothing.
        points = [point for point in points if not _is_zero_by_definition(point)] or points
    values = _values(points)
    for axis, wanted in asked.items():  # A list in `where` also sets the order of text.
        if not any(map(is_number, values.get(axis, ()))):
            values[axis] = [v for v in dict.fromkeys(wanted) if v in values.get(axis, ())]
    for role, axes in roles.items():
        for axis in axes:
            if not values.get(axis):
                raise KnnexpError(
                    f"key {role!r}: {axis} has no effect in these rows. Leave it out."
                )
    quantities = {name: labelled(name, sources, names) for name in names}
    choice = Choice(points, quantities, roles, values, available)
    _require_one_row_a_place(choice)
    return replace(choice, points=_without_repeats(points))


def _is_zero_by_definition(point: Point) -> bool:
    baseline = point.source.baseline
    is_baseline = baseline is not None and point.at.get("estimator") == baseline
    return is_baseline and point.quantity.endswith(DIFF)


def with_numbers(choice: Choice) -> Choice:
    """The choice without the points whose value is empty."""
    points = [point for point in choice.points if point.has()]
    if not points:
        raise KnnexpError(f"the table has no value of {listed(choice.quantities)} in these rows.")
    return replace(choice, points=points, empty=[p for p in choice.points if not p.has()])


def _share_a_unit(names: Sequence[str], sources: Sequence[Source]) -> bool:
    quantities = [s.quantities[name] for s in sources for name in names if name in s.quantities]
    return "K" not in names and len({q.unit or q.label for q in quantities}) == 1


def _within_limits(choice: Choice) -> Choice:
    for role in choice.roles:
        if role in MOST and (size := len(choice.groups(role))) > MOST[role]:
            raise KnnexpError(
                f"key {role!r}: that makes {size:,} {role}; the limit is {MOST[role]:,}. "
                "Keep fewer values, with a list in `where`."
            )
    return choice


def _check_logs(request: FigureRequest, choice: Choice) -> None:
    log, xs = request.log or "", choice.values[request.x]
    key = "slopes" if request.slopes else "log"
    if "x" in log and not all(x == "all" or (is_number(x) and x > 0) for x in xs):
        raise KnnexpError(f"key {key!r}: not every value of {request.x} is a number above 0.")
    signed = [name for name, quantity in choice.quantities.items() if quantity.least < 0]
    if "y" in log and signed:
        raise KnnexpError(f"key {key!r}: {signed[0]} can be negative, so it needs a linear scale.")
    if "y" in log and request.y_range and request.y_range[0] <= 0:
        raise KnnexpError("key 'y_range': on a log scale it must start above 0.")


def _check_slopes(formula: str, choice: Choice) -> None:
    """Each curve must have one value of the formula."""
    try:
        for d in choice.values.get("d") or [None]:
            value_of(formula, {"d": d} if is_number(d) and choice.roles["x"] != ("d",) else {})
    except ValueError as error:
        raise KnnexpError(f"key 'slopes': {error} It may use d, if that is not along x.") from None


def for_figure(request: FigureRequest, sources: Sequence[Source]) -> Choice:
    """Several quantities become series if they share a unit and there are no other series.

    Otherwise they become panels.
    """
    roles = {"x": (request.x,), "series": request.series, "panels": request.panels}
    if len(request.y) > 1 and QUANTITY not in (request.x, *request.series, *request.panels):
        role = "series" if not request.series and _share_a_unit(request.y, sources) else "panels"
        roles[role] = (QUANTITY, *roles[role])
    choice = _within_limits(choose(sources, request.where, ("y", request.y), roles))
    _check_logs(request, choice)
    if isinstance(request.slopes, str):
        _check_slopes(request.slopes, choice)
    return choice


def for_table(request: TableRequest, sources: Sequence[Source]) -> Choice:
    """Several quantities become columns, unless the request gives them a role."""
    roles = {"rows": request.rows, "columns": request.columns}
    if QUANTITY not in request.rows + request.columns and (
        request.value[1:] or not request.columns
    ):
        roles["columns"] += (QUANTITY,)
    return _within_limits(choose(sources, request.where, ("value", request.value), roles))
