"""Draw any choice of points: for a figure of the config, a study's plain plot and `knnexp.plot`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted, listed, number
from knnexp.plotting import captions, marks
from knnexp.plotting.canvas import Canvas
from knnexp.plotting.choice import Choice, with_numbers
from knnexp.plotting.coordinates import QUANTITY, in_words, is_number
from knnexp.plotting.levels import draw_level, fitting, levels_of
from knnexp.plotting.phrases import FAINT_LINES
from knnexp.plotting.points import Key, Point
from knnexp.plotting.requests import FigureRequest
from knnexp.plotting.scales import value_scale, wants_log_y
from knnexp.plotting.sources import is_exact
from knnexp.study.formulas import value_of
from knnexp.study.quantities import DIFF, Level
from knnexp.uncertainty.differences import Span, fitted_power

_ENDS = ("", "_low", "_high", "_exact")
# The share of the step between two names on the x axis over which the series are spread.
_DODGE = 0.55
# On a numeric axis, series that would hide each other are set so many marker widths apart.
_NUDGE = 0.6


def _draw_fit(
    axes: Axes, series: int, xs: Sequence[float], points: list[Point], beside: object
) -> str:
    """Fit a power law. Return its slope in words, which are empty without two points to fit."""
    if len(set(xs)) < 2 or any(map(math.isnan, xs)):
        return ""
    spans = [Span(*map(point.number, ("", "_low", "_high"))) for point in points]
    slope, line = fitted_power(xs, spans)
    marks.guide(axes, xs, line, series)
    words = str(slope) if math.isfinite(slope.high - slope.low) else number(slope.value, 2)
    if not math.isfinite(slope.high - slope.low) and any(point.has("_low") for point in points):
        words += " (no interval, as a point may be 0)"
    if isinstance(beside, str):
        words += f" against {number(value_of(beside, points[0].at))}"
    return words


class Curves:
    """Draws a choice of points. `kinds` names the kinds of level that are drawn beside them."""

    def __init__(
        self,
        canvas: Canvas,
        request: FigureRequest,
        choice: Choice,
        kinds: Sequence[str] = ("floor", "landmark"),
    ) -> None:
        self.canvas, self.request, self.kinds = canvas, request, kinds if request.theory else ()
        self.choice = choice = with_numbers(choice)
        self.xs = choice.values[request.x]
        self.x_is_text = not all(map(is_number, self.xs))
        self.series = self._numbered(choice.keys("series"))
        self.off_scale, self.is_nudged = 0, False
        # For each level, the series that own each of its lines. See `draw_level`.
        self.levels: dict[Level, list[list[int]]] = {}
        # How each series is joined up: "exact", "faint", "level", "theory" or "none".
        self.joints: dict[int, set[str]] = defaultdict(set)
        # For each panel, its name and the fitted slope of each series.
        self.slopes: dict[Axes, tuple[str, dict[int, str]]] = {}

    def _numbered(self, keys: list[Key]) -> dict[Key, int]:
        """Each series' number, which sets its look. A name keeps its number in every figure."""
        axes = self.choice.roles["series"]
        everyone: list[Key] = [(v,) for v in self.choice.available.get(axes[0], ())] if axes else []
        is_stable = set(keys) <= set(everyone) and len(everyone) <= marks.MOST_SERIES
        if is_stable and not any(is_number(value) for (value,) in everyone):
            return {key: everyone.index(key) for key in keys}
        return {key: index for index, key in enumerate(keys)}

    def _name(self, role: str, key: Key) -> str:
        choice, words = self.choice, []
        for axis, value in zip(choice.roles[role], key, strict=True):
            if axis == QUANTITY and role == "series":
                quantity = choice.quantities[str(value)]
                are_short = all(q.short and q.unit for q in choice.quantities.values())
                words.append(quantity.short if are_short else quantity.label)
            elif axis != QUANTITY and value is not None:
                words.append(choice.named(axis, value))
        empty = [in_words(axis) for axis in choice.roles[role] if axis != QUANTITY]
        return ", ".join(words) or (f"any {listed(empty)}" if empty else "")

    def _x(self, point: Point) -> float:
        """NaN for a point on which the x axis has no effect."""
        value = point.at.get(self.request.x)
        return (
            math.nan if value is None else self.xs.index(value) if self.x_is_text else float(value)
        )

    def _y_label(self, points: list[Point]) -> str:
        first, *others = (
            self.choice.quantities[q] for q in dict.fromkeys(p.quantity for p in points)
        )
        units = {quantity.unit or quantity.label for quantity in (first, *others)}
        label = first.label if not others else units.pop() if len(units) == 1 else "Value"
        return label if self.request.y_label is None else self.request.y_label

    def _is_log(self, points: list[Point]) -> bool:
        """Whether the y axis is logarithmic. The request decides, or else the values do."""
        if self.request.log is not None:
            return "y" in self.request.log
        quantities = [self.choice.quantities[name] for name in {p.quantity for p in points}]
        if any(quantity.can_vanish or quantity.least < 0 for quantity in quantities):
            return False
        return (
            wants_log_y([point.number() for point in points])
            and (self.request.y_range or [1])[0] > 0
        )

    def _panel(self, title: str, y: str, log: bool, width: float) -> Axes:
        request, canvas = self.request, self.canvas
        x = self.choice.label(request.x) if request.x_label is None else request.x_label
        axes = canvas.plot(title, x=x, y=y, log="y" if log else "", width=width)
        if self.x_is_text:
            canvas.name_ticks(axes, [self.choice.spelled(request.x, value) for value in self.xs])
        else:
            is_log = None if request.log is None else "x" in request.log
            value_scale(axes, "x", [x for x in self.xs if is_number(x)], is_log)
        return axes

    def _draw_curve(
        self, axes: Axes, series: int, points: list[Point], size: float, nudge: float
    ) -> None:
        place = [*self.series.values()].index(series) - (len(self.series) - 1) / 2
        shift = self.x_is_text * _DODGE * place / len(self.series)
        rows = pd.DataFrame({f"y{end}": [p.number(end) for p in points] for end in _ENDS})
        rows["x"] = [self._x(point) + shift for point in points]
        if not self.request.theory:
            rows["y_exact"] = math.nan
        if self.x_is_text and rows["x"].isna().all():
            rows = rows.loc[[0] * len(self.xs)].assign(x=np.arange(len(self.xs)) + shift)
        if rows["x"].isna().all():
            joint = "level"
            marks.across(axes, rows["y"][0], rows["y_low"][0], rows["y_high"][0], series)
        elif all(is_exact(point.quantity) for point in points) and not self.x_is_text:
            joint = "theory"
            rows = rows.sort_values("x")
            marks.theory(axes, rows["x"], rows["y"], series)
        else:
            joint = "none" if self.x_is_text else "exact" if marks.has_exact(rows, "y") else "faint"
            marks.measured(
                axes,
                rows,
                "x",
                "y",
                series,
                line=joint == "exact" or (joint == "faint" and not self.request.slopes),
                size=size,
                nudge=place * nudge,
            )
        self.joints[series].add(joint)

    def _curves(self, points: list[Point]) -> dict[int, list[Point]]:
        members = defaultdict(list)
        for point in points:
            members[point.key(self.choice.roles["series"])].append(point)
        return {series: members[key] for key, series in self.series.items() if key in members}

    def _hide_each_other(self, panels: Iterable[dict[int, list[Point]]], log: bool) -> bool:
        """Whether markers of a few series at a few x would coincide."""
        if self.x_is_text or len(self.xs) > 10 or len(self.series) > marks.MOST_SERIES:
            return False
        columns = defaultdict(list)
        for panel, curves in enumerate(panels):
            for point in (*curve for curve in curves.values()):
                height = math.log(point.number()) if log else point.number()
                columns[panel, point.at.get(self.request.x)].append(height)
        near = 0.015 * np.ptp(np.concatenate([*columns.values()]))
        return any((np.diff(sorted(heights)) <= near).any() for heights in columns.values())

    def _draw_scale(self, panels: dict[Key, list[Point]], width: float) -> None:
        """Draw panels that share their y axis."""
        request, points = self.request, [*dict.fromkeys(chain(*panels.values()))]
        log, y = self._is_log(points), self._y_label(points)
        low, high = request.y_range or (math.ulp(0) if log else -math.inf, math.inf)
        if not (inside := sum(low <= point.number() <= high for point in points)):
            raise KnnexpError("no point lies on the y axis. Change the key 'y_range' or 'log'.")
        self.off_scale += len(points) - inside
        curves = {
            key: self._curves([point for point in members if not log or point.number() > 0])
            for key, members in panels.items()
        }
        everything = [*members.values() for members in curves.values()]
        levels = fitting(everything, self.kinds, log, request.y_range)
        nudge = _NUDGE * self._hide_each_other(curves.values(), log)
        self.is_nudged |= bool(nudge)
        drawn = [self._panel(self._name("panels", key), y, log, width) for key in panels]
        for axes, (key, members) in zip(drawn, curves.items(), strict=True):
            if request.slopes:
                fits = {
                    series: _draw_fit(axes, series, [*map(self._x, own)], own, request.slopes)
                    for series, own in members.items()
                }
                self.slopes[axes] = self._name("panels", key), fits
            size = 0.65 if sum(map(len, members.values())) > 60 else 1
            for series, curve in members.items():
                self._draw_curve(axes, series, curve, size, nudge)
            for level, has_room in levels.items():
                lines = draw_level(axes, level, members, self._x) if has_room else []
                self.levels.setdefault(level, []).extend(lines)
            if any(point.quantity.endswith(DIFF) for point in points):
                marks.zero(axes)
            if all(point.quantity == "K" for point in points):
                tried = filter(is_number, self.choice.available["K"])
                value_scale(axes, "y", tried, None if request.log is None and not log else log)
        self.canvas.share_y(drawn, request.y_range)

    def _level_keys(self, level: Level) -> dict[str, int | None]:
        """A level's labels in the legend, each with the series whose colour it has."""
        keys: dict[str, int | None] = {}
        having = dict.fromkeys(p.source.name for p in self.choice.points if level in levels_of(p))
        studies = [*having] if len(having) < len(self.choice.sources) else []
        for owners in self.levels[level]:
            own = [key for key, series in self.series.items() if series in owners]
            # Several owners go by what they have in common, such as their study.
            common = tuple(v[0] if len(set(v)) == 1 else None for v in zip(*own, strict=True))
            names = [self._name("series", key) for key in ([common] if any(common) else own)]
            keys[", ".join([level.label, *(names or studies)])] = next(iter(owners), None)
        return keys if len(keys) <= marks.MOST_SERIES else {f"{level.label}, by colour": None}

    def _legend(self, axes: Axes) -> None:
        """Put every entry on one panel, so the order holds even if a panel lacks a series."""
        has_keys = any(self.levels.values()) or any("exact" in j for j in self.joints.values())
        alone = (
            "Simulated" if all("trials" in s.columns for s in self.choice.sources) else "Measured"
        )
        for key, series in self.series.items():
            label = self._name("series", key) or (alone if has_keys else "")
            if slope := self.slopes.get(axes, ("", {}))[1].get(series):
                label = f"{label}: slope {slope}" if label else f"Slope {slope}"
            if label and self.joints[series]:
                marks.series_key(axes, series, label, self.joints[series])
        for level in self.levels:
            for label, owner in self._level_keys(level).items():
                marks.level_key(axes, level.kind, label, owner)
        if any("exact" in joints for joints in self.joints.values()):
            marks.exact_key(axes)

    def draw(self) -> None:
        canvas, axes = self.canvas, self.choice.roles["panels"]
        panels = self.choice.groups("panels")
        scales: dict[Key, dict[Key, list[Point]]] = defaultdict(dict)
        for key, points in panels.items():
            quantity = (points[0].quantity,) if QUANTITY in axes else ()
            scales[quantity if self.request.share_y else key][key] = points
        is_grid = len(panels) > len(scales)
        width = 44 / min(max(len(panels), 2), 2 if self.request.slopes else 3)
        if is_grid and not self.request.slopes:  # Many panels stand two abreast even in a column.
            width = 14 if len(scales) == 1 and len(panels) > 3 else 14.5
        with marks.palette(len(self.series), is_ordered=self._series_are_numbers()):
            for sharing in scales.values():
                self._draw_scale(sharing, width)
            for panel in canvas.panels if self.slopes else canvas.panels[:1]:
                self._legend(panel.axes)
        for panel in canvas.panels if self.is_nudged else ():
            panel.axes.set_xmargin(0.09)
        canvas.shared_legend, canvas.alike = len(self.slopes) < 2, is_grid

    def _series_are_numbers(self) -> bool:
        return all(len(key) == 1 and is_number(key[0]) for key in self.series)

    def describe(self, subject: str = "") -> str:
        """Return the caption, and give the canvas the details. Call it after `draw`."""
        choice, joints = self.choice, set().union(*self.joints.values())
        self.canvas.details += [*captions.details(choice), *self._details(joints)]
        opening = captions.opening(choice, subject)
        return " ".join([opening, *captions.caveats(choice), *self._key_to_marks(joints)])

    def _key_to_marks(self, joints: set[str]) -> Iterator[str]:
        amount = captions.trials_behind(self.choice)
        if shapes := {math.isnan(self._x(p)) for p in self.choice.points if p.has("_low")}:
            bars = "Bars and bands" if True in shapes and "level" in joints else "Bars"
            yield f"{bars} are 95% intervals from {amount}."
        elif amount:
            yield f"Each point comes from {amount}, and has no error bar."
        if "exact" in joints:
            has_others = self.slopes or joints != {"exact"}
            yield f"{'Strong curves' if has_others else 'Curves'} are exact values."
        if self.slopes:
            yield self._slopes_in_words()
        if self.off_scale:
            yield f"Off the scale: {counted(self.off_scale, 'point')}."

    def _slopes_in_words(self) -> str:
        slopes = []
        for panel, fits in self.slopes.values():
            for key, series in self.series.items():
                name = ", ".join(filter(None, (panel, self._name("series", key))))
                if slope := fits.get(series, "").partition(" against")[0]:
                    slopes.append(f"{slope} for {name}" if name else slope)
        if not slopes:
            return "No curve has two points to fit a line to."
        formula = self.request.slopes
        against = f", against {formula.replace('-', '−')}" if isinstance(formula, str) else ""
        return f"Fitted slopes, with 95% intervals{against}: {'; '.join(slopes)}."

    def _details(self, joints: set[str]) -> Iterator[str]:
        if "level" in joints:
            yield f"What does not depend on {in_words(self.request.x)} is drawn as a level line."
        if self.slopes or ("faint" in joints and len(self.xs) > 1):
            yield "Faint lines are least-squares fits." if self.slopes else FAINT_LINES
        if self.is_nudged:
            yield "The series are set slightly apart, as they would hide each other."
        for level in (level for level, lines in self.levels.items() if not lines):
            yield f"The line “{level.label}” is too far from the points to be drawn."
