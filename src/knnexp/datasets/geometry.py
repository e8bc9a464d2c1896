"""The shape of a cloud of points: its principal axes and its intrinsic dimension."""

import math
from typing import Any, Literal

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.threads import one_thread
from knnexp.datasets.neighbors import strangers
from knnexp.datasets.records import distinct_rows
from knnexp.search import nearest_neighbors, paired_distances
from knnexp.uncertainty.moments import Moments

_BLOCK_VALUES = 4_000_000
_MOST_QUERIES = 2000
_FEWEST_ROWS = 10
_LEVINA_BICKEL_K = 20
_TIE = 1e-5  # distances whose ratio is this close to 1 differ by rounding alone


def principal_axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean (d,), the axes (r, d) and their variances (r,), largest first, in float64.

    `(X - mean) @ axes.T` gives the components. Axes with no variance beyond rounding are dropped,
    and each axis points the way of its largest entry. Variances divide by n - 1.
    """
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
    return mean, axes * signs[:, None], squares / max(n - 1, 1)


def _slices(length: int, width: int) -> list[slice]:
    step = max(_BLOCK_VALUES // width, width)
    return [slice(start, start + step) for start in range(0, length, step)]


def _spectrum(products: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(np.asarray(products))
    real = values > values[-1] * max(len(values), 100) * np.finfo(float).eps
    return values[real][::-1], np.ascontiguousarray(vectors.T[real][::-1])


def components_needed(variances: np.ndarray, share: float) -> int:
    """Return how many leading components keep `share` (0 to 1) of the variance."""
    if not 0 < share <= 1:
        raise KnnexpError(f"A share of the variance lies above 0 and at most at 1, unlike {share}.")
    if len(variances) == 0:
        return 0
    kept = np.cumsum(variances)
    return int(np.searchsorted(kept, share * kept[-1] * (1 - 1e-12))) + 1


def intrinsic_dimension(
    X: np.ndarray, rng: np.random.Generator, *, threads: int | None = None
) -> dict[str, float | None]:
    """Estimate the dimension of the set that the rows lie on, as "twonn" and "levina_bickel".

    Copies of a row count once, and at most 2,000 rows serve as queries. An estimate is None with
    fewer than 10 distinct rows, or when all neighbours are equally far. Both run low once the
    dimension passes about 10, since no sample fills such a space.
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
    return {"twonn": _twonn(logs[:, 1] - logs[:, 0]), "levina_bickel": levina_bickel}


def _log_distances(X: np.ndarray, rows: np.ndarray, k: int, threads: int | None) -> np.ndarray:
    """Return the log distances from the first of `rows` to their k nearest among the others."""
    points = X if len(rows) == len(X) else X[rows]
    distances, _ = nearest_neighbors(points, X[rows[:_MOST_QUERIES]], k + 1, threads=threads)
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


PAIRS = 10_000
HUB_ROWS, HUB_K = 5000, 5
# Of `neighbor_ratio`: near whatever the cause; near enough where no structure is needed for it;
# and far whatever the structure.
NEAR, NEAR_ENOUGH, FAR = 0.25, 0.4, 0.72
# Of `shuffled_ratio`: under this, the features are tied to each other enough to matter.
STRUCTURED = 0.8
FEW_FEATURES = 4

Curse = Literal["mild", "softened", "applies"]


def pair_distances(X: np.ndarray, rng: np.random.Generator, metric: str) -> np.ndarray:
    """Between random pairs of different rows."""
    first = rng.integers(len(X), size=PAIRS)
    second = (first + rng.integers(1, len(X), size=PAIRS)) % len(X)
    pairs = zip(np.split(first, 50), np.split(second, 50), strict=True)
    return np.concatenate([paired_distances(X[a], X[b], metric) for a, b in pairs])


def nearest_distances(
    X: np.ndarray, groups: np.ndarray | None, metric: str, threads: int
) -> np.ndarray:
    """From some rows to the nearest distinct one outside their group."""
    rows = np.random.default_rng(0).permutation(distinct_rows(X))
    if groups is not None and len(np.unique(groups[rows])) < 2:
        groups = None
    return strangers(X[rows], None if groups is None else groups[rows], 1, metric, threads)[
        0
    ].ravel()


def hubness(X: np.ndarray, metric: str, threads: int) -> float | None:
    """The skewness of how often a row is among the nearest of the others."""
    rows = np.random.default_rng(0).permutation(distinct_rows(X))[:HUB_ROWS]
    found = strangers(X[rows], None, HUB_K, metric, threads, HUB_ROWS)[1]
    counts = Moments.of(np.bincount(found.ravel(), minlength=len(rows)))
    is_whole = found.shape == (len(rows), HUB_K) and counts.m2 > 0
    return float(counts.skewness) if is_whole else None


def curse(numbers: dict[str, Any], metric: str) -> Curse:
    # 1 - cos grows as the square of a distance.
    power = 0.5 if metric == "cosine" else 1
    near, tied = (numbers[key] ** power for key in ("neighbor_ratio", "shuffled_ratio"))
    if near < NEAR or numbers["columns"] <= FEW_FEATURES or numbers["repeated_share"] >= 0.5:
        return "mild"
    if tied < STRUCTURED and near < FAR:
        return "softened"
    return "mild" if near < NEAR_ENOUGH else "applies"
