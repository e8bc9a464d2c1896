"""The simulations by name, and from a block of the config to a study of one."""

from pkgutil import resolve_name
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.study.grid import Study
from knnexp.study.keys import unknown
from knnexp.study.simulation import Simulation
from knnexp.study.validation import StudyKeys, read_study

# Each is imported only for a study of its kind, so an edit of one reruns no other.
SIMULATIONS = {
    "knn_error": "knnexp.simulations.knn_error:KnnError",
    "nn_distance": "knnexp.simulations.nn_distance:NnDistance",
    "epe": "knnexp.simulations.epe:Epe",
    "cube_edge": "knnexp.simulations.cube_edge:CubeEdge",
    "pair_distance": "knnexp.simulations.pair_distance:PairDistance",
    "contrast": "knnexp.simulations.contrast:Contrast",
    "hubness": "knnexp.simulations.hubness:Hubness",
    "dataset": "knnexp.datasets.dataset:Dataset",
}


def study_class(simulation: str) -> type[Simulation]:
    return resolve_name(SIMULATIONS[simulation])


def keys_of(simulation: str) -> dict[str, Any]:
    """Each key of such a study, with its pydantic field."""
    return StudyKeys.model_fields | study_class(simulation).model_fields


def parse_study(given: Any, name: str | None = None) -> Study:
    place = "Study" if name is None else f"Study {name!r}"
    if not isinstance(given, dict):
        raise KnnexpError(f"{place}: expected indented keys such as `simulation:` and `d:`.")
    if "simulation" not in given:
        raise KnnexpError(f"{place}: the key 'simulation' is required: {', '.join(SIMULATIONS)}.")
    simulation = str(given["simulation"])
    if simulation not in SIMULATIONS:
        raise KnnexpError(f"{place}, key 'simulation': {unknown('name', simulation, SIMULATIONS)}")
    return read_study(study_class(simulation), given, place)
