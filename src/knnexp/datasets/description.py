"""What is measured once for a data set: its geometry, and how K-NN compares with other rules.

K-NN is compared with guessing, with itself on fewer rows, and with its rivals. All are scored on
the first seed's splits, so their differences are paired.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from knnexp.basics.threads import one_thread, usable_threads
from knnexp.datasets import neighbors, rivals
from knnexp.datasets.auc import auc_record, k_for_ranking
from knnexp.datasets.dataset import AUTO, FURTHER_K, Dataset
from knnexp.datasets.geometry import curse, measure_geometry
from knnexp.datasets.neighbors import Neighborhoods
from knnexp.datasets.records import Data
from knnexp.datasets.rivals import RIVALS, Contest, Subspace
from knnexp.datasets.splits import Case, Split, splits
from knnexp.datasets.standard_errors import pool_records
from knnexp.datasets.transforms import encode, principal_axes, project
from knnexp.prediction.knn import Knn
from knnexp.uncertainty.intervals import columns_of

# These limits save time. With more training values than this, the largest K are not tried here.
_LARGE = 5e6
# Wide data are scored on fewer held-out rows here than for the table.
_MOST_TEST_VALUES, _FEWEST_TEST_ROWS = 3_000_000, 2000
_MOST_LEAVE_ONE_OUT_ROWS = 10_000


class _Scorer:
    """Collects each split's `Case.record`, under the name of the estimate that it goes into."""

    def __init__(self, dataset: Dataset, data: Data, threads: int) -> None:
        self.dataset, self.data, self.threads = dataset, data, threads
        rule = dataset.estimator.rule()
        assert isinstance(rule, Knn)
        self.rule = rule
        self.records = defaultdict[str, list[dict[str, Any]]](list)
        self.subspaces = defaultdict[str, list[Subspace]](list)

    def splits(self) -> list[Split]:
        dataset = self.dataset
        return [*splits(self.data, dataset.seed[0], dataset.folds, dataset.test_points)]

    def near(self, split: Split, n: int, d: int) -> Neighborhoods:
        dataset = self.dataset
        whole = Case.of(self.data, split.first(n), dataset.is_standardised(self.data))
        ((_, case),) = whole.on_components([d])
        if AUTO in dataset.K:
            steps = 2 if case.points.size > _LARGE else len(FURTHER_K)
            return neighbors.search_past_best_k(case, dataset.metric, self.threads, steps)[0]
        ks = [k for k in dataset.K if k <= n] or [n]
        return Neighborhoods(case, ks, dataset.metric, self.threads)

    def keep(self, case: Case, **losses: np.ndarray) -> None:
        for name, values in losses.items():
            self.records[name].append(case.record(values))

    def against_guessing(self, near: Neighborhoods, few: Neighborhoods) -> None:
        """Also compare K-NN with itself on `few` rows, at the best K and at K = 1."""
        rule, case = self.rule, near.case
        best, few_best, ranking = near.best_k(rule), few.best_k(rule), k_for_ranking(near, rule)
        near, few = near.at(1, best, ranking), few.at(1, few_best)
        own, fewer = near.losses_at(rule, best), few.losses_at(rule, few_best)
        one, few_one = near.losses_at(rule, 1), few.losses_at(rule, 1)
        self.keep(case, gain=neighbors.guessing_losses(self.data, case.truth) - own)
        self.keep(case, fewer_rows_error=fewer, fewer_rows_error_diff=fewer - own)
        self.keep(case, one_nn=one, one_nn_diff=few_one - one)
        if record := auc_record(near, rule, ranking):
            self.records["auc"].append(record)

    def against_rivals(self, near: Neighborhoods) -> None:
        contest = Contest(data=self.data, case=near.case, neighborhoods=near, rule=self.rule)
        self.keep(near.case, knn_error=(own := near.losses_at_best(self.rule)))
        # The profile has the rivals' columns in alphabetical order.
        for rival in sorted(RIVALS, key=lambda rival: rival.name):
            if rival.applies(self.data):
                score, error = rival.fit(contest), f"{rival.name}_error"
                self.keep(near.case, **{error: score.losses, f"{error}_diff": score.losses - own})
                if score.subspace is not None:
                    self.subspaces[rival.name].append(score.subspace)


def _independent_rows(data: Data) -> float:
    """Kish's effective number of scored rows, if the rows of each group were all alike."""
    X, groups = (data.X, data.groups) if data.X_test is None else (data.X_test, data.groups_test)
    return len(X) if groups is None else len(X) ** 2 / float(np.sum(np.bincount(groups) ** 2))


