"""The geometry of a data set. It describes the rows and predicts nothing, so it uses them all."""

from typing import Any

import numpy as np
import pandas as pd

from knnexp.basics.threads import usable_threads
from knnexp.datasets import crowding
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.encoding import encode, project, shuffled
from knnexp.datasets.geometry import components_needed, intrinsic_dimension, principal_axes
from knnexp.datasets.neighbors import strangers
from knnexp.datasets.records import PERCENTS, Data, copy_codes

FEWEST_GROUPS = 20
MOST_LEAVE_ONE_OUT_ROWS = 10_000


def _histograms(samples: dict[str, np.ndarray]) -> pd.DataFrame:
    """Each sample has bins of its own: in high d one of them is a spike."""
    parts = []
    for source, distances in samples.items():
        ends = np.quantile(distances, [0.0005, 0.995])
        # All may be equal, or differ by rounding alone.
        ends += np.array([-0.01, 0.01]) * (np.ptp(ends) < 1e-6)
        bins = min(40, max(5, len(distances) // 25))
        counts, edges = np.histogram(distances, bins, (ends[0], ends[1]))
        density = counts / len(distances) / np.diff(edges)
        parts.append(
            pd.DataFrame(
                {"source": source, "low": edges[:-1], "high": edges[1:], "density": density}
            )
        )
    return pd.concat(parts, ignore_index=True)


def _ratio(a: np.ndarray, b: np.ndarray) -> float:
    """Of the medians. Where most rows are equal, of the distances that are not 0."""
    a, b = (x if np.median(x) else np.r_[x[x > 0], np.zeros(int(not x.any()))] for x in (a, b))
    return float(np.median(a) / np.median(b)) if b.any() else 1.0


def _leave_one_out(study: Dataset, data: Data, X: np.ndarray, threads: int) -> dict[str, int]:
    """A scale or a filled gap would have seen the row that is left out, and so would its group."""
    is_plain = (
        not study.is_standardised(data) and data.groups is None and not np.isnan(data.X).any()
    )
    if (
        data.y is None
        or data.task != "classification"
        or not is_plain
        or len(X) > MOST_LEAVE_ONE_OUT_ROWS
    ):
        return {}
    order = np.random.default_rng(0).permutation(len(X))
    nearest = strangers(X[order], None, 1, study.metric, threads, len(X))[1][:, 0]
    return {"leave_one_out_mistakes": int(np.sum(data.y[order][nearest] != data.y[order]))}


def _geometry(
    study: Dataset, data: Data, threads: int
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    rng, standardised, metric = np.random.default_rng(0), study.is_standardised(data), study.metric
    (X,) = encode(data.levels, standardised, shuffled(data.X, np.random.default_rng(1)))
    unrelated = crowding.nearest_distances(X, None, metric, threads)
    (X,) = encode(data.levels, standardised, data.X.copy())
    variances = principal_axes(X)[2]
    share = variances / variances.sum()
    spectrum = pd.DataFrame(
        {"component": np.arange(1, len(share) + 1), "share": share, "kept": np.cumsum(share)}
    )
    pairs = crowding.pair_distances(X, rng, metric)
    nearest = crowding.nearest_distances(X, data.groups, metric, threads)
    samples = {"data": pairs, "nearest": nearest, "shuffled": unrelated}
    samples = {source: distances / (pairs.mean() or 1) for source, distances in samples.items()}
    codes = copy_codes(data.X)
    is_repeated = np.bincount(codes)[codes] > 1
    if data.groups is not None:  # Copies within a group are no help to a new row.
        pairings = np.unique(np.c_[codes, data.groups], axis=0)[:, 0]
        is_repeated = np.bincount(pairings)[codes] > 1
    # Rows of one group would be each other's neighbours. With enough groups, one stands for each.
    firsts = () if data.groups is None else np.unique(data.groups, return_index=True)[1]
    apart = X[firsts] if len(firsts) >= FEWEST_GROUPS else X
    numbers: dict[str, Any] = {
        **{f"components_{p}": components_needed(variances, p / 100) for p in PERCENTS},
        **intrinsic_dimension(apart, rng, threads=threads),
        "data_spread": float(samples["data"].std()),
        "neighbor_ratio": _ratio(nearest, pairs),
        "shuffled_ratio": _ratio(nearest, unrelated),
        "repeated_share": float(is_repeated.mean()),
        "hubness": crowding.hubness(apart, metric, threads),
        **_leave_one_out(study, data, X, threads),
    }
    return numbers, {"spectrum": spectrum, "distances": _histograms(samples)}


def describe(
    study: Dataset, data: Data, threads: int | None = None
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """For a variant: plain facts, and the tables `spectrum` and `distances`."""
    threads = usable_threads(threads)
    numbers, tables = _geometry(study, data, threads)
    numbers = study.counts(data) | numbers
    numbers["curse"] = crowding.curse(numbers, study.metric)
    evidence: dict[str, Any] = {}
    if data.task and study.estimator.has_neighbors:
        from knnexp.datasets.judging import judge  # Only this waits for scikit-learn.

        judged, evidence = judge(study, data, threads)
        numbers |= judged
    facts = {
        "source": study.data,
        "task": data.task,
        "numbers": numbers,
        "evidence": evidence,
        "standardised": study.is_standardised(data),
        "columns": data.columns,
        "notes": data.notes,
        "grouping": data.grouping,
    }
    return facts, tables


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
