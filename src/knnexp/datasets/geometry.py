"""The geometry of a data set: its dimension, and how near a row's neighbours are.

Nothing is predicted here, so every row of the training file is used. Distances are Euclidean, so
that the verdict on the curse does not turn on the scale of a metric. Only hubs follow the metric.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from knnexp.datasets.neighbors import PROBES, left_out_neighbors
from knnexp.datasets.records import PERCENTS, Data, copy_codes, distinct_rows
from knnexp.datasets.transforms import encode, principal_axes, shuffled
from knnexp.search import nearest_neighbors, paired_distances
from knnexp.uncertainty.moments import Moments

_FEWEST_ROWS = 10
_LEVINA_BICKEL_K = 20
_TIE = 1e-5  # Distances whose ratio is this close to 1 differ by rounding alone.
_PAIRS = 10_000
_HUB_ROWS, _HUB_K = 5000, 5
_FEWEST_GROUPS = 20


def components_needed(variances: np.ndarray, share: float) -> int:
    """Return how many leading components keep `share` (0 to 1) of the variance."""
    if len(variances) == 0:
        return 0
    kept = np.cumsum(variances)
    return int(np.searchsorted(kept, share * kept[-1] * (1 - 1e-12))) + 1


def intrinsic_dimension(
    X: np.ndarray, rng: np.random.Generator, *, threads: int | None = None
) -> dict[str, float | None]:
    """Estimate the dimension of the set that the rows lie on, as "twonn" and "levina_bickel".

    Copies of a row count once, and at most 2,000 rows serve as queries. An estimate is None with
    fewer than 10 distinct rows, or when ties push it far past the number of columns. Both run low
    once the dimension passes about 10, since no sample fills such a space.
    """
    rows = rng.permutation(distinct_rows(X))
    if len(rows) < _FEWEST_ROWS:
        return {"twonn": None, "levina_bickel": None}
    k = min(_LEVINA_BICKEL_K, len(rows) // 2)
    logs = _log_distances(X, rows, k, threads)
    # On a lattice the two nearest are equally far. A random part of it has the same dimension
    # and fewer ties.
    while len(rows) >= 200 and np.sum(logs[:, 1] - logs[:, 0] < _TIE) > 0.1 * len(logs):
        rows = rows[: len(rows) // 2]
        logs = _log_distances(X, rows, k, threads)
    # Pooling the queries before inverting is MacKay and Ghahramani's correction.
    levina_bickel = _inverse_mean((logs[:, -1:] - logs[:, :-1]).ravel())
    both = {"twonn": _twonn(logs[:, 1] - logs[:, 0]), "levina_bickel": levina_bickel}
    return {k: min(x, X.shape[1]) if x and x < 2 * X.shape[1] else None for k, x in both.items()}


def _log_distances(X: np.ndarray, rows: np.ndarray, k: int, threads: int | None) -> np.ndarray:
    """Return the log distances from the first of `rows` to their k nearest among the others."""
    points = X if len(rows) == len(X) else X[rows]
    distances, _ = nearest_neighbors(points, X[rows[:PROBES]], k + 1, threads=threads)
    # The rows are distinct, so the nearest is the query itself. Only underflow gives another 0.
    return np.log(distances[distances[:, 1] > 0, 1:].astype(np.float64))


def _twonn(log_ratios: np.ndarray) -> float | None:
    """Fit the rate of log(r2 / r1), which is exponential with the dimension as its rate."""
    if len(log_ratios) < _FEWEST_ROWS:
        return None
    # Near-copies give huge ratios, so the largest tenth counts only as "at least this large".
    kept = math.ceil(0.9 * len(log_ratios))
    rate = _inverse_mean(np.minimum(log_ratios, np.sort(log_ratios)[kept - 1]))
    return None if rate is None else rate * kept / len(log_ratios)


def _inverse_mean(values: np.ndarray) -> float | None:
    return float(1 / values.mean()) if values.sum() > _TIE * len(values) else None


def _pair_distances(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The distances between random pairs of different rows."""
    first = rng.integers(len(X), size=_PAIRS)
    second = (first + rng.integers(1, len(X), size=_PAIRS)) % len(X)
    pairs = zip(np.split(first, 50), np.split(second, 50), strict=True)
    return np.concatenate([paired_distances(X[a], X[b], "euclidean") for a, b in pairs])