def _compare(dataset: Dataset, data: Data, threads: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return numbers for the profile, and evidence that only the verdict and the findings use."""
    test_rows = min(dataset.test_points, max(_MOST_TEST_VALUES // data.width, _FEWEST_TEST_ROWS))
    dataset = dataset.model_copy(update={"test_points": test_rows})
    if data.X_test is not None and len(data.X_test) > test_rows:
        rows_kept = np.random.default_rng(0).permutation(len(data.X_test))[:test_rows]
        data = data.with_test_rows(rows_kept)
    scorer, counts = _Scorer(dataset, data, threads), dataset.counts(data)
    if not (sizes := dataset.sizes(counts["training_rows"], data.width)):
        return {}, {}
    n, d, all_splits = max(sizes), max(sizes[max(sizes)]), scorer.splits()
    rows = rivals.rows_for_rivals(n, data.width, classes=counts["classes"], splits=len(all_splits))
    with one_thread():
        for split in all_splits:
            near = scorer.near(split, n, d)
            scorer.against_guessing(near, few=scorer.near(split, max(n // rivals.FEWER_ROWS, 1), d))
            if n > 2:
                is_same = (rows, data.width) == (n, d)
                scorer.against_rivals(near if is_same else scorer.near(split, rows, data.width))
        if data.groups is not None and data.X_test is None:
            ungrouped = _Scorer(dataset, replace(data, groups=None), threads)
            for near in (ungrouped.near(split, n, d) for split in ungrouped.splits()):
                scorer.keep(near.case, ungrouped_error=near.losses_at_best(scorer.rule))
    numbers: dict[str, Any] = {"rival_rows": rows}
    for name, records in scorer.records.items():
        is_signed = name in ("gain", "auc") or name.endswith("_diff")
        estimate = pool_records(records, counts, is_signed=is_signed)
        estimate = estimate.within(0, 1) if name == "auc" else estimate
        numbers |= {key: value.item() for key, value in columns_of(name, estimate).items()}
    unreported = ("gain", "one_nn", *(() if counts["classes"] else ("auc",)))
    evidence = {key: numbers.pop(key) for key in [*numbers] if key.startswith(unreported)}
    subspaces = {
        name: rivals.subspace_words(chosen, data) for name, chosen in scorer.subspaces.items()
    }
    return numbers, evidence | {"independent_rows": _independent_rows(data), "subspaces": subspaces}


def _leave_one_out(dataset: Dataset, data: Data, threads: int) -> dict[str, int]:
    """Count the mistakes of 1-NN, unless a scale, a filled gap or a group would leak the row."""
    if data.y is None or data.task != "classification" or len(data.X) > _MOST_LEAVE_ONE_OUT_ROWS:
        return {}
    if dataset.is_standardised(data) or data.groups is not None or np.isnan(data.X).any():
        return {}
    order = np.random.default_rng(0).permutation(len(data.X))
    (X,), y = encode(data.X[order], levels=data.levels, is_standardised=False), data.y[order]
    nearest = neighbors.left_out_neighbors(X, 1, dataset.metric, threads, most=len(X)).rows[:, 0]
    return {"leave_one_out_mistakes": int(np.sum(y[nearest] != y))}


def describe(
    dataset: Dataset, data: Data, threads: int | None = None
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Return the facts, as values that JSON can hold, and the tables `spectrum` and `distances`."""
    threads, is_standardised = usable_threads(threads), dataset.is_standardised(data)
    geometry, tables = measure_geometry(data, dataset.metric, is_standardised, threads)
    numbers = dataset.counts(data) | geometry | _leave_one_out(dataset, data, threads)
    numbers["curse"] = curse(numbers, dataset.metric)
    is_compared = data.task and dataset.estimator.has_neighbors
    compared, evidence = _compare(dataset, data, threads) if is_compared else ({}, {})
    facts = {
        "source": dataset.data,
        "task": data.task,
        "numbers": numbers | compared,
        "evidence": evidence,
        "standardised": is_standardised,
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
        (image, k): pd.DataFrame(flat.astype(float).round(3).reshape(data.image_shape))
        for k, version in versions.items()
        for image, flat in zip(chosen, version, strict=True)
    }
    return pd.concat(pixels, names=["image", "components", "y"]).add_prefix("x").reset_index()
