"""The words for a figure or a table. Each sentence is worked out from the points that are shown.

A caption has the `opening`, and the `caveats` without which a reader would be misled. All other
facts are `details`, which the report shows under the caption.
"""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

from knnexp.basics.text import counted, listed
from knnexp.plotting.choice import Choice
from knnexp.plotting.coordinates import BEST, QUANTITY, STUDY, Value, in_words, is_number, spelled
from knnexp.plotting.phrases import count_column, how_many, in_a_sentence
from knnexp.plotting.points import Point
from knnexp.plotting.sources import Source, is_exact
from knnexp.problems import PROBLEMS
from knnexp.study.axes import K_RULE, label_of
from knnexp.study.quantities import DIFF
from knnexp.targets import TARGETS

# These options are said in other words, or do not matter.
_UNSAID = (STUDY, QUANTITY, "simulation", "trials", "train_error", "decimal")
# The options that say what was studied, each with its phrase in a caption.
_LEADS = {
    **dict.fromkeys(["problem", "target", "data"], ("on", "{}")),
    "distribution": ("on", "the {} distribution"),
    "estimator": ("for", "{}"),
    "metric": ("with", "{} distance"),
}
# What a sentence calls a value.
_NAMES: dict[tuple[str, Value], str] = {
    **{("problem", name): problem.title for name, problem in PROBLEMS.items()},
    **{("target", name): target.title for name, target in TARGETS.items() if target.title},
    ("estimator", "knn"): "K-NN",
    ("estimator", "least_squares"): "least squares",
    **{("metric", name.lower()): name for name in ("Euclidean", "Manhattan", "Chebyshev")},
}
# The options that say how it was measured, by `key: value` or by key. They are always details.
_METHODS = {
    "sampling: full": "all n training points are drawn",
    "sampling: local": "only the training points near the query are drawn",
    "sampling": "some cells draw all n training points, and others only those near the query",
    "labels: integrated": "the error is averaged exactly over the labels",
    "labels: sampled": "the labels are drawn at random",
    "query: origin": "the query is at the origin",
    "query: random": "the queries are drawn at random",
    "test_points": "each trial has {} test points",
    "folds": "the rows are split into {} folds",
}


def _distinct(points: Iterable[Point], axis: str) -> list[Value]:
    return [v for v in dict.fromkeys(point.state(axis) for point in points) if v is not None]


def _by_study(choice: Choice, axis: str) -> dict[str, str]:
    """Each value of an axis that has no role, with the studies that have it unless all do."""
    owners: dict[str, list[str]] = {}
    for source in choice.sources:
        if values := _distinct((p for p in choice.points if p.source is source), axis):
            words = " or ".join(_NAMES.get((axis, v)) or choice.spelled(axis, v) for v in values)
            owners.setdefault(words, []).append(source.name)
    everyone = len(choice.sources)
    return {words: listed(who) if len(who) < everyone else "" for words, who in owners.items()}


def _unplaced(choice: Choice) -> list[str]:
    """The axes and options that have no role, and so are held fixed."""
    unsaid = [*choice.placed, *_UNSAID, *(["K"] if choice.values.get(K_RULE) else [])]
    if any("splits" in source.columns for source in choice.sources):
        # A data set may have fewer rows than `test_points`, and a test file takes no folds.
        unsaid += ["test_points", *(["folds"] if "test" in choice.values else [])]
    return [axis for axis in choice.values if axis not in unsaid and _distinct(choice.points, axis)]


def _is_axis(choice: Choice, name: str) -> bool:
    return any(name in source.axes for source in choice.sources)


def _in_opening(choice: Choice, axis: str) -> bool:
    """Whether an author would name this fixed value. Code and the usual choices are left out."""
    value = choice.values[axis][0]
    is_shared = [*_by_study(choice, axis).values()] == [""]
    if axis in _LEADS:
        is_usual = value == "euclidean" and not _is_axis(choice, axis)
        is_code = axis != "data" and any(sign in str(value) for sign in ":=")
        return is_shared and not is_usual and not is_code
    is_setting = is_shared and is_number(value) and value != 0 and axis not in _METHODS
    return is_setting or _is_axis(choice, axis)


def _subject(choice: Choice) -> str:
    """The quantities that are shown."""
    quantities = choice.quantities.values()
    units = {quantity.short and quantity.unit for quantity in quantities}
    if len(quantities) > 1 and len(units) == 1 and all(units):
        return f"{units.pop()} ({listed(in_a_sentence(q.short) for q in quantities)})"
    return listed(
        "exact " * is_exact(name) + in_a_sentence(quantity.label.removesuffix(", exact"))
        for name, quantity in choice.quantities.items()
    )


def opening(choice: Choice, subject: str = "") -> str:
    """Such as `Test error against d, by K, for K-NN on two Gaussians with n = 100.`"""
    (x,) = choice.roles.get("x", [QUANTITY])
    by = [in_words(axis) for axis in choice.placed if axis not in (x, QUANTITY)]
    fixed = {a: _by_study(choice, a) for a in _unplaced(choice) if _in_opening(choice, a)}
    setting: dict[str, list[str]] = {"for": [], "on": [], "with": []}
    for axis, values in fixed.items():
        words = listed(f"{value} in {who}" if who else value for value, who in values.items())
        if axis in _LEADS:
            lead, phrase = _LEADS[axis]
            name = PurePath(words).name if axis == "data" else words
            setting[lead] += [] if name in subject.split() else [phrase.format(name)]
        else:
            is_best = (axis, choice.values[axis]) == ("K", [BEST])
            symbol = "η" if axis == "eta" else in_words(axis)
            setting["with"].append("the best K" if is_best else f"{symbol} = {words}")
    parts = [
        f"against {in_words(x)}" if x != QUANTITY else "",
        f"by {listed(by)}" if by else "",
        " ".join(f"{lead} {listed(words)}" for lead, words in setting.items() if words),
    ]
    subject = subject or _subject(choice)
    pause = "," if len(subject.split()) > 4 else ""
    sentence = f"{subject}{pause} {', '.join(filter(None, parts))}".rstrip(", ")
    return f"{sentence[0].upper()}{sentence[1:]}."


