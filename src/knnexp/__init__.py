"""Experiments on k-nearest neighbours and the curse of dimensionality."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that a job pays only for what it needs. `lazy import`
# would put every module into every job's fingerprint, since all jobs import this file.
_HOMES = {
    "KNNClassifier": "knnexp.estimators",
    "KNNRegressor": "knnexp.estimators",
    "KnnexpError": "knnexp.basics.errors",
    "SNAKEFILE": "knnexp.basics.files",
    "diagnose": "knnexp.diagnosis",
    "nearest_neighbors": "knnexp.search",
    "plot": "knnexp.plotting.requested",
    "run_study": "knnexp.notebook",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'knnexp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
