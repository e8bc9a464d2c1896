"""What else to try: a linear model, boosted trees, and K-NN on fewer columns or components.

Every choice is made within a split's training rows.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import ensemble, linear_model
from sklearn.exceptions import ConvergenceWarning

from knnexp.datasets.neighbors import Neighborhoods, fitted
from knnexp.datasets.split_scores import views
from knnexp.datasets.splits import Case
from knnexp.datasets.transforms import encode
from knnexp.prediction.foreign import Foreign
from knnexp.prediction.knn import Knn

# The trees get at most so many columns and make about so many trees.
MOST_COLUMNS, TREES = 250, 240
MOST_CLASSES = 60
LARGEST_K = 101
RANKING_ROWS = 2000
FEATURE_COUNTS = (1, 2, 3, 4, 5, 7, 10, 15, 25, 50)
COMPONENT_COUNTS = (2, 5, 10, 20, 50)


class Selection(NamedTuple):
    """Some features by their places, or so many components. With neither, all the features."""

    features: tuple[int, ...] = ()
    components: int = 0


def rows_for_rivals(n: int, columns: int, classes: int, splits: int) -> int:
    """So many training rows keep them to a few seconds."""
    affordable = 2e7 / (columns * max(classes / 3, 1) * splits)
    return min(n, int(min(max(affordable, 2000), 40_000 / splits) // 1000 * 1000) or 1000)


def linear(case: Case) -> np.ndarray:
    points, queries = encode((), True, case.points.astype(float), case.queries.astype(float))
    make = partial(linear_model.LogisticRegression, max_iter=200)
    if case.task == "regression":
        make = partial(linear_model.RidgeCV, np.logspace(-3, 5, 17))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return fitted(Foreign(make), replace(case, points=points, queries=queries))


def _screened(case: Case) -> np.ndarray:
    """The columns that move most with the label, if there are too many."""
    x, y = case.points[:RANKING_ROWS].astype(float), case.y[:RANKING_ROWS]
    if x.shape[1] <= MOST_COLUMNS:
        return np.arange(x.shape[1])
    if case.task == "regression":
        y = np.searchsorted(np.quantile(y, [0.2, 0.4, 0.6, 0.8]), y)
    (x,) = encode((), True, x)
    between = sum(x[y == label].sum(axis=0) ** 2 / np.sum(y == label) for label in np.unique(y))
    return np.sort(np.argsort(-np.round(between, 6), kind="stable")[:MOST_COLUMNS])


def trees(case: Case) -> np.ndarray:
    is_classes, columns = case.task == "classification", _screened(case)
    classes = len(np.unique(case.y)) if is_classes else 1
    rounds = min(max(TREES // classes, 12), 80)
    make = partial(
        ensemble.HistGradientBoostingClassifier
        if is_classes
        else ensemble.HistGradientBoostingRegressor,
        max_iter=rounds,
        learning_rate=min(8 / rounds, 0.3),
        max_leaf_nodes=12,
        max_bins=63,
        min_samples_leaf=min(max(len(case.y) // 20, 2), 20),
        l2_regularization=1,
        early_stopping=False,
    )
    return fitted(Foreign(make), case.seen_as(lambda X: X[:, columns]))


def _ranked_features(case: Case, feature_of: np.ndarray) -> np.ndarray:
    """The most useful first. Random trees also see features that matter only together."""
    is_classes, columns = case.task == "classification", _screened(case)
    forest = ensemble.ExtraTreesClassifier if is_classes else ensemble.ExtraTreesRegressor
    y = case.y[:RANKING_ROWS]
    model = forest(24, max_features=0.4, min_samples_leaf=max(2, len(y) // 200), random_state=0)
    with warnings.catch_warnings(action="ignore"):  # Of many classes, or of trees with no split.
        model.fit(case.points[:RANKING_ROWS, columns].clip(-1e30, 1e30), y)
        importances = np.nan_to_num(model.feature_importances_)
    return np.argsort(-np.bincount(feature_of[columns], importances), kind="stable")


def selected(
    whole: Neighborhoods, rule: Knn, feature_of: np.ndarray
) -> tuple[Selection, Neighborhoods]:
    """The view with the least validation error. One of many must win by more than luck."""
    case, best = whole.case, (Selection(), whole)
    ranked = _ranked_features(case, feature_of)
    losses = whole.validation_losses(rule)[whole.ks.index(whole.best(rule)[0])]
    least = losses.mean() - losses.std() / np.sqrt(len(losses))

    ks = [k for k in whole.ks if k <= LARGEST_K] or whole.ks[:1]

    def candidates() -> Iterator[tuple[Selection, Case]]:
        for count in (
            count for count in FEATURE_COUNTS if count <= min(feature_of[-1], len(ranked))
        ):
            kept = np.isin(feature_of, ranked[:count])
            view = case.seen_as(partial(np.compress, kept, axis=1))
            yield Selection(tuple(sorted(ranked[:count].tolist()))), view
        if counts := [count for count in COMPONENT_COUNTS if count < 0.7 * min(case.points.shape)]:
            yield from ((Selection(components=d), view) for d, view in views(case, counts))

    for selection, view in candidates():
        if (error := (near := replace(whole, case=view, ks=ks)).best(rule)[1]) < least:
            best, least = (selection, near), error
    return best
