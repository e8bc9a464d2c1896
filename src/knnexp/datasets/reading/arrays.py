"""The features of an array: all its columns as they are, unless they are mostly gaps."""

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted_list
from knnexp.datasets.reading.cells import LARGEST
from knnexp.datasets.reading.identifiers import suspect_values


def array_features(
    arrays: list[tuple[str, np.ndarray]], rows: np.ndarray
) -> tuple[list[np.ndarray], list[str]]:
    """Return each source's X as (n, d), and notes. `rows` are the first one's with a label."""
    for source, X in arrays:
        if max(-float(np.fmin.reduce(X, None)), float(np.fmax.reduce(X, None))) > LARGEST:
            where = np.unravel_index((np.abs(X) > np.float64(LARGEST)).argmax(), X.shape)
            raise KnnexpError(
                f"{source}: X[{', '.join(map(str, where))}] is {X[where]}, but values must be "
                f"within ±{LARGEST:g}. Replace it, or make it a gap with NaN."
            )
    X, *others = flat = [X.reshape(len(X), -1) for _, X in arrays]
    if others and others[0].shape[1] != X.shape[1]:
        raise KnnexpError(
            f"A row of X has {X.shape[1]:,} values for training, but {others[0].shape[1]:,} for "
            "testing. Save the same features in both."
        )
    head = X[:100]
    whole = (head == np.round(head)).all(axis=0) & (head[1:] != head[:-1]).any(axis=0)
    notes = [
        f"X[:, {column}] is used as a feature, but may be an ID: {suspicion.reason}. "
        f"If it is one, give --ignore {column + 1}."
        for column in np.flatnonzero(whole & (X.dtype != np.uint8 or len(X) <= 256)).tolist()
        if (suspicion := suspect_values(column, X.T))
    ]
    if np.isnan(X.min()) and (sparse := np.isnan(X)[rows].mean(axis=0) > 0.5).any():
        names = [f"X[:, {column}]" for column in np.flatnonzero(sparse)]
        notes.append(f"Left out, as mostly gaps: {quoted_list(names)}.")
        flat = [X.compress(~sparse, axis=1) for X in flat]
    return flat, notes
