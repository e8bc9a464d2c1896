"""From features to points: gaps filled, categories one-hot coded, columns scaled and projected.

Each transform is fitted on the training rows alone, and then applied to the other rows.
"""

from typing import NamedTuple

import numpy as np

from knnexp.basics.threads import one_thread

# Large arrays are handled in blocks, to save memory.
_BLOCK_ROWS, _BLOCK_VALUES = 4096, 4_000_000
# Relative errors of rounding: in a float64 that was summed or printed, and in a float32.
_ROUNDING = 1e-13
_FLOAT32_ROUNDING = 4 * float(np.finfo(np.float32).eps)


def is_constant(values: np.ndarray) -> np.ndarray:
    """For each column, whether it is the same in every row up to rounding.

    Standardising would blow such a column's last bits up to the size of a real feature.
    """
    ends = np.array([values.min(axis=0), values.max(axis=0)], np.float64)
    spread, size = ends[1] - ends[0], abs(ends).max(axis=0)
    with np.errstate(over="ignore"):
        is_float32 = (ends.astype(np.float32) == ends).all(axis=0)
    # Whole numbers, such as times in microseconds, are exact however large they are.
    is_exact = (ends == ends.round()).all(axis=0) & (size < 2**53)
    rounding = np.where(is_exact, 0, np.where(is_float32, _FLOAT32_ROUNDING, _ROUNDING))
    return spread <= rounding * size


def feature_of(levels: tuple[int, ...], features: int) -> np.ndarray:
    """The feature behind each coordinate. A category of 3 or more levels has one per level."""
    widths = [count if count > 2 else 1 for count in levels] or 1
    return np.repeat(np.arange(features), widths)


def _one_hot(X: np.ndarray, levels: tuple[int, ...]) -> np.ndarray:
    """One-hot code the categories, scaled so that any two levels are at distance 1."""
    columns = []
    for values, count in zip(X.T, levels, strict=True):
        codes = values[:, None]
        if count > 2:
            indicators = np.where(np.isnan(codes), np.nan, codes == np.arange(count))
            columns.append(indicators / np.sqrt(2))
        else:  # A level that only the test rows have counts as a gap.
            columns.append(np.where(codes < 0, np.nan, codes) if count else codes)
    return np.hstack(columns)


def _fill_gaps(arrays: list[np.ndarray]) -> None:
    gaps = [np.isnan(array) for array in arrays if array.dtype.kind == "f"]
    for column in np.flatnonzero(sum(gap.any(axis=0) for gap in gaps)):
        known = arrays[0][~np.isnan(arrays[0][:, column]), column]
        for array in arrays:
            array[np.isnan(array[:, column]), column] = known.mean() if len(known) else 0


def encode(
    train: np.ndarray,
    *others: np.ndarray,
    levels: tuple[int, ...] = (),
    is_standardised: bool = True,
) -> list[np.ndarray]:
    """Return each array as points, which may change it in place. Gaps get the mean of `train`.

    Standardised, each feature has mean 0 and variance 1 in `train`, however many coordinates it
    takes. A feature that is constant in `train` becomes 0 in every array.
    """
    features = feature_of(levels, train.shape[1])
    arrays = [_one_hot(X, levels) if any(levels) else X for X in (train, *others)]
    _fill_gaps(arrays)
    if not is_standardised:
        return arrays
    arrays = [np.asarray(array, dtype=np.float64) for array in arrays]
    constant, mean = is_constant(arrays[0]), arrays[0].mean(axis=0)
    for array in arrays:
        array -= mean
    variances = np.einsum("ij,ij->j", arrays[0], arrays[0]) / len(train)
    sd = np.sqrt(np.bincount(features, variances))[features]
    for array in arrays:
        array /= np.where(constant, 1, sd)
        array[:, constant] = 0
    return arrays


def shuffled(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle each column on its own. It keeps its distribution, but becomes independent."""
    return np.ascontiguousarray(rng.permuted(X.T.copy(), axis=1).T)


def project(X: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    with one_thread():
        starts = range(0, len(X), _BLOCK_ROWS)
        return np.concatenate([(X[i : i + _BLOCK_ROWS] - mean) @ axes.T for i in starts])


class PrincipalAxes(NamedTuple):
    """`(X - mean) @ axes.T` gives the principal components, the largest first."""

    mean: np.ndarray  # (d,)
    axes: np.ndarray  # (components, d). The largest entry of each axis is positive.
    variances: np.ndarray  # (components,), divided by n - 1.


def principal_axes(X: np.ndarray) -> PrincipalAxes:
    """In float64. Axes whose variance is only rounding error are dropped."""
    n, d = X.shape
    # The rounded mean of a constant column would leave it a false trace of variance.
    mean = np.where(X.min(axis=0) == X.max(axis=0), X[0], X.mean(axis=0, dtype=np.float64))
    with one_thread():
        if n >= d:
            blocks = (X[rows] - mean for rows in _slices(n, d))
            squares, axes = _spectrum(sum(block.T @ block for block in blocks))
        else:
            # With fewer rows than columns the n x n Gram matrix has the same spectrum.
            blocks = (X[:, part] - mean[part] for part in _slices(d, n))
            squares, weights = _spectrum(sum(block @ block.T for block in blocks))
            axes = np.hstack([weights @ (X[:, part] - mean[part]) for part in _slices(d, n)])
            axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    # Rounding keeps the choice steady between entries of equal size.
    largest = np.abs(axes).round(9).argmax(axis=1)
    signs = np.sign(axes[np.arange(len(axes)), largest])
    return PrincipalAxes(mean, axes * signs[:, None], variances=squares / max(n - 1, 1))


def _slices(length: int, width: int) -> list[slice]:
    step = max(_BLOCK_VALUES // width, width)
    return [slice(start, start + step) for start in range(0, length, step)]


def _spectrum(products: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(np.asarray(products))
    real = values > values[-1] * max(len(values), 100) * np.finfo(float).eps
    return values[real][::-1], np.ascontiguousarray(vectors.T[real][::-1])
