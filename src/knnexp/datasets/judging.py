"""Hold K-NN against guessing, against itself with fewer rows, and against its rivals.

All are scored on the first seed's splits, so their differences are paired.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from knnexp.basics.threads import one_thread
from knnexp.datasets import rivals
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.encoding import feature_of
from knnexp.datasets.grids import AUTO, FURTHER_K
from knnexp.datasets.predicting import Neighborhoods, guessing_losses, reaching_past_the_best
from knnexp.datasets.ranking import auc_record, k_for_ranking
from knnexp.datasets.records import Data
from knnexp.datasets.scores import pooled_difference, pooled_error
from knnexp.datasets.scoring import views
from knnexp.datasets.splits import Case, Split, splits
from knnexp.prediction.knn import Knn
from knnexp.uncertainty.intervals import columns_of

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
