"""Scaling and projection, fitted on training rows and applied to others."""

import numpy as np
from threadpoolctl import threadpool_limits

from knnexp.datasets.constants import is_constant

_BLOCK_ROWS = 4096


def standardise(train: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """Give each column of `train` mean 0 and SD 1, and shift and scale the others alike.

    A column that is constant in `train` becomes 0 in all. Float64 arrays are changed in place.
    """
    arrays = [np.asarray(array, dtype=np.float64) for array in (train, *others)]
    constant = is_constant(arrays[0])
    mean = arrays[0].mean(axis=0)
    for array in arrays:
        array -= mean
    sd = np.sqrt(np.einsum("ij,ij->j", arrays[0], arrays[0]) / len(train))
    for array in arrays:
        array /= np.where(constant, 1, sd)
        array[:, constant] = 0
    return arrays


def project(X: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    # The last bits of a product depend on the number of BLAS threads.
    with threadpool_limits(1):
        starts = range(0, len(X), _BLOCK_ROWS)
        return np.concatenate([(X[i : i + _BLOCK_ROWS] - mean) @ axes.T for i in starts])