def _options(choice: Choice) -> Iterator[str]:
    """The fixed values that the opening leaves out."""
    for key in (key for key in _unplaced(choice) if not _in_opening(choice, key)):
        for value, who in _by_study(choice, key).items():
            method = _METHODS.get(f"{key}: {value}") or _METHODS.get(key)
            clause = method.format(value) if method else f"the {in_words(key)} is {value}"
            yield f"In {who}, {clause}." if who else f"{clause[0].upper()}{clause[1:]}."


def _definitions(choice: Choice) -> Iterator[str]:
    """What the user's own names stand for."""
    for source in choice.sources:
        points = [point for point in choice.points if point.source is source]
        settings = source.study.flat_settings() if source.study else {}
        for axis, given in settings.items():
            if axis in source.axes and isinstance(given, dict):
                shown = [*_distinct(points, axis), *filter(None, [source.baseline])]
                for name in (name for name in given if name in shown):
                    if (meaning := spelled(label_of(given[name]))) != name:
                        yield f"The {in_words(axis)} named {name} is {meaning}."


def _idle(choice: Choice) -> Iterator[str]:
    """Names the estimators, problems or studies on which an axis has no effect."""
    lacking: dict[tuple[str, ...], list[str]] = {}
    for axis in (*choice.placed, *_unplaced(choice)):
        empty = [point for point in choice.points if point.at.get(axis) is None]
        filled = [point for point in choice.points if point.at.get(axis) is not None]
        if empty and _is_axis(choice, axis):
            for owner in ("estimator", "problem", STUDY):
                names = _distinct(empty, owner)
                is_cause = all(point.at.get(owner) is not None for point in empty)
                if is_cause and not set(names) & set(_distinct(filled, owner)):
                    lacking.setdefault(tuple(map(spelled, names)), []).append(in_words(axis))
                    break
    for who, axes in lacking.items():
        yield f"For {listed(who)}, {listed(axes)} {'has' if len(axes) == 1 else 'have'} no effect."


def _at_best_k(choice: Choice) -> list[Point]:
    return [point for point in choice.points if point.at.get("K") == BEST]


def _tried(source: Source) -> list[float]:
    return sorted({k for cell in source.cells if is_number(k := cell.get("K"))})


def _best_k(choice: Choice) -> Iterator[str]:
    for source in dict.fromkeys(point.source for point in _at_best_k(choice)):
        ks, error = _tried(source), "EPE" if source.error == "epe" else "error"
        among = listed(ks) if len(ks) <= 8 else f"{len(ks)} values from {ks[0]:,} to {ks[-1]:,}"
        among = "those tried for its cell" if K_RULE in source.axes else among
        where = f" in {source.name}" if len(choice.sources) > 1 else ""
        yield f"Each value{where} has its own best K, which has the least {error} among {among}."


def _shares_its_k(point: Point) -> bool:
    """Whether this is a difference from a baseline that was given the point's own K."""
    source, name = point.source, point.at.get("estimator")
    has_k = any(c.get("estimator") == source.baseline and c.get("K") for c in source.cells)
    is_other = name != source.baseline and "K" not in source.repeats.get(name, ())
    return point.quantity.endswith(DIFF) and has_k and is_other


def _empty(choice: Choice) -> Iterator[str]:
    for name, quantity in choice.quantities.items():
        empty, filled = (
            [p for p in ps if p.quantity == name] for ps in (choice.empty, choice.points)
        )
        lost = [
            choice.named(axis, value)
            for axis in choice.placed
            for value in _distinct(empty, axis)
            if value not in _distinct(filled, axis)
        ]
        if empty:
            where = f" for {listed(lost)}" if lost else f" in {counted(len(empty), 'cell')}"
            yield f"There is no {in_a_sentence(quantity.label)}{where if filled else ''}."


def details(choice: Choice) -> list[str]:
    writers = (_options, _definitions, _idle, _best_k, _empty)
    return list(dict.fromkeys(*write(choice) for write in writers))


def caveats(choice: Choice) -> Iterator[str]:
    if differences := [point for point in choice.points if point.quantity.endswith(DIFF)]:
        baselines = " or ".join(dict.fromkeys(spelled(p.source.baseline) for p in differences))
        yield f"Differences are paired, and below 0 is better than {baselines}."
    best = _at_best_k(choice)
    if any(map(_shares_its_k, best)):
        yield "The baseline has the same K, which need not be its best."
    if any(p.quantity.removesuffix(DIFF) in (p.source.error, "excess") for p in best):
        yield "The best K is chosen on these same results, which is slightly optimistic."
    if any([p.source.cells[p.row]["K"]] == _tried(p.source)[1:][-1:] for p in best):
        yield "A K larger than those tried may do better."


def trials_behind(choice: Choice) -> str:
    """Such as `8 training sets`. It is empty if all the points are exact values."""
    counts: dict[str, set[float]] = {}
    for point in choice.points:
        if not is_exact(point.quantity):
            source = point.source
            noun = source.study.trial_noun if source.study else "trial"
            counts.setdefault(noun, set()).add(point.column(count_column(source.columns)))
    return " or ".join(how_many(seen, noun) for noun, seen in counts.items())
