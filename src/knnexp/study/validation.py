"""From a block of the config to a `Study`, or to one message that says what is wrong with it."""

import math
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from knnexp.basics.errors import KnnexpError
from knnexp.prediction import ESTIMATORS
from knnexp.search.metrics import as_metric
from knnexp.study.axes import K_RULE, USUAL_AXES, Several, as_plain, is_several, labelled, several
from knnexp.study.estimator_choice import NEIGHBOR_KEYS
from knnexp.study.fit_reports import FIT_COLUMNS
from knnexp.study.grid import Study
from knnexp.study.keys import Model, as_list, unknown, validate
from knnexp.study.simulation import Simulation

MOST_CELLS = 2_000_000
MOST_VARIANTS = 2000
# What tables and figures name, beside a study's keys and quantities.
_COLUMNS = (
    *USUAL_AXES,
    K_RULE,
    "redone",
    "borrowed",
    "splits",
    "study",
    "quantity",
    "noise2",
    *FIT_COLUMNS,
)
_ENDINGS = ("_se", "_exact", "_chance", "_bound")


def _places(given: Any) -> list[str]:
    names = [*map(str, given if isinstance(given, list | tuple) else [given])]
    for name in names:
        if not (name and Path(name).expanduser().exists()):
            raise ValueError(f"there is no file {name}. Paths start at the working folder.")
    return names


class StudyKeys(Model):
    """Those that every study has, beside the keys of its simulation."""

    simulation: str = Field(description="What the study measures.")
    fan_out: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        description="The axes that are split into separate jobs."
    )
    title: str | None = Field(None, description="A title for the figure and the report.")
    on_request: bool = Field(
        False, description="Run only once a target names the study; then keep it up to date."
    )
    inputs: Annotated[tuple[str, ...], BeforeValidator(_places)] | None = Field(
        None, description="Further files or folders. An edit of one reruns the study."
    )


def _as_axes(model: type[Simulation], keys: dict[str, Any], fan_out: Iterable[str]) -> dict:
    """Some options are an axis even with a single value.

    The table must name an estimator, unless a built-in name says it all. And if an option is split
    into jobs from the start, a second value leaves the jobs of the first as they are.
    """
    estimator = keys.get("estimator", "knn")
    is_plain = isinstance(estimator, str) and estimator in ESTIMATORS
    for key in {*fan_out, *(() if is_plain else ["estimator"])}.intersection(model.options()):
        value = keys.get(key, model.model_fields[key].default)
        is_set = key in keys or not (value is None or model.model_fields[key].is_required())
        if is_set and not is_several(value):
            keys = keys | {key: [as_plain(value)]}
    return keys


def _validated(model: type[Simulation], keys: dict[str, Any], place: str) -> dict[str, Any]:
    """Each value in an option's list is validated as if it stood there alone."""
    lists = [key for key in model.options() if is_several(keys.get(key))]

    def read(key: str, item: Any) -> Any:
        return getattr(validate(model, singles | {key: item}, place), key)

    try:
        singles = dict(keys)
        for key in lists:
            singles[key] = labelled(keys[key])[0][1]
        values = vars(validate(model, singles, place)).copy()
        for key in lists:
            values[key] = several(keys[key], partial(read, key))
    except KnnexpError:
        raise
    except ValueError as error:
        raise KnnexpError(f"{place}, key {key!r}: {error}") from None
    return values


def _with_estimators_inspected(study: Study) -> Study:
    """Any estimator but a built-in one is on an axis."""
    if not (estimators := study.varied().get("estimator")):
        return study
    keywords = {name: study.values(name)[0] for name in study.parameters if study.values(name)}
    inspected = Several({label: one.inspected(keywords) for label, one in estimators.items()})
    return study.with_keys(estimator=inspected)


