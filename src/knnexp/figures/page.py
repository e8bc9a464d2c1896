"""A figure that keeps its style, wherever and whenever it is drawn."""

from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_NO_METADATA = {
    "pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "png": dict.fromkeys(["Software"]),
}
FORMATS = tuple(_NO_METADATA)


class Page(Figure):
    """matplotlib reads fonts, ticks and resolution only as it draws, when `styled` may be over."""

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
