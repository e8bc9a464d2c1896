"""Telling a constant that rounding has disturbed from a measurement."""

import numpy as np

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