def _check_name(study: Study, name: str, kind: str) -> None:
    """It becomes that of a column. It may be that of a key which only other problems take."""
    without = study.with_keys(parameters=None)
    is_free = name in without.idle_keys() and name not in study.idle_keys()
    is_key = name in (*StudyKeys.model_fields, *study.model.model_fields) and not is_free
    quantities = study.model.about(without.variants).quantities
    is_quantity = any(f"{name}_".startswith(f"{own}_") for own in quantities)
    if is_key or is_quantity or name in _COLUMNS or name.endswith(_ENDINGS):
        raise ValueError(f"the {kind} {name!r} has the name of a key or a column.")


def _check(study: Study, given: Iterable[str]) -> None:
    for name in study.parameters:
        _check_name(study, name, "parameter")
    for name in (*one.recorded for one in study.values("estimator")):
        _check_name(study, name, "recorded attribute")
    if (size := study.size()) > MOST_CELLS:
        raise ValueError(f"the grid has {size:,} cells; the limit is {MOST_CELLS:,}.")
    if (size := math.prod(map(len, study.varied().values()))) > MOST_VARIANTS:
        raise ValueError(f"the options combine in {size:,} ways; the limit is {MOST_VARIANTS:,}.")
    for key, message in study.idle_keys().items():
        # Released manifests spell out the usual K and metric, also where they have no effect.
        is_usual = study.keys[key] in (study.model.model_fields[key].default, (1,))
        if key in given and not (is_usual and key in NEIGHBOR_KEYS):
            raise ValueError(message)
    for _, simulation in study.variants if study.k_rules() else ():
        list(simulation.grid_points())  # A formula may fail in any cell.
    if not study.has_cells():
        reasons = ", or ".join(dict.fromkeys(study.reasons_left_out()))
        raise ValueError(f"no cell is left: every one has {reasons}.")
    for metric in study.values("metric") if isinstance(study.keys["d"][-1], int) else ():
        as_metric(metric).require_in_range(study.keys["d"][-1])
    names = study.varied().get("estimator", Several())
    if study.baseline is not None and not names:
        raise ValueError("'compare_to' needs several estimators. List them under 'estimator'.")
    if study.baseline is not None and study.baseline not in names:
        raise ValueError(f"'compare_to' has the {unknown('estimator', study.baseline, names)}")
    for _, simulation in study.variants:
        simulation.check()
        if sampler := simulation.sampler():
            sampler.require_possible(simulation.n[-1])


def read_study(model: type[Simulation], given: dict[str, Any], place: str = "Study") -> Study:
    """From a block of the config. Raises KnnexpError with one message that starts with `place`."""
    singles = dict.fromkeys(("simulation", "title", "on_request"), "Write a study for each.")
    for key, value in given.items():
        if key not in (known := [*StudyKeys.model_fields, *model.model_fields]):
            raise KnnexpError(f"{place}: {unknown('key', key, known)}")
        if is_several(value) and (advice := (singles | model.single_keys).get(key)):
            raise KnnexpError(f"{place}, key {key!r}: it takes one value. {advice}")
    common = {key: given[key] for key in StudyKeys.model_fields if key in given}
    common = vars(validate(StudyKeys, {"fan_out": model.usual_fan_out} | common, place))
    own = {key: value for key, value in given.items() if key in model.model_fields}
    study = Study(
        model, _validated(model, _as_axes(model, own, common["fan_out"]), place), **common
    )
    try:
        study = _with_estimators_inspected(study)
    except KnnexpError as error:
        raise KnnexpError(f"{place}: {error}") from None
    known = [*(USUAL_AXES | model.axes()), "seed", *model.options(), *study.parameters]
    for axis in study.fan_out:
        if axis not in known:
            raise KnnexpError(f"{place}, key 'fan_out': {unknown('axis', axis, known)}")
    try:
        _check(study, own)
    except ValueError as error:
        raise KnnexpError(f"{place}: {error}") from None
    return study


def study_in(recipe: dict[str, Any]) -> Study:
    """The study, or the part of one, that a job was given."""
    return read_study(resolve_name(recipe["class"]), recipe["study"])
