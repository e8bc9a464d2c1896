"""Whether an axis is logarithmic, and where its ticks are.

The labels are plain text, because matplotlib's mathematical typesetting is slow.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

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
# In Explore, values that differ by less than this factor are shown on a linear scale.
LEAST_LOG_RATIO = 15


def wants_log_x(values: Iterable[Any]) -> bool:
    """Whether the values of an axis such as d, n or K grow by factors and not by steps."""
    distinct = np.unique(np.fromiter(values, float))
    low, high = distinct[0], distinct[-1]
    crowds_low_end = high > 30 * low or np.median(distinct) < 0.35 * (low + high)
    return bool(high >= 8 * low > 0 and crowds_low_end)


def wants_log_y(values: Sequence[float]) -> bool:
    """Whether a linear scale would press most of a figure's values against the x axis."""
    low, high = min(values), max(values)
    is_wide = high > 1e6 * low or (high > 50 * low and np.median(values) < high / 4)
    return bool(low > 0 and (is_wide or high < LEAST_LINEAR))


def wants_log_for_grid(values: np.ndarray, top: float, is_alone: bool) -> bool:
    """The same for Explore, whose scale serves a whole study while it shows one curve at a time.

    `values` are the main quantity's, and may be NaN. `top` is the highest number on the scale.
    """
    # Other quantities in the panel would vanish where they are 0, so they raise the threshold.
    is_flat = np.nanquantile(values, 0.25) < top / (LEAST_LOG_RATIO if is_alone else 1e4)
    # Among values that are this far apart, a 0 is a number that was too small for a float.
    is_vast = (values > 0).any() and values[values > 0].min() < top / 1e12
    return bool(is_flat and (np.nanmin(values) > 0 or is_vast))


class _Power(InvertedLogTransform):
    def transform_non_affine(self, values: ArrayLike) -> ArrayLike:
        return super().transform_non_affine(np.clip(values, -323, 307))


class _Logarithm(LogTransform):
    def inverted(self) -> _Power:
        return _Power(self.base)


class _LogScale(LogScale):
    """A log scale whose margins cannot overflow a float, even if it spans 300 powers of ten."""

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
    """Ticks at 1, 2 and 5 in each decade if they fit; else at 1 and 3; else at powers of ten."""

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


def value_scale(axes: Axes, name: str, values: Iterable[float], log: bool | None = None) -> None:
    """Span an axis's values, with a tick at each if they are few and far enough apart."""
    distinct = np.unique(np.fromiter(values, float))
    log = wants_log_x(distinct) if log is None else log
    tidy_scale(axes, name, log)
    axis, is_x = getattr(axes, f"{name}axis"), name == "x"
    axes.update_datalim(np.c_[distinct, distinct], updatex=is_x, updatey=not is_x)
    labels, places = [_label(x) for x in distinct], np.log(distinct) if log else distinct
    # The room that each pair of labels needs, in digits. The narrowest panel is 22 digits wide.
    needed = [(len(a) + len(b)) / 2 + 0.5 if is_x else 2.5 for a, b in pairwise(labels)]
    is_exact = len(distinct) == 1 or all(x < 1e6 or math.log10(x).is_integer() for x in distinct)
    if is_exact and (np.diff(places) * 22 >= np.ptp(places) * np.array(needed)).all():
        axis.set_ticks(distinct, labels)
    elif not log and (distinct == distinct.round()).all():
        axis.set_major_locator(_EvenTicks(whole=True))
    axes.autoscale_view()
