"""The features of an array: all its columns as they are, unless they are mostly gaps."""

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.cells import LARGEST
from knnexp.datasets.reading.identifiers import suspect_values
from knnexp.datasets.reading.remarks import Remarks
from knnexp.datasets.reading.tables import Table


def array_features(tables: list[Table], remarks: Remarks) -> list[np.ndarray]:
    """Return the X of the training rows, and of the test rows if there are any."""
    flat = [np.asarray(table.array).reshape(table.rows, -1) for table in tables]
    if len(widths := dict.fromkeys(f"{X.shape[1]:,} values" for X in flat)) > 1:
        raise KnnexpError(f"A row has {' for training, but '.join(widths)} for testing.")
    for table, X in zip(tables, flat, strict=True):
        if max(-float(np.fmin.reduce(X, None)), float(np.fmax.reduce(X, None))) > LARGEST:
            row, column = np.argwhere(np.abs(X) > np.float64(LARGEST))[0]
            fault = f"X[{row}, {column}] is {X[row, column]}, but the limit is ±{LARGEST:g}"
            remarks.refuse(f"{table.source}: {fault}. Replace it, or make it a gap with NaN.")
    X, head = flat[0], flat[0][:100]
    whole = (head == np.round(head)).all(axis=0) & (head[1:] != head[:-1]).any(axis=0)
    whole &= X.dtype != np.uint8 or len(X) <= 256
    counters = [f"X[:, {c}]" for c in np.flatnonzero(whole).tolist() if suspect_values(c, X.T)]
    remarks.name("Used as a feature, but perhaps a row number or an ID: {}.", counters)
    if np.isnan(X.min()) and (sparse := np.isnan(X)[tables[0].used].mean(axis=0) > 0.5).any():
        remarks.name(
            "Left out, as mostly gaps: {}.", [f"X[:, {c}]" for c in np.flatnonzero(sparse)]
        )
        return [X.compress(~sparse, axis=1) for X in flat]
    return flat
