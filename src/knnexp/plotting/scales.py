"""Ticks that fit their axis and need no mathematical typesetting, which is slow."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.scale import InvertedLogTransform, LogScale, LogTransform
from matplotlib.ticker import Formatter, Locator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from knnexp.basics.text import power_of_ten, setting

_STEPS = [1, 2, 5, 10]
# On a linear axis, matplotlib takes smaller numbers for 0.
LEAST_LINEAR = 1e-280


class _Power(InvertedLogTransform):
    def transform_non_affine(self, values: ArrayLike) -> ArrayLike:
        return super().transform_non_affine(np.clip(values, -323, 307))


class _Logarithm(LogTransform):
    def inverted(self) -> _Power:
        return _Power(self.base)


class _LogScale(LogScale):
    """Its margins stop at the range of a float, which those of 300 decades would pass."""

    def get_transform(self) -> _Logarithm:
        return _Logarithm(10)


def _label(x: float) -> str:
    return setting(x) if abs(x) < 1e6 else power_of_ten(float(f"{x:.6g}"))


class _Labels(Formatter):
    def __init__(self, log: bool) -> None:
        self.log = log

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _label(x)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if self.log and len(values) and (min(values) < 1e-3 or max(values) >= 1e4):
            return [self(x) if 1 <= x <= 10 else power_of_ten(x) for x in values]
        largest = max(map(abs, values), default=0)
        if not self.log and 1e-3 < largest < 1e3:
            exact = (p for p in range(12) if np.allclose(np.round(values, p), values, 0, 1e-12))
            places = next(exact, 12)
            return [f"{x:z.{places}f}".replace("-", "−") for x in values]
        tiny = 1e-9 * largest
        labels = [self(x if self.log or abs(x) > tiny else 0) for x in values]
        if len(set(labels)) < len(labels):
            return [f"{x:.10g}" for x in values]
        return labels


class _LogTicks(Locator):
    """The densest of 1-2-5, 1-3, powers of ten and every so many powers that has room."""

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        room = min(9, max(3, self.axis.get_tick_space()))
        powers = range(math.floor(math.log10(low)), min(308, math.ceil(math.log10(high))) + 1)
        if high < 4 * low:
            unit = 10.0 ** powers[0] if high < LEAST_LINEAR else 1
            even = MaxNLocator(3, steps=_STEPS).tick_values(low / unit, high / unit)
            return [unit * tick for tick in even if low <= unit * tick <= high]
        if (high < 1e4 and low > 5e-4) or high < 100 * low:
            for factors in ((1, 2, 5), (1, 3)):
                ticks = [f * 10.0**p for p in powers for f in factors if low <= f * 10.0**p <= high]
                if len(ticks) <= min(room, 8) and self._labels_fit(ticks, high / low):
                    return ticks
        strides = (1, 2, 3, 5, 10, 20, 50, 100, 200)
        choices = (
            [10.0**p for p in powers if p % s == 0 and low <= 10.0**p <= high] for s in strides
        )
        return next(ticks for ticks in choices if len(ticks) <= room)

    def _labels_fit(self, ticks: list[float], span: float) -> bool:
        assert isinstance(self.axis, Axis)
        if self.axis.axes.yaxis is self.axis:
            return True
        digits = 4.7 * (self.axis.get_tick_space() + 0.5)  # About so many fit along the axis.
        return all(
            digits * math.log(b / a, span) >= (len(_label(a)) + len(_label(b))) / 2 + 1
            for a, b in pairwise(ticks)
        )

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        if not 0 < v0 <= v1 < math.inf:
            return (v1 / 10, v1) if 0 < v1 < math.inf else (1, 10)
        return (v0 / 2, v1 * 2) if math.isclose(v0, v1) else (v0, v1)

    def view_limits(self, vmin: float, vmax: float) -> tuple[float, float]:
        return self.nonsingular(vmin, vmax)


class _EvenTicks(MaxNLocator):
    """Round steps, with more room for long labels."""

    def __init__(self, whole: bool = False) -> None:
        super().__init__(steps=_STEPS, integer=whole, min_n_ticks=1 if whole else 2)

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        room, is_x = self.axis.get_tick_space(), self.axis.axes.xaxis is self.axis
        for bins in range(min(10, room + 2) if is_x else min(7, max(2, room)), 0, -1):
            self.set_params(nbins=bins)
            ticks = self.tick_values(low, high)
            longest = max(map(len, _Labels(log=False).format_ticks(ticks)))
            if not is_x or bins * (longest + 1) <= 5.5 * room:
                break
        return ticks


def tidy_scale(axes: Axes, name: str, log: bool) -> None:
    """Make the axis "x" or "y" linear or logarithmic, with plain labels and no minor ticks."""
    axis = getattr(axes, f"{name}axis")
    if log:
        axes.set(**{f"{name}scale": _LogScale(axis)})
    axis.set_major_locator(_LogTicks() if log else _EvenTicks())
    axis.set_major_formatter(_Labels(log))
    axis.set_minor_locator(NullLocator())


def _is_spread_by_factors(distinct: np.ndarray) -> bool:
    low, high = distinct[0], distinct[-1]
    return high >= 8 * low > 0 and (high > 30 * low or np.median(distinct) < 0.35 * (low + high))


def count_scale(axes: Axes, values: Iterable[float]) -> None:
    """Fit the x axis to the values of d, n or K: logarithmic if they are spread that way."""
    distinct = np.unique(np.fromiter(values, float))
    if _is_spread_by_factors(distinct):
        tidy_scale(axes, "x", log=True)
    elif len(distinct) == 1:
        axes.set_xticks(distinct)
    else:
        axes.xaxis.set_major_locator(_EvenTicks(whole=True))


def value_scale(axes: Axes, name: str, values: Iterable[float], log: bool | None = None) -> None:
    """Span an axis's values, with a tick at each if they are few and far enough apart."""
    distinct = np.unique(np.fromiter(values, float))
    log = _is_spread_by_factors(distinct) if log is None else log
    tidy_scale(axes, name, log)
    axis, is_x = getattr(axes, f"{name}axis"), name == "x"
    axes.update_datalim(np.c_[distinct, distinct], updatex=is_x, updatey=not is_x)
    labels, places = [_label(x) for x in distinct], np.log(distinct) if log else distinct
    # In digits, of which the narrowest panel has room for so many.
    needed = [(len(a) + len(b)) / 2 + 0.5 if is_x else 2.5 for a, b in pairwise(labels)]
    is_exact = len(distinct) == 1 or all(x < 1e6 or math.log10(x).is_integer() for x in distinct)
    if is_exact and (np.diff(places) * 22 >= np.ptp(places) * np.array(needed)).all():
        axis.set_ticks(distinct, labels)
    elif not log and (distinct == distinct.round()).all():
        axis.set_major_locator(_EvenTicks(whole=True))
    axes.autoscale_view()