def _nearest_distances(X: np.ndarray, groups: np.ndarray | None, threads: int) -> np.ndarray:
    """For a sample of rows, the distance to the nearest distinct row in another group."""
    rows = np.random.default_rng(0).permutation(distinct_rows(X))
    groups = groups[rows] if groups is not None and len(np.unique(groups[rows])) > 1 else None
    return left_out_neighbors(X[rows], 1, "euclidean", threads, groups=groups).distances.ravel()


def _hubness(X: np.ndarray, metric: str, threads: int) -> float | None:
    """The skewness of how often a row is among the nearest of the others."""
    rows = np.random.default_rng(0).permutation(distinct_rows(X))[:_HUB_ROWS]
    found = left_out_neighbors(X[rows], _HUB_K, metric, threads, most=_HUB_ROWS).rows
    counts = Moments.of(np.bincount(found.ravel(), minlength=len(rows)))
    is_whole = found.shape == (len(rows), _HUB_K) and counts.m2 > 0
    return float(counts.skewness) if is_whole else None


def _histograms(samples: dict[str, np.ndarray]) -> pd.DataFrame:
    """Each sample gets its own bins, since in high dimensions one of them is very narrow."""
    parts = []
    for source, distances in samples.items():
        ends = np.quantile(distances, [0.0005, 0.995])
        # All may be equal, or differ by rounding alone.
        ends += np.array([-0.01, 0.01]) * (np.ptp(ends) < 1e-6)
        bins = min(40, max(5, len(distances) // 25))
        counts, edges = np.histogram(distances, bins, (ends[0], ends[1]))
        density = counts / len(distances) / np.diff(edges)
        columns = {"source": source, "low": edges[:-1], "high": edges[1:], "density": density}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _ratio(a: np.ndarray, b: np.ndarray) -> float:
    """The ratio of the medians. If most distances in a sample are 0, those are left out."""
    a, b = (x if np.median(x) else np.r_[x[x > 0], np.zeros(int(not x.any()))] for x in (a, b))
    return float(np.median(a) / np.median(b)) if b.any() else 1.0


def _repeated_share(data: Data) -> float:
    """The share of the rows that have an exact copy in another group."""
    codes = copy_codes(data.X)
    # Copies within one group count as one row.
    counted = codes if data.groups is None else np.unique(np.c_[codes, data.groups], axis=0)[:, 0]
    return float(np.mean(np.bincount(counted)[codes] > 1))


def measure_geometry(
    data: Data, metric: str, is_standardised: bool, threads: int
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Return the numbers for the profile, and the tables `spectrum` and `distances`."""
    rng = np.random.default_rng(0)
    as_points = partial(encode, levels=data.levels, is_standardised=is_standardised)
    (X,) = as_points(shuffled(data.X, np.random.default_rng(1)))
    unrelated = _nearest_distances(X, None, threads)
    (X,) = as_points(data.X.copy())
    variances = principal_axes(X).variances
    share = variances / variances.sum()
    spectrum = {"component": np.arange(1, len(share) + 1), "share": share, "kept": share.cumsum()}
    pairs = _pair_distances(X, rng)
    nearest = _nearest_distances(X, data.groups, threads)
    samples = {"data": pairs, "nearest": nearest, "shuffled": unrelated}
    samples = {source: distances / (pairs.mean() or 1) for source, distances in samples.items()}
    # Rows of one group would be each other's neighbours, so use one row per group, if possible.
    groups = data.groups if data.dependence == "groups" else None
    firsts = () if groups is None else np.unique(groups, return_index=True)[1]
    apart = X[firsts] if len(firsts) >= _FEWEST_GROUPS else X
    numbers: dict[str, Any] = {
        **{f"components_{p}": components_needed(variances, p / 100) for p in PERCENTS},
        **intrinsic_dimension(apart, rng, threads=threads),
        "data_spread": float(samples["data"].std()),
        "neighbor_ratio": _ratio(nearest, pairs),
        "shuffled_ratio": _ratio(nearest, unrelated),
        "repeated_share": _repeated_share(data),
        "hubness": _hubness(apart, metric, threads),
    }
    return numbers, {"spectrum": pd.DataFrame(spectrum), "distances": _histograms(samples)}
