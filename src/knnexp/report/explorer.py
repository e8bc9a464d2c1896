"""The numbers behind the interactive view, taken from the tables as they are.

A view has axes and one or more studies. Each study keeps all its rows, as places on those axes.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from knnexp.basics.text import typed
from knnexp.displays.choosing import Choice
from knnexp.displays.coordinates import Value, in_order, is_number, spelled
from knnexp.displays.sources import Source, of_study
from knnexp.figures.catalog import CATALOG
from knnexp.report.explore import looks, words
from knnexp.report.explore.best_k import best_k
from knnexp.report.explore.panels import panels, unplotted
from knnexp.simulations.registry import parse_study

_OVERVIEW, _DATA_SETS, _OTHERS = "Overview", "Data sets", "Studies"
_GROUPS = [_OVERVIEW, *(entry.category for entry in CATALOG.values()), _DATA_SETS, _OTHERS]
# The overview sets these lecture studies side by side. No study can have its name.
_TASKS = {"error_vs_dimension": "Classification", "bias_variance_vs_k": "Regression"}
_OVERVIEW_IN_MENU = {"name": "*", "title": "Error, distance, bias and variance", "group": _OVERVIEW}


def _is_data_set(source: Source) -> bool:
    return source.options.get("simulation") == "dataset"


def _start(source: Source, axis: str, values: list[Value]) -> int:
    if not all(map(is_number, values)):
        # The baseline differs from itself by nothing, which is a dull place to start.
        return int(axis == "estimator" and len(values) > 1 and values[0] == source.baseline)
    is_size_of_data = _is_data_set(source) and axis in ("d", "n")
    return len(values) - 1 if is_size_of_data else (len(values) - 1) // 2


def _axes(sources: Sequence[Source]) -> list[dict[str, Any]]:
    """Each with every value that any of these studies has."""
    first = sources[0]
    values = {a: in_order(cell[a] for s in sources for cell in s.cells) for a in first.axes}
    spelling = Choice([], {}, {}, values, values)
    return [
        {
            "name": axis,
            "label": label,
            "is_text": not all(map(is_number, values[axis])),
            "values": values[axis],
            "texts": [spelling.spelled(axis, value) for value in values[axis]],
            # As a link has them.
            "keys": [typed(v) if is_number(v) else spelled(v) for v in values[axis]],
            "start": _start(first, axis, values[axis]),
        }
        for axis, label in first.axes.items()
        if values[axis]
    ]


def _along(axes: list[dict[str, Any]], source: Source) -> str:
    """What runs along x at first: K for a data set, and else the numbers with the most values."""

    def merit(axis: dict[str, Any]) -> tuple[int, ...]:
        is_k_of_data = axis["name"] == "K" and _is_data_set(source)
        return len(axis["values"]) > 1, is_k_of_data, not axis["is_text"], len(axis["values"])

    return str(max(axes, key=merit)["name"])


def _study(source: Source, axes: list[dict[str, Any]], best: Any) -> dict[str, Any]:
    places = {axis["name"]: {v: at for at, v in enumerate(axis["values"])} for axis in axes}
    return {
        "name": source.name,
        "about": words.about(source),
        # None is an empty cell: that axis has no effect in the row.
        "rows": [[at.get(cell[axis]) for axis, at in places.items()] for cell in source.cells],
        "panels": panels(source),
        "unplotted": unplotted(source),
        "best": best,
    }


def _view(sources: Sequence[Source], best: Mapping[str, Any]) -> dict[str, Any]:
    axes = _axes(sources)
    studies = [_study(source, axes, best[source.name]) for source in sources]
    return {
        "axes": axes,
        "along": _along(axes, sources[0]),
        "studies": studies,
        "terms": words.terms(studies),
        "ink": looks.ink(),
    }


def _in_menu(source: Source, entry: Mapping[str, Any]) -> dict[str, str]:
    """A lecture study stands under the heading that its figure has."""
    categories = [figure.category for figure in CATALOG.values() if source.name in figure.tables]
    group = _DATA_SETS if _is_data_set(source) else _OTHERS
    group = categories[0] if entry["is_lecture"] and categories else group
    return {"name": source.name, "title": entry["title"], "group": group}


def views(entries: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """The lectures' overview, and a view for each study that has rows, in the order of the menu.

    `tables` has each study's table, and may have a data set's NAME/profile.
    """
    sources = {
        name: of_study(name, parse_study(entry["settings"]), tables[name])
        for name, entry in entries.items()
        if len(tables[name])
    }
    best = {
        name: best_k(source, entries[name]["is_lecture"], tables.get(f"{name}/profile"))
        for name, source in sources.items()
    }
    shown = [_view([s], best) | _in_menu(s, entries[name]) for name, s in sources.items()]
    uses = Counter(view["title"] for view in shown)
    for view in (view for view in shown if uses[view["title"]] > 1):
        view["title"] += f" ({view['name']})"
    if all(name in sources and entries[name]["is_lecture"] for name in _TASKS):
        overview = _view([sources[name] for name in _TASKS], best)
        for study in overview["studies"]:
            study["task"] = _TASKS[study["name"]]
        shown.append(overview | _OVERVIEW_IN_MENU)
    return sorted(shown, key=lambda view: _GROUPS.index(view["group"]))
