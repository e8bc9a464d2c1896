"""Experiments on k-nearest neighbours and the curse of dimensionality."""

# Each name is imported on first use, so that a job pays only for what it needs.
lazy from knnexp.basics.errors import KnnexpError
lazy from knnexp.basics.files import SNAKEFILE
lazy from knnexp.diagnosis import diagnose
lazy from knnexp.estimators import KNNClassifier, KNNRegressor
lazy from knnexp.notebook import run_study
lazy from knnexp.plotting.requested import plot
lazy from knnexp.search import nearest_neighbors

__all__ = [
    "SNAKEFILE",
    "KNNClassifier",
    "KNNRegressor",
    "KnnexpError",
    "diagnose",
    "nearest_neighbors",
    "plot",
    "run_study",
]
