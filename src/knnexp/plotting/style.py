"""From a style's name, a user's style file and a width to matplotlib's settings."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.font_manager import FontProperties

from knnexp.basics.errors import KnnexpError

STYLES = Path(__file__).with_name("styles")
SMALLEST_TYPE = 7
TYPE_STEP = 0.85

# No style file may undo these: the exact width, the same bytes, users' text shown as typed.
_PROMISES = {
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.dpi": 72,  # The layout measures in points.
    "savefig.bbox": "standard",
    "pdf.fonttype": 42,
    "svg.hashsalt": "knnexp",
    "svg.image_inline": True,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
}
_LENGTHS = ("size", "width", "pad")


def read_style(path: str | Path) -> dict[Any, Any]:
    """The settings in a style file. A line that matplotlib would skip is an error."""
    complaints = BufferingHandler(capacity=10_000)
    complaints.setLevel(logging.WARNING)
    logger = logging.getLogger("matplotlib")
    logger.addHandler(complaints)
    try:
        settings = mpl.rc_params_from_file(path, use_default_template=False)
    except UnicodeDecodeError:
        raise KnnexpError(f"Style file {path}: save it as UTF-8.") from None
    finally:
        logger.removeHandler(complaints)
    for record in complaints.buffer:
        complaint = record.getMessage().strip().splitlines()[0]
        if not complaint.startswith("Duplicate key"):
            raise KnnexpError(f"Style file {path}: {complaint}. Correct or remove that line.")
    return dict(settings)


def _scaled(settings: dict[Any, Any], scale: float) -> dict[Any, Any]:
    lengths = (key for key in settings if key.endswith(_LENGTHS))
    return {key: settings[key] * scale for key in lengths if isinstance(settings[key], float)}


def _resized(settings: dict[Any, Any], width: float) -> dict[Any, Any]:
    """A printed figure keeps its font size at any width. A slide's is scaled, down to 7 pt."""
    old_width, height = settings["figure.figsize"]
    if old_width < height:
        return settings | {"figure.figsize": (width, max(height, 1.01 * width))}
    scaled = _scaled(settings, max(width / old_width, SMALLEST_TYPE / settings["legend.fontsize"]))
    return settings | scaled | {"figure.figsize": (width, height * width / old_width)}


def smallest_type() -> float:
    """Of the current style, in points."""
    sizes = ("font.size", "axes.labelsize", "xtick.labelsize", "ytick.labelsize", "legend.fontsize")
    settings: Any = mpl.rcParams
    return min(FontProperties(size=settings[key]).get_size_in_points() for key in sizes)


def shrink_type() -> bool:
    """Make the current style's type and marks a step smaller, unless that would be too small."""
    if smallest_type() * TYPE_STEP < SMALLEST_TYPE:
        return False
    settings: Any = mpl.rcParams
    settings.update(_scaled(settings, TYPE_STEP))
    return True


@contextmanager
def styled(
    style: str = "paper", style_file: str | Path | None = None, width: float | None = None
) -> Iterator[None]:
    """Inside, matplotlib has these settings and none from a matplotlibrc."""
    if style not in (names := [f.stem for f in sorted(STYLES.iterdir()) if f.stem != "base"]):
        raise KnnexpError(f"unknown style {style!r}. Choose from: {', '.join(names)}.")
    settings = read_style(STYLES / "base.mplstyle") | read_style(STYLES / f"{style}.mplstyle")
    own = read_style(style_file) if style_file else {}
    if width:
        settings = _resized(settings, width)
        own.pop("figure.figsize", None)
    if "font.size" in own:  # The other sizes follow, unless the file sets them too.
        scale = own["font.size"] / settings["font.size"]
        for key in settings:
            if key.endswith(("labelsize", "fontsize", "figure.titlesize")):
                settings[key] = max(settings[key] * scale, SMALLEST_TYPE)
    with matplotlib.style.context(["default", settings, own, _PROMISES]):
        # Few fonts have all the raised digits and symbols. This one supplies what they lack.
        mpl.rcParams["font.family"] = [*mpl.rcParams["font.family"], "DejaVu Sans"]
        yield
