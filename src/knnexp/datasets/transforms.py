"""From features to points: gaps filled, categories spread out, columns scaled and projected.

All of it is fitted on training rows, and applied to the others.
"""

import numpy as np

from knnexp.basics.threads import one_thread

_BLOCK_ROWS = 4096


def feature_of(levels: tuple[int, ...], features: int) -> np.ndarray:
    """For each coordinate of a point, its feature. Over two levels take one each."""
    widths = [count if count > 2 else 1 for count in levels] or 1
    return np.repeat(np.arange(features), widths)


def _spread_out(X: np.ndarray, levels: tuple[int, ...]) -> np.ndarray:
    """Any two levels are at distance 1."""
    columns = []
    for values, count in zip(X.T, levels, strict=True):
        codes = values[:, None]
        if count > 2:
            columns.append(
                np.where(np.isnan(codes), np.nan, codes == np.arange(count)) / np.sqrt(2)
            )
        else:  # A third level, new in the test rows, is as good as a gap.
            columns.append(np.where(codes < 0, np.nan, codes) if count else codes)
    return np.hstack(columns)


def _fill(arrays: list[np.ndarray]) -> None:
    gaps = [np.isnan(array) for array in arrays if array.dtype.kind == "f"]
    for column in np.flatnonzero(sum(gap.any(axis=0) for gap in gaps)):
        known = arrays[0][~np.isnan(arrays[0][:, column]), column]
        for array in arrays:
            array[np.isnan(array[:, column]), column] = known.mean() if len(known) else 0


def encode(
    levels: tuple[int, ...], is_standardised: bool, train: np.ndarray, *others: np.ndarray
) -> list[np.ndarray]:
    """The arrays may be changed in place. A gap gets the mean of `train`.

    Standardised, each feature has mean 0 and variance 1 in `train`, however many coordinates it
    takes. One that is constant there becomes 0 in all.
    """
    features = feature_of(levels, train.shape[1])
    arrays = [_spread_out(X, levels) if any(levels) else X for X in (train, *others)]
    _fill(arrays)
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
    """Each feature on its own, which keeps its shape and undoes all ties between features."""
    return np.ascontiguousarray(rng.permuted(X.T.copy(), axis=1).T)


def project(X: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    with one_thread():
        starts = range(0, len(X), _BLOCK_ROWS)
        return np.concatenate([(X[i : i + _BLOCK_ROWS] - mean) @ axes.T for i in starts])


# Of a value's size: what sums of float64 lose, or 15 printed digits; and a few bits of a float32.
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
