"""The geometry of a data set. It describes the rows and predicts nothing, so it uses them all."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from knnexp.basics.threads import one_thread, usable_threads
from knnexp.datasets import geometry, rivals
from knnexp.datasets.auc import auc_record, k_for_ranking
from knnexp.datasets.dataset import AUTO, FURTHER_K, Dataset
from knnexp.datasets.geometry import components_needed, intrinsic_dimension, principal_axes
from knnexp.datasets.neighbors import (
    Neighborhoods,
    guessing_losses,
    reaching_past_the_best,
    strangers,
)
from knnexp.datasets.profile import pooled_difference, pooled_error
from knnexp.datasets.records import PERCENTS, Data, copy_codes
from knnexp.datasets.split_scores import views
from knnexp.datasets.splits import Case, Split, splits
from knnexp.datasets.transforms import encode, feature_of, project, shuffled
from knnexp.prediction.knn import Knn
from knnexp.uncertainty.intervals import columns_of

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
    unrelated = geometry.nearest_distances(X, None, metric, threads)
    (X,) = encode(data.levels, standardised, data.X.copy())
    variances = principal_axes(X)[2]
    share = variances / variances.sum()
    spectrum = pd.DataFrame(
        {"component": np.arange(1, len(share) + 1), "share": share, "kept": np.cumsum(share)}
    )
    pairs = geometry.pair_distances(X, rng, metric)
    nearest = geometry.nearest_distances(X, data.groups, metric, threads)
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
        "hubness": geometry.hubness(apart, metric, threads),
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
    numbers["curse"] = geometry.curse(numbers, study.metric)
    evidence: dict[str, Any] = {}
    if data.task and study.estimator.has_neighbors:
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


# K-NN is also scored on this fraction of its training rows.
FEWER = 4
# With more training values, the largest K are left to the table.
LARGE = 5e6
# Of wide data, fewer rows are scored here than for the table.
MOST_TEST_VALUES, FEWEST_TEST_ROWS = 3_000_000, 2000


class _Judge:
    def __init__(self, study: Dataset, data: Data, threads: int) -> None:
        self.study, self.data, self.threads = study, data, threads
        rule = study.estimator.rule()
        assert isinstance(rule, Knn)
        self.rule, self.records = rule, defaultdict[str, list[dict[str, Any]]](list)
        self.selections: list[rivals.Selection] = []

    def splits(self, data: Data) -> list[Split]:
        return [*splits(data, self.study.seed[0], self.study.folds, self.study.test_points)]

    def near(self, data: Data, split: Split, n: int, d: int) -> Neighborhoods:
        study, split = self.study, split.first(n)
        ((_, case),) = views(Case.of(data, split, study.is_standardised(data)), [d])
        if AUTO in study.K:
            steps = 2 if case.points.size > LARGE else len(FURTHER_K)
            return reaching_past_the_best(case, study.metric, self.threads, steps)[0]
        return Neighborhoods(
            case, [k for k in study.K if k <= n] or [n], study.metric, self.threads
        )

    def keep(self, case: Case, **losses: np.ndarray) -> None:
        for name, values in losses.items():
            self.records[name].append(case.record(values))

    def against_guessing(self, near: Neighborhoods, few: Neighborhoods) -> None:
        """And against itself on `few` rows, both at the best K and at K = 1."""
        rule, case = self.rule, near.case
        best, few_best, ranking = near.best(rule)[0], few.best(rule)[0], k_for_ranking(near, rule)
        near, few = near.at(1, best, ranking), few.at(1, few_best)
        own, fewer = near.losses_at(rule, best), few.losses_at(rule, few_best)
        one, few_one = near.losses_at(rule, 1), few.losses_at(rule, 1)
        self.keep(case, gain=guessing_losses(self.data, case.truth) - own)
        self.keep(case, fewer_rows_error=fewer, fewer_rows_error_diff=fewer - own)
        self.keep(case, one_nn=one, one_nn_diff=few_one - one)
        if record := auc_record(near, rule, ranking):
            self.records["auc"].append(record)

    def against_rivals(self, near: Neighborhoods) -> None:
        case, own = near.case, near.losses_at_best(self.rule)
        features = feature_of(self.data.levels, self.data.X.shape[1])
        selection, chosen = rivals.selected(near, self.rule, features)
        self.selections.append(selection)
        losses = {
            "linear": case.losses(rivals.linear(case)),
            "selected": chosen.losses_at_best(self.rule),
        }
        if len(self.data.classes) <= rivals.MOST_CLASSES:
            losses["trees"] = case.losses(rivals.trees(case))
        self.keep(case, knn_error=own)
        for name, values in losses.items():
            self.keep(case, **{f"{name}_error": values, f"{name}_error_diff": values - own})


def _at_most(data: Data, test_rows: int) -> Data:
    """Of a large test file, a random part."""
    if data.X_test is None or len(data.X_test) <= test_rows:
        return data
    return data.with_test_rows(np.random.default_rng(0).permutation(len(data.X_test))[:test_rows])


def _independent_rows(data: Data) -> float:
    """What the scored rows are worth, if those of a group are all alike (Kish's count)."""
    X, groups = (data.X, data.groups) if data.X_test is None else (data.X_test, data.groups_test)
    return len(X) if groups is None else len(X) ** 2 / float(np.sum(np.bincount(groups) ** 2))


def _described(selections: list[rivals.Selection], data: Data) -> dict[str, Any]:
    """The features that most splits chose, or else their usual number of components."""
    most = len(selections) / 2
    votes = Counter(feature for one in selections for feature in one.features)
    features = sorted(feature for feature, count in votes.items() if count > most)
    components = sorted(one.components for one in selections if one.components)
    return {
        "selected_features": [data.columns[i] if data.columns else str(i + 1) for i in features],
        "selected_components": components[len(components) // 2] if len(components) > most else 0,
        "selected_alike": len(set(selections)) == 1,
    }


def judge(study: Dataset, data: Data, threads: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Numbers for the profile, and further facts. `study` is a variant with neighbours."""
    test_rows = min(study.test_points, max(MOST_TEST_VALUES // data.width, FEWEST_TEST_ROWS))
    data, study = _at_most(data, test_rows), study.model_copy(update={"test_points": test_rows})
    own, counts = _Judge(study, data, threads), study.counts(data)
    if not (sizes := study.sizes(counts["training_rows"], data.width)):
        return {}, {}
    n, d, all_splits = max(sizes), max(sizes[max(sizes)]), own.splits(data)
    few = rivals.rows_for_rivals(n, data.width, counts["classes"], len(all_splits))
    with one_thread():
        for split in all_splits:
            near = own.near(data, split, n, d)
            own.against_guessing(near, own.near(data, split, max(n // FEWER, 1), d))
            if n > 2:
                is_same = (few, data.width) == (n, d)
                own.against_rivals(near if is_same else own.near(data, split, few, data.width))
        if data.groups is not None and data.X_test is None:
            loose = replace(data, groups=None)
            for near in (own.near(loose, split, n, d) for split in own.splits(loose)):
                own.keep(near.case, ungrouped_error=near.losses_at_best(own.rule))
    numbers: dict[str, Any] = {"rival_rows": few}
    for name, records in own.records.items():
        is_signed = name in ("gain", "auc") or name.endswith("_diff")
        estimate = (pooled_difference if is_signed else pooled_error)(records, counts)
        estimate = estimate.within(0, 1) if name == "auc" else estimate
        numbers |= {key: value.item() for key, value in columns_of(name, estimate).items()}
    unreported = ("gain", "one_nn", *(() if counts["classes"] else ("auc",)))
    evidence = {key: numbers.pop(key) for key in [*numbers] if key.startswith(unreported)}
    evidence["independent_rows"] = _independent_rows(data)
    return numbers, evidence | (_described(own.selections, data) if own.selections else {})
