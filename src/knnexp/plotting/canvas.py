"""What a figure is drawn on. A figure asks for panels, and `layout` finds them a place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from knnexp.basics.text import setting
from knnexp.plotting.scales import tidy_scale

# What a figure's `draw` gets: its tables by stem, and the settings of its studies by name.
Tables = dict[str, pd.DataFrame]
Studies = dict[str, dict[str, Any]]
# Height over width of a page for scrolling. It is so tall that no panel has to be squashed.
SCROLL_SHAPE = 20

_NO_METADATA = {
    "pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "png": dict.fromkeys(["Software"]),
}
FORMATS = tuple(_NO_METADATA)


class Page(Figure):
    """A figure that remembers its style.

    matplotlib reads fonts, ticks and resolution only as it draws, which may be after `styled` ends.
    """

    def __init__(self) -> None:
        super().__init__()
        FigureCanvasAgg(self)
        self._settings: Any = {key: mpl.rcParams[key] for key in mpl.rcParams if key != "backend"}

    def draw(self, renderer: RendererBase) -> None:
        with mpl.rc_context(self._settings):
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        """The same figure gives the same bytes."""
        kind = options.get("format") or Path(str(fname)).suffix[1:].lower()
        if kind in _NO_METADATA:
            options.setdefault("metadata", _NO_METADATA[kind])
        with mpl.rc_context(self._settings):
            super().savefig(fname, **options)

    def encode(self, file_format: str) -> bytes:
        self.savefig(file := BytesIO(), format=file_format)
        return file.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """For a notebook, also one that has not loaded pyplot."""
        return self.encode("png"), {"width": round(110 * self.get_figwidth())}


@dataclass(frozen=True)
class Panel:
    axes: Axes
    title: str
    # The least width in ems, with the axis labels.
    width: float
    # Height over width, for a panel that must keep its shape.
    shape: float | None
    # A lettered panel starts a new subject. The others carry on the one before.
    lettered: bool
    # Its x axis has names, which may need to be slanted.
    has_names: bool = False


class Canvas:
    """Panels flow into rows in the order of the calls, as many to a row as the width allows.

    Whatever has a `label` goes into a legend outside its panel. Text is never read as markup.
    """

    def __init__(self, reword: Callable[[str], str] = str) -> None:
        self.figure, self.reword = Page(), reword
        self.title = ""
        # Sentences that the caption leaves out. The report shows them under the figure.
        self.details: list[str] = []
        self.panels: list[Panel] = []
        # Set it to give all the panels one legend.
        self.shared_legend = False
        # Set it for a grid of panels of one size, with only outer labels.
        self.alike = False
        # A reader who scrolls may never see a panel together with the one below it.
        self.scrolls = False
        self._axis_labels: dict[Axes, dict[str, str]] = {}

    def headline(self, words: str, is_shown: object = True, otherwise: str = "") -> None:
        """Use these words if the numbers bear them out, and otherwise a neutral title."""
        self.title = words if is_shown else otherwise

    def compare_panels(self) -> None:
        """Give the finished panels one size, one y scale, one legend and only outer labels."""
        self.alike = self.shared_legend = True
        self.share_y([panel.axes for panel in self.panels])

    def share_y(self, panels: Sequence[Axes], ends: Sequence[float] | None = None) -> None:
        """One scale for these finished panels. With `ends`, what lies beyond them is cut off."""
        for axes in panels:  # Its margins are then those of the whole scale.
            if axes.get_autoscaley_on() and not ends:
                heights = [(1, y) for other in panels for y in other.dataLim.intervaly]
                axes.update_datalim(heights, updatex=False)
                axes.autoscale_view(scalex=False)
        limits = ends or [*axes.get_ylim() for axes in panels]
        for axes in panels:
            axes.set_ylim(min(limits), max(limits))
            for line in axes.lines if ends else ():
                if not all(min(limits) <= y <= max(limits) for y in np.ravel(line.get_ydata())):
                    line.set_clip_on(True)

    def name_ticks(self, axes: Axes, names: Sequence[str]) -> None:
        """An x axis of names, at 0, 1, 2 and so on."""
        axes.set_xticks(range(len(names)), list(map(self.reword, names)))
        axes.set_xlim(-0.5, len(names) - 0.5)
        axes.xaxis.grid(False)
        self.panels = [replace(p, has_names=True) if p.axes is axes else p for p in self.panels]

    def reword_labels(self) -> None:
        """Apply the user's wording. Call it before the layout, which measures the labels."""
        self.panels = [replace(panel, title=self.reword(panel.title)) for panel in self.panels]
        for axes in (panel.axes for panel in self.panels):
            for text in (axes.xaxis.label, axes.yaxis.label, *axes.texts):
                text.set_text(self.reword(text.get_text()))
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
                handle.set_label(self.reword(label))
            self._axis_labels[axes] = {"xlabel": axes.get_xlabel(), "ylabel": axes.get_ylabel()}

    def unroll(self, width: float) -> None:
        """Undo the last layout, and make this a tall page that is so many points wide."""
        self.scrolls = True
        for artist in (*self.figure.texts, *self.figure.legends):
            artist.remove()
        for axes, labels in self._axis_labels.items():
            axes.set(**labels)
            axes.tick_params(labelleft=True)
        self.figure.set_size_inches(width / 72, SCROLL_SHAPE * width / 72)

    def plot(
        self,
        title: str = "",
        *,
        x: str,
        y: str,
        log: str = "",
        width: float = 20,
        letter: bool = True,
    ) -> Axes:
        """A panel with labelled axes. `log` names the logarithmic ones: "x", "y" or "xy"."""
        axes = self._add(title, width, None, letter)
        axes.set(xlabel=x, ylabel=y)
        tidy_scale(axes, "x", "x" in log)
        tidy_scale(axes, "y", "y" in log)
        return axes

    def picture(
        self, title: str = "", *, shape: float = 1, width: float = 12, letter: bool = True
    ) -> Axes:
        """A panel with no axes, `shape` times as high as it is wide."""
        axes = self._add(title, width, shape, letter)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(False)
        return axes

    def square(
        self, title: str = "", *, low: float = -1, width: float = 12, letter: bool = True
    ) -> Axes:
        """A framed panel of the plane [low, 1]²."""
        axes = self._add(title, width, 1, letter)
        axes.set(xlim=(low, 1), ylim=(low, 1), xlabel="x₁", ylabel="x₂")
        ends = [low, 1], [setting(low), "1"]
        axes.set_xticks(*ends)
        axes.set_yticks(*ends)
        # The labels sit between the two ticks, which leaves more room for the square.
        axes.xaxis.labelpad = -0.8 * mpl.rcParams["font.size"]
        axes.yaxis.labelpad = -(0.6 + 0.6 * (low < 0)) * mpl.rcParams["font.size"]
        axes.grid(False)
        axes.spines[:].set_visible(True)
        return axes

    def _add(self, title: str, width: float, shape: float | None, lettered: bool) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self.panels.append(Panel(axes, title, width, shape, lettered))
        return axes
