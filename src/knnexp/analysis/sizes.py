"""How much of a data set a study has to train and to test on."""

import math

from knnexp.data.records import Data
from knnexp.errors import KnnexpError
from knnexp.simulations.dataset import Dataset

# Of the variance: the shares for which the principal components are counted.
PERCENTS = (80, 90, 95, 99)


def training_rows(study: Dataset, data: Data) -> int:
    """What `n: all` means."""
    rows = len(data.X)
    if data.X_test is not None:
        return rows
    if rows < study.folds:
        raise KnnexpError(f"{study.data} has {rows} rows, too few for {study.folds} folds.")
    return rows - math.ceil(rows / study.folds)


def sizes_of(study: Dataset, data: Data) -> dict[str, int]:
    return {
        "rows": len(data.X),
        "columns": data.X.shape[1],
        "training_rows": training_rows(study, data),
        "test_rows": 0 if data.X_test is None else len(data.X_test),
        "classes": int(data.y.max()) + 1 if data.task == "classification" else 0,
    }
