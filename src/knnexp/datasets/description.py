"""What is measured once for a data set: its geometry, and how K-NN compares with other rules.

K-NN is compared with guessing, with itself on fewer rows, and with its rivals. All are scored on
the same splits, so their differences are paired.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from knnexp.basics.threads import one_thread, usable_threads
from knnexp.datasets import neighbors, rivals
from knnexp.datasets.auc import auc_record, k_for_ranking
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.geometry import measure_geometry
from knnexp.datasets.leaks import giveaways
from knnexp.datasets.neighbors import Neighborhoods
from knnexp.datasets.records import Data
from knnexp.datasets.rivals import RIVALS, Contest, Subspace
from knnexp.datasets.split_scores import grid_of
from knnexp.datasets.splits import Case, Split, splits
from knnexp.datasets.standard_errors import pool_records
from knnexp.datasets.transforms import encode, principal_axes, project
from knnexp.prediction.knn import Knn
from knnexp.uncertainty.intervals import columns_of

# K-NN is also compared with itself, with the number of its training rows divided by this.
FEWER_ROWS = 4
# Wide data are scored on fewer held-out rows here than for the table.
_MOST_TEST_VALUES, _FEWEST_TEST_ROWS = 3_000_000, 2000
_MOST_LEAVE_ONE_OUT_ROWS = 10_000


class _Scorer:
    """Collects each split's `Case.record`, under the name of the estimate that it goes into."""

    def __init__(self, dataset: Dataset, data: Data, threads: int) -> None:
        self.dataset, self.data, self.threads = dataset, data, threads
        rule = dataset.estimator.rule()
        assert isinstance(rule, Knn)
        self.rule, self.is_standardised = rule, dataset.is_standardised(data)
        self.records = defaultdict[str, list[dict[str, Any]]](list)
        self.subspaces = defaultdict[str, list[Subspace]](list)
        # The table's largest cell, so that K-NN's error here is the one that the findings report.
        sizes = grid_of(dataset, data, threads)
        self.n, self.d = max(((n, d) for n in sizes for d in sizes[n]), default=(0, 0))
        self.ks = sizes[self.n][self.d] if sizes else []

    def splits(self) -> Iterator[Split]:
        dataset, most = self.dataset, max(_MOST_TEST_VALUES // self.data.width, _FEWEST_TEST_ROWS)
        for seed in dataset.seed if self.ks else ():
            for split in splits(self.data, seed, dataset.folds, min(dataset.test_points, most)):
                if len(split.held_out) > most:
                    rows = np.random.default_rng(0).permutation(split.held_out)
                    split = split._replace(held_out=rows[:most])
                yield split

    def near(self, split: Split, n: int, d: int) -> Neighborhoods:
        whole = Case.of(self.data, split.first(n), self.is_standardised)
        ((_, case),) = whole.on_components([d])
        ks = [k for k in self.ks if k <= n] or [n]
        return Neighborhoods(case, ks, self.dataset.metric, self.threads)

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

    def against_rivals(self, near: Neighborhoods, suspects: list[int]) -> None:
        case, own = near.case, near.losses_at_best(self.rule)
        contest = Contest(self.data, case, near, self.rule, self.is_standardised, suspects)
        guess = neighbors.guessing_losses(self.data, case.truth)
        self.keep(case, knn_error=own)
        for rival in (rival for rival in RIVALS if rival.applies(contest)):
            (losses, subspace), error = rival.fit(contest), f"{rival.name}_error"
            self.keep(case, **{error: losses, f"{error}_diff": losses - own})
            self.keep(case, **{f"gain_{rival.name}": guess - losses})
            if subspace is not None:
                self.subspaces[rival.name].append(subspace)

    def pooled(self) -> dict[str, Any]:
        numbers, counts = dict[str, Any](), self.dataset.counts(self.data)
        for name, records in self.records.items():
            is_signed = name.startswith(("gain", "auc")) or name.endswith("_diff")
            estimate = pool_records(records, counts, is_signed=is_signed)
            estimate = estimate.within(0, 1) if name == "auc" else estimate
            numbers |= {key: value.item() for key, value in columns_of(name, estimate).items()}
        return numbers


def _independent_rows(data: Data) -> float:
    """Kish's effective number of scored rows, if the rows of each group were all alike."""
    rows, groups = data.scorable_rows(), data.groups if data.X_test is None else data.groups_test
    return len(rows) if groups is None else len(rows) ** 2 / np.sum(np.bincount(groups[rows]) ** 2)


def _ungrouped(dataset: Dataset, data: Data, threads: int) -> dict[str, Any]:
    """K-NN's error as --independent would report it."""
    scorer = _Scorer(dataset, data.as_independent(), threads)
    for near in (scorer.near(split, scorer.n, scorer.d) for split in scorer.splits()):
        scorer.keep(near.case, ungrouped_error=near.losses_at_best(scorer.rule))
    return scorer.pooled()


def _compare(dataset: Dataset, data: Data, threads: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return numbers for the profile, and evidence that only the verdict and the findings use."""
    scorer, classes = _Scorer(dataset, data, threads), dataset.counts(data)["classes"]
    n, d, all_splits = scorer.n, scorer.d, [*scorer.splits()]
    if not all_splits:
        return {}, {}
    rows = rivals.rows_for_rivals(n, data.width, classes, splits=len(all_splits))
    found, recoded = giveaways(data, threads)
    for split in all_splits:
        near = scorer.near(split, n, d)
        scorer.against_guessing(near, few=scorer.near(split, max(n // FEWER_ROWS, 1), d))
        if n > 2:
            near = near if (rows, data.width) == (n, d) else scorer.near(split, rows, data.width)
            scorer.against_rivals(near, suspects=found + recoded)
    numbers = {"rival_rows": rows} | scorer.pooled()
    numbers |= _ungrouped(dataset, data, threads) if data.dependence != "none" else {}
    unreported = ("gain", "one_nn", *(() if classes else ("auc",)))
    evidence = {key: numbers.pop(key) for key in [*numbers] if key.startswith(unreported)}
    return numbers, evidence | {
        "independent_rows": float(_independent_rows(data)),
        "subspaces": {k: rivals.subspace_words(own, data) for k, own in scorer.subspaces.items()},
        "giveaways": rivals.names_of(found, data),
        "recoded": rivals.names_of(recoded, data),
    }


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
    numbers |= {"dependence": data.dependence, "features": ",".join(data.columns) or None}
    is_compared = data.task and dataset.estimator.has_neighbors
    with one_thread():
        compared, evidence = _compare(dataset, data, threads) if is_compared else ({}, {})
    facts = {
        "task": data.task,
        "numbers": numbers | compared,
        "evidence": evidence,
        "standardised": is_standardised,
        "notes": data.notes,
        "sign": data.sign,
        "shared_rows": 0 if data.is_shared is None else int(data.is_shared.sum()),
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
