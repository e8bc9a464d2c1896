"""Turn a block of the config into a study, or into one clear message."""

from importlib import import_module
from typing import Any, TypeVar

from pydantic import ValidationError

from knnexp.errors import KnnexpError
from knnexp.studies.fields import unknown
from knnexp.studies.study import Model, Study

# Each is the class of that name in knnexp/simulations/SIMULATION.py.
SIMULATIONS = {
    "knn_error": "KnnError",
    "nn_distance": "NnDistance",
    "epe": "Epe",
    "cube_edge": "CubeEdge",
    "pair_distance": "PairDistance",
    "dataset": "Dataset",
}

M = TypeVar("M", bound=Model)


def study_class(simulation: str) -> type[Study]:
    return getattr(import_module(f"knnexp.simulations.{simulation}"), SIMULATIONS[simulation])


def validate(model: type[M], given: dict[str, Any], place: str) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    if error["type"] == "missing":
        problem = "this key is required."
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        problem = f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r}."
    key = f", key {error['loc'][0]!r}" if error["loc"] else ""
    raise KnnexpError(f"{place}{key}: {problem}")


def parse_study(given: Any, name: str | None = None) -> Study:
    place = "Study" if name is None else f"Study {name!r}"
    if not isinstance(given, dict):
        raise KnnexpError(f"{place}: expected indented keys such as `simulation:` and `d:`.")
    if "simulation" not in given:
        raise KnnexpError(f"{place}: the key 'simulation' is required: {', '.join(SIMULATIONS)}.")
    simulation = str(given["simulation"])
    if simulation not in SIMULATIONS:
        raise KnnexpError(f"{place}, key 'simulation': {unknown('name', simulation, SIMULATIONS)}")
    return validate(study_class(simulation), given, place)
