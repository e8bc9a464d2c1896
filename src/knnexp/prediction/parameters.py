"""The parameters of another package's estimator, with those of the estimators inside it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from inspect import Parameter, signature
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.spelling import nearest

# For each key of a study: the parameter that it sets, and others by which an entry sets the same.
_STUDY_KEYS = {"K": ("n_neighbors",), "metric": ("metric", "p")}
_THREAD_COUNTS = ("n_jobs", "nthread", "num_threads")
_GRIDS = ("param_grid", "param_distributions")


def parameters_of(model: Any) -> dict[str, Any]:
    """With those of its parts, as `part__name`."""
    is_estimator = hasattr(model, "get_params") and not isinstance(model, type)
    return model.get_params() if is_estimator else {}


def _owned(model: Any) -> Iterator[tuple[str, Any, str, Any]]:
    """Each parameter's whole key, the part that has it, its name there, and its value."""
    found = parameters_of(model)
    for key, value in sorted(found.items()):
        path, _, name = key.rpartition("__")
        yield key, found.get(path, model), name, value


def _default(owner: Any, name: str) -> Any:
    return getattr(signature(type(owner)).parameters.get(name), "default", Parameter.empty)


def _grids(model: Any) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each grid of a search, with the estimator that it tunes."""
    for _, owner, name, value in _owned(model):
        if name in _GRIDS and hasattr(owner, "estimator"):
            for grid in value if isinstance(value, list) else [value]:
                if isinstance(grid, dict):
                    yield grid, owner.estimator


def _places(model: Any, study_key: str) -> list[str]:
    """The parameters for this key of the study. A transformer's neighbours are its own affair."""
    wanted = _STUDY_KEYS[study_key][0]
    owned = _owned(model)
    return [key for key, owner, name, _ in owned if name == wanted and hasattr(owner, "predict")]


def keys_taken(model: Any, written: set[str]) -> tuple[str, ...]:
    """The study's keys that it has a parameter for, unless that is `written`, set or tuned."""
    changed = {
        name
        for _, owner, name, value in _owned(model)
        if hasattr(owner, "predict") and repr(value) != repr(_default(owner, name))
    }
    tuned = {key.rpartition("__")[2] for grid, _ in _grids(model) for key in grid}
    is_free = (written | changed | tuned).isdisjoint
    return tuple(k for k, names in _STUDY_KEYS.items() if _places(model, k) and is_free(names))


def changes_for_a_fit(model: Any, seed: int, study: Mapping[str, Any]) -> dict[str, Any]:
    """Our seeds, one thread, and the study's K and metric where it takes them."""
    changes = {key: value for name, value in study.items() for key in _places(model, name)}
    for key, metric in [*changes.items()]:
        if power := re.fullmatch(r"l([\d.]+)", str(metric)):
            changes |= {key: "minkowski", key.removesuffix("metric") + "p": float(power[1])}
    for place, (key, owner, name, value) in enumerate(_owned(model)):
        # To scikit-learn None means one thread. To LightGBM and XGBoost it means all of them.
        is_one = (
            value == 1 if isinstance(value, int) else type(owner).__module__.startswith("sklearn")
        )
        if name.endswith("random_state") and value is None:
            changes[key] = (seed + place) % 2**31
        elif name.endswith(_THREAD_COUNTS) and not is_one:
            changes[key] = 1
    return changes


def with_tuples(model: Any) -> Any:
    """A config has only lists. One becomes a tuple where the parameter's default is a tuple."""
    for key, owner, name, value in _owned(model):
        if isinstance(value, list) and isinstance(_default(owner, name), tuple):
            model.set_params(**{key: tuple(value)})
    for grid, tuned in _grids(model):
        usual = parameters_of(tuned)
        for key in (key for key in grid if isinstance(usual.get(key), tuple)):
            if isinstance(grid[key], list):
                grid[key] = [tuple(x) if isinstance(x, list) else x for x in grid[key]]
    return model


def _unknown(name: str, model: Any, known: Iterable[str]) -> KnnexpError:
    near = nearest(name, [key for key in known if key != name])
    advice = f" Did you mean {near!r}?" if near else ""
    return KnnexpError(f"{type(model).__name__} has no parameter {name!r}.{advice}")


def _takes_any_keyword(model: Any) -> bool:
    """As XGBoost and LightGBM do. They only print a warning about one that they do not know."""
    taken = signature(type(model)).parameters.values() if parameters_of(model) else ()
    return any(parameter.kind is Parameter.VAR_KEYWORD for parameter in taken)


def require_known_grid_keys(model: Any) -> None:
    for grid, tuned in _grids(model):
        known = parameters_of(tuned)
        # A grid may put in another step, with parameters of its own.
        for key in (key for key in grid if not key.startswith(tuple(f"{s}__" for s in grid))):
            if key not in known and not _takes_any_keyword(
                known.get(key.rpartition("__")[0], tuned)
            ):
                raise _unknown(key, tuned, known)


def speaking_up(model: Any) -> dict[str, Any]:
    """The changes that let such a library print its warnings."""
    owned = _owned(model)
    return {
        k: 1
        for k, owner, name, _ in owned
        if name.startswith("verbos") and _takes_any_keyword(owner)
    }


def refuse_undeclared(model: Any, names: Iterable[str]) -> None:
    """`names` are those that it has warned of. One that it declares merely has no effect."""
    for part in filter(_takes_any_keyword, (model, *parameters_of(model).values())):
        known = type(part)().get_params()
        for name in (name for name in names if name not in known):
            raise _unknown(name, part, known)
