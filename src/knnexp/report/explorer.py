"""The data behind Explore, the report's interactive part.

A view has axes and one or more studies. Each row of a study is stored as its position on each axis.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from knnexp.basics.text import listed, typed
from knnexp.lectures.catalog import CATALOG
from knnexp.plotting.choice import Choice
from knnexp.plotting.coordinates import BEST, Value, in_order, in_words, is_number, spelled, tidy
from knnexp.plotting.phrases import in_a_sentence
from knnexp.plotting.points import Point, kept
from knnexp.plotting.scales import wants_log_x
from knnexp.plotting.sources import Source, of_study
from knnexp.report.explorer_panels import VALIDATION, ink, panels, unplotted, with_excess_plotted
from knnexp.simulations.registry import parse_study
from knnexp.study.quantities import QUANTITIES

# The options that a view mentions: the phrase, and the usual value, which needs no mention.
_OPTIONS = {
    "problem": ("on the {} problem", None),
    "target": ("for the {} target", None),
    "noise": ("with noise of standard deviation {}", 0),
    "estimator": ("by {}", "knn"),
    "metric": ("under the {} metric", "euclidean"),
}
_OVERVIEW, _DATA_SETS, _OTHERS = "Overview", "Data sets", "Studies"
_GROUPS = [_OVERVIEW, *(entry.category for entry in CATALOG.values()), _DATA_SETS, _OTHERS]
# The overview sets these lecture studies side by side. No study can have its name.
_TASKS = {"error_vs_dimension": "Classification", "bias_variance_vs_k": "Regression"}
_OVERVIEW_IN_MENU = {"name": "*", "title": "Error, distance, bias and variance", "group": _OVERVIEW}


def _about(source: Source) -> str:
    assert source.study
    phrases = [
        phrase.format(in_words(text) if key == "estimator" else text)
        for key, (phrase, usual) in _OPTIONS.items()
        if source.options.get(key) not in (None, usual) and (text := spelled(source.options[key]))
    ]
    borrowed = [
        f"For {spelled(estimator)}, {listed(axes)} only {'has' if len(axes) == 1 else 'have'} "
        f"an effect through {spelled(source.baseline)}, with which it is compared."
        for estimator, axes in source.repeats.items()
    ]
    return " ".join([", ".join([source.study.about.subject, *phrases]) + ".", *borrowed])


def _definitions(source: Source) -> dict[str, tuple[str, str]]:
    """For each column that a record defines: the heading, and the sentence."""
    levels = (*quantity.levels for quantity in source.quantities.values())
    found = {level.column: (level.label, level.meaning) for level in levels if level.meaning}
    # A study may lengthen a common quantity's label. The definition keeps the common one.
    for name, quantity in (source.quantities | QUANTITIES).items():
        if quantity.meaning and (name in QUANTITIES or name not in found):
            found[name] = quantity.term or quantity.label, quantity.meaning
    return found


def _terms(sources: Sequence[Source], studies: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """The definitions that a view of these studies needs, each once."""
    known = {column: term for source in sources for column, term in _definitions(source).items()}
    panels = [*study["panels"] for study in studies]
    lines = [line for panel in panels for line in panel["series"] + panel["levels"]]
    lines += [*study["unplotted"] for study in studies]
    by_meaning: dict[str, tuple[str, str]] = {}
    for heading, meaning in (known[x["column"]] for x in lines if x["column"] in known):
        by_meaning.setdefault(meaning, (heading, meaning))
    return list(by_meaning.values())


def _validated(source: Source, profile: pd.DataFrame | None) -> list[float]:
    """Each row's validation error, with the K that the findings chose made the least in its cell.

    The table is rounded, so it may show a tie where the findings saw none.
    """
    assert source.study
    errors = source.columns[VALIDATION]
    if profile is None:
        return [*errors]
    d, n, k = profile[["d", "n", "best_K"]].iloc[0]
    chosen = source.study.first_with_neighbors.at | {"d": d, "n": n, "K": k}
    return [
        -math.inf if all(cell[axis] == tidy(value) for axis, value in chosen.items()) else error
        for cell, error in zip(source.cells, errors, strict=True)
    ]


def _ranked(source: Source, is_lecture: bool, profile: pd.DataFrame | None) -> tuple[Source, str]:
    """The source with the criterion for K in the place of its error, and that criterion's name."""
    assert source.error
    error, noun = source.error, in_a_sentence(QUANTITIES[source.error].label)
    if VALIDATION in source.columns:
        noun = in_a_sentence(QUANTITIES[VALIDATION].label)
        return replace(source, columns={error: _validated(source, profile)}), noun
    # A lecture figure rings the minimum of its exact curve. `K: best` uses the measured values.
    exact = source.columns.get(f"{error}_exact", [math.nan])
    if is_lecture and all(map(math.isfinite, exact)):
        return replace(source, columns={error: exact}), f"exact {noun}"
    return source, noun


