"""The colours and markers of the figures, in the words of a web page."""

from functools import cache

from matplotlib.colors import to_hex

from knnexp.figures import marks
from knnexp.figures.style import styled

# For each of matplotlib's markers: Plotly's name, and its sign when filled and when hollow.
_SYMBOLS = {
    "o": ("circle", "●○"),
    "s": ("square", "■□"),
    "^": ("triangle-up", "▲△"),
    "D": ("diamond", "◆◇"),
    "v": ("triangle-down", "▼▽"),
    "P": ("cross", "✚✛"),
}
_DASHES = {"floor": "solid", "limit": "dot", "landmark": "dash", "bound": "solid"}


@cache
def of_series(series: int) -> dict[str, str]:
    symbol, signs = _SYMBOLS[marks.MARKERS[series % marks.MOST_SERIES]]
    with styled():
        color = to_hex(marks.color(series))
        fill = to_hex(marks.paper()) if series % 2 else color
    return {"color": color, "fill": fill, "symbol": symbol, "sign": signs[series % 2]}


@cache
def ink() -> str:
    with styled():
        return to_hex(marks.ink())


def of_level(kind: str) -> dict[str, str]:
    return {"color": ink() if kind in ("floor", "limit") else marks.GREY, "dash": _DASHES[kind]}
