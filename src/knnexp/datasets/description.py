"""The geometry of a data set. It describes the rows and predicts nothing, so it uses them all."""

from typing import Any

import numpy as np
import pandas as pd

from knnexp.basics.threads import usable_threads
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.geometry import (
    components_needed,
    intrinsic_dimension,
    principal_axes,
)
from knnexp.datasets.records import PERCENTS, Data
from knnexp.datasets.scaling import project, standardise
from knnexp.datasets.ties import fair_neighbors
from knnexp.search.api import paired_distances, without_own_row

PAIRS = 10_000
MOST_LEAVE_ONE_OUT_ROWS = 10_000


def _relative_distances(X: np.ndarray, rng: np.random.Generator, metric: str) -> np.ndarray:
    """Distances between random pairs of different rows, over their mean."""
    first = rng.integers(len(X), size=PAIRS)
    second = (first + rng.integers(1, len(X), size=PAIRS)) % len(X)
    distances = np.concatenate(
        [
            paired_distances(X[a], X[b], metric)
            for a, b in zip(np.split(first, 50), np.split(second, 50), strict=True)
        ]
    )
    return distances / (distances.mean() or 1)


def _histograms(samples: dict[str, np.ndarray]) -> pd.DataFrame:
    """Each sample has bins of its own: in high d one of them is a spike."""
    parts = []
    for source, distances in samples.items():
        ends = np.quantile(distances, [0.0005, 0.995])
        counts, edges = np.histogram(distances, 40, (ends[0], ends[1]))
        density = counts / len(distances) / np.diff(edges)
        parts.append(
            pd.DataFrame(
                {"source": source, "low": edges[:-1], "high": edges[1:], "density": density}
            )
        )
    return pd.concat(parts, ignore_index=True)


def describe(
    study: Dataset, data: Data, threads: int | None = None
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Plain facts, and the tables `spectrum` and `distances`."""
    threads = usable_threads(threads)
    rng = np.random.default_rng(0)
    standardised = study.is_standardised(data)
    X = standardise(data.X.copy())[0] if standardised else data.X
    rows, columns = X.shape

    variances = principal_axes(X)[2]
    share = variances / variances.sum()
    spectrum = pd.DataFrame(
        {"component": np.arange(1, len(share) + 1), "share": share, "kept": np.cumsum(share)}
    )
    distances = {
        "data": _relative_distances(X, rng, study.metric),
        "uniform": _relative_distances(rng.random((1000, columns)), rng, study.metric),
    }
    numbers: dict[str, Any] = {
        **study.counts(data),
        **{f"components_{p}": components_needed(variances, p / 100) for p in PERCENTS},
        **intrinsic_dimension(X, rng, threads=threads),
        **{f"{source}_spread": float(values.std()) for source, values in distances.items()},
    }
    # A scale fitted on all rows would have seen the one that is left out.
    if numbers["classes"] and not standardised and rows <= MOST_LEAVE_ONE_OUT_ROWS:
        order = rng.permutation(rows)
        shuffled, y = X[order], data.y[order]
        found = fair_neighbors(shuffled, shuffled, 2, study.metric, threads)
        nearest = without_own_row(*found, np.arange(rows))[1][:, 0]
        numbers["leave_one_out_mistakes"] = int(np.sum(y[nearest] != y))
    facts = {
        "source": study.data,
        "numbers": numbers,
        "standardised": standardised,
        "columns": data.columns,
        "notes": data.notes,
    }
    return facts, {"spectrum": spectrum, "distances": _histograms(distances)}


def rebuild_images(
    data: Data, images: int = 4, components: tuple[int, ...] = (10, 50, 100)
) -> pd.DataFrame:
    """A few images, whole and from their leading components: a table row for each row of pixels."""
    assert data.image_shape is not None
    chosen = np.linspace(0, len(data.X), images, endpoint=False).astype(int)
    mean, axes, _ = principal_axes(data.X)
    versions = {
        k: project(project(data.X[chosen], mean, axes[:k]), np.zeros(k), axes[:k].T) + mean
        for k in components
    }
    versions[data.X.shape[1]] = data.X[chosen]
    pixels = {
        (image, k): pd.DataFrame(flat.astype(float).round(3).reshape(data.image_shape)).add_prefix(
            "x"
        )
        for k, version in versions.items()
        for image, flat in zip(chosen, version, strict=True)
    }
    return pd.concat(pixels, names=["image", "components", "y"]).reset_index()
