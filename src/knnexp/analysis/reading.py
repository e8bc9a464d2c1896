"""Read the data set that a study names."""

from knnexp.data.loading import load_data
from knnexp.data.records import Data
from knnexp.simulations.dataset import READING_KEYS, Dataset


def read_data(study: Dataset) -> Data:
    source, *options = READING_KEYS
    return load_data(getattr(study, source), **{key: getattr(study, key) for key in options})