def _best_k(
    source: Source, is_lecture: bool, profile: pd.DataFrame | None
) -> dict[str, Any] | None:
    """For each row, the row that differs only in having the best K, if there was a choice."""
    voters = [
        row
        for row, cell in enumerate(source.cells)
        if cell.get("K") and "K" not in source.repeats.get(cell.get("estimator"), ())
    ]
    if not (source.error and voters and "K" in source.axes):
        return None
    ranked, criterion = _ranked(source, is_lecture, profile)
    points = [Point({a: source.cells[row][a] for a in source.axes}, ranked, row) for row in voters]
    others = tuple(axis for axis in source.axes if axis != "K")
    best = {p.key(others): p.row for p in kept(points, {"K": [BEST]}, {"K": []})[0]}
    contested = {p.key(others) for p in points if p.row != best[p.key(others)]}
    rows = {p.row: best[p.key(others)] for p in points if p.key(others) in contested}
    return {"by": criterion, "rows": [rows.get(row) for row in range(len(source.cells))]}


def _is_data_set(source: Source) -> bool:
    return source.options.get("simulation") == "dataset"


def _start(source: Source, axis: str, values: list[Value]) -> int:
    """The position at which the axis's control starts."""
    if not all(map(is_number, values)):
        # Skip the baseline, whose difference from itself is always 0.
        return int(axis == "estimator" and len(values) > 1 and values[0] == source.baseline)
    is_size_of_data = _is_data_set(source) and axis in ("d", "n")
    return len(values) - 1 if is_size_of_data else (len(values) - 1) // 2


def _axes(sources: Sequence[Source]) -> list[dict[str, Any]]:
    """The view's axes, each with every value that any of these studies has."""
    first = sources[0]
    values = {a: in_order(cell[a] for s in sources for cell in s.cells) for a in first.axes}
    spelling = Choice([], {}, {}, values, values)
    return [
        {
            "name": axis,
            "label": label,
            "is_text": not all(map(is_number, values[axis])),
            "is_log": all(map(is_number, values[axis])) and wants_log_x(values[axis]),
            "values": values[axis],
            "texts": [spelling.spelled(axis, value) for value in values[axis]],
            # The values as they are written in the page's address.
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
        "about": _about(source),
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
        "terms": _terms(sources, studies),
        "ink": ink(),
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
        name: _best_k(source, entries[name]["is_lecture"], tables.get(f"{name}/profile"))
        for name, source in sources.items()
    }
    shown = [
        _view([with_excess_plotted(source)], best) | _in_menu(source, entries[name])
        for name, source in sources.items()
    ]
    uses = Counter(view["title"] for view in shown)
    for view in (view for view in shown if uses[view["title"]] > 1):
        view["title"] += f" ({view['name']})"
    if all(name in sources and entries[name]["is_lecture"] for name in _TASKS):
        overview = _view([sources[name] for name in _TASKS], best)
        for study in overview["studies"]:
            study["task"] = _TASKS[study["name"]]
        shown.append(overview | _OVERVIEW_IN_MENU)
    return sorted(shown, key=lambda view: _GROUPS.index(view["group"]))
