"""The sentences of a caption. Each is worked out from the points that are shown."""

from collections.abc import Iterable, Iterator, Mapping

from knnexp.basics.text import counted, listed
from knnexp.plotting.choice import Choice
from knnexp.plotting.coordinates import BEST, QUANTITY, STUDY, Value, in_words, is_number, spelled
from knnexp.plotting.phrases import count_column, how_many, in_a_sentence
from knnexp.plotting.points import Point
from knnexp.plotting.sources import is_exact
from knnexp.study.axes import K_RULE, label_of
from knnexp.study.quantities import DIFF

# A caption does not list these options: it says them in other words, or they do not matter.
_UNSAID = (STUDY, QUANTITY, "simulation", "trials", "train_error", "decimal")

# Words for an option: by `key: value`, or by its key with a place for the value.
Phrases = Mapping[str, str]


def _distinct(points: Iterable[Point], axis: str) -> list[Value]:
    return [v for v in dict.fromkeys(point.state(axis) for point in points) if v is not None]


def _state(choice: Choice, axis: str) -> str:
    """The value of an axis that has no role. It may differ between studies, or between points."""
    values = _distinct(choice.points, axis)
    is_everywhere = _is_axis(choice, axis) or all(axis in s.options for s in choice.sources)
    if len(values) == 1 and is_everywhere:
        return spelled(values[0])
    own = {
        s.name: _distinct((p for p in choice.points if p.source is s), axis) for s in choice.sources
    }
    if all(len(found) <= 1 for found in own.values()):
        return listed(f"{spelled(found[0])} in {name}" for name, found in own.items() if found)
    return f"{' or '.join(map(spelled, values))}, depending on the point"


def _unplaced(choice: Choice) -> list[str]:
    """The axes and options that have no role, whose values the caption must give."""
    follows = ["K"] if choice.values.get(K_RULE) else []
    return [
        axis
        for axis in choice.values
        if axis not in (*choice.placed, *_UNSAID, *follows) and _distinct(choice.points, axis)
    ]


def _is_axis(choice: Choice, name: str) -> bool:
    return any(name in source.axes for source in choice.sources)


def subject(choice: Choice) -> str:
    """The quantities that are shown, to open the caption."""
    quantities = list(choice.quantities.values())
    if len(quantities) > 1 and all(
        q.short and q.unit == quantities[0].unit != "" for q in quantities
    ):
        return f"{quantities[0].unit} ({listed(in_a_sentence(q.short) for q in quantities)})"
    return listed([quantities[0].label, *(in_a_sentence(q.label) for q in quantities[1:])])


def arrangement(choice: Choice) -> str:
    """Such as ` against d, by estimator, for n = 100.`"""
    (x,) = choice.roles.get("x", [QUANTITY])
    by = [in_words(axis) for axis in choice.placed if axis not in (x, QUANTITY)]
    fixed = [
        f"{in_words(axis)} = {_state(choice, axis)}"
        for axis in _unplaced(choice)
        if _is_axis(choice, axis) and choice.values[axis] != [BEST]
    ]
    parts = [f"against {in_words(x)}"] if x != QUANTITY else []
    parts += [f"by {listed(by)}"] if by else []
    parts += [f"for {listed(fixed)}"] if fixed else []
    return f" {', '.join(parts)}".rstrip() + "."


def _options(choice: Choice, phrases: Phrases) -> Iterator[str]:
    unsaid = set()
    if any("splits" in source.columns for source in choice.sources):
        # A data set may have fewer rows than `test_points`, and a test file takes no folds.
        unsaid = {"test_points", *(["folds"] if "test" in choice.values else [])}
    options = [key for key in _unplaced(choice) if not _is_axis(choice, key) and key not in unsaid]

    def phrase(key: str) -> str:
        value = _state(choice, key)
        typed = f"{in_words(key)}: {value}"
        if typed in phrases:
            return phrases[typed]
        return phrases[key].format(value) if key in phrases else typed

    if words := "; ".join(map(phrase, options)):
        yield f"{words[0].upper()}{words[1:]}."


def _definitions(choice: Choice) -> Iterator[str]:
    """What the user's own names stand for."""
    meanings: dict[str, None] = {}
    for source in choice.sources:
        points = [point for point in choice.points if point.source is source]
        settings = source.study.flat_settings() if source.study else {}
        for axis, given in settings.items():
            if axis in source.axes and isinstance(given, dict):
                shown = [*_distinct(points, axis), *filter(None, [source.baseline])]
                labels = {name: label_of(given[name]) for name in given if name in shown}
                meanings |= {f"{k} is {spelled(v)}": None for k, v in labels.items() if k != str(v)}
    if meanings:
        yield f"Here {'; '.join(meanings)}."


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


def _best_k(choice: Choice) -> Iterator[str]:
    best = [point for point in choice.points if point.at.get("K") == BEST]
    if not best:
        return
    tried = {
        source: sorted({k for cell in source.cells if is_number(k := cell.get("K"))})
        for source in dict.fromkeys(point.source for point in best)
    }
    ks, *others = tried.values()
    among = listed(ks) if len(ks) <= 8 else f"{len(ks)} values from {ks[0]:,} to {ks[-1]:,}"
    is_mixed = any(other != ks for other in others) or any(K_RULE in s.axes for s in tried)
    among = "in its study" if is_mixed else f"({among})"
    error = "EPE" if all(source.error == "epe" for source in tried) else "error"
    yield f"Each value has its own best K: that of least {error} among those run {among}."
    if any(point.quantity.removesuffix(DIFF) == point.source.error for point in best):
        yield f"Choosing it on the same results flatters the {error}."
    at_the_end = [[p.source.cells[p.row]["K"]] == tried[p.source][1:][-1:] for p in best]
    if any(at_the_end):
        often = "always" if all(at_the_end) else "in places"
        yield f"The best K is {often} the largest that was run; a larger one may do better."


def _differences(choice: Choice) -> Iterator[str]:
    points = [point for point in choice.points if point.quantity.endswith(DIFF)]
    if not points:
        return
    baselines = " or ".join(dict.fromkeys(spelled(point.source.baseline) for point in points))
    yield f"Differences are paired on the same data; below 0 is better than {baselines}."
    for source in choice.sources:
        best = (p for p in points if p.source is source and p.at.get("K") == BEST)
        others = [name for name in _distinct(best, "estimator") if name != source.baseline]
        if any(c.get("estimator") == source.baseline and c.get("K") for c in source.cells):
            base = spelled(source.baseline)
            without = [name for name in others if "K" in source.repeats.get(name, ())]
            if same := [spelled(name) for name in others if name not in without]:
                yield f"Against {listed(same)}, {base} has the same K, which need not be its best."
            if without:
                yield f"Against {listed(map(spelled, without))}, {base} has its own best K."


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


def context(choice: Choice, phrases: Phrases | None = None) -> list[str]:
    """The sentences after the first: the options, the user's own names, and any caveats."""
    writers = (_definitions, _idle, _best_k, _differences, _empty)
    others = (*write(choice) for write in writers)
    return list(dict.fromkeys([*_options(choice, phrases or {}), *others]))


def trials_behind(choice: Choice) -> str:
    """Such as `8 training sets`. It is empty if all the points are exact values."""
    counts: dict[str, set[float]] = {}
    for point in choice.points:
        if not is_exact(point.quantity):
            source = point.source
            noun = source.study.trial_noun if source.study else "trial"
            counts.setdefault(noun, set()).add(point.column(count_column(source.columns)))
    return " or ".join(how_many(seen, noun) for noun, seen in counts.items())
