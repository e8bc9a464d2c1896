"""The rivals of K-NN: other models that are fitted on the same splits, to see what else to try.

To add one, write a function that fits it, and give it a record in `RIVALS`. The profile, the
findings and the figure then have it. It must make all its choices within the training rows.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
lazy from sklearn import linear_model
lazy from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)

from knnexp.basics.text import counted, listed, quoted
from knnexp.datasets.neighbors import Neighborhoods, fitted
from knnexp.datasets.records import Data
from knnexp.datasets.splits import Case
from knnexp.datasets.transforms import encode, feature_of
from knnexp.prediction.foreign import Foreign
from knnexp.prediction.knn import Knn

# These limits keep the rivals fast. Boosting grows one tree for each class in each round.
_MOST_COLUMNS, _MOST_CLASSES, _TREES = 250, 60, 240
_LARGEST_K, _RANKING_ROWS = 101, 2000
# K-NN is tried on so many of the best features, and on so many principal components.
_FEATURE_COUNTS = (1, 2, 3, 4, 5, 7, 10, 15, 25, 50)
_COMPONENT_COUNTS = (2, 5, 10, 20, 50)
_MOST_NAMED = 10
# The linear model's penalties, from the strongest down.
_PENALTIES = np.logspace(3, -3, 7)
# In fewer dimensions, an angle says much less than a distance.
_FEWEST_FOR_ANGLES = 10


class Contest(NamedTuple):
    """One split, on which a rival meets K-NN."""

    data: Data
    case: Case
    neighborhoods: Neighborhoods
    rule: Knn
    is_standardised: bool
    # The features that give the label away, with those that recode them.
    suspects: list[int]


class Subspace(NamedTuple):
    """The positions of some features, or a number of components. With neither, all the features."""

    features: tuple[int, ...] = ()
    components: int = 0


class RivalScore(NamedTuple):
    losses: np.ndarray  # For each held-out row.
    subspace: Subspace | None = None


@dataclass(frozen=True, kw_only=True)
class Rival:
    # The profile has its error in the column NAME_error, and the figure shows it under `label`.
    name: str
    label: str
    # What a sentence calls it. {subspace} is what `subspace_words` gives.
    words: str
    applies: Callable[[Contest], bool] = lambda contest: True
    fit: Callable[[Contest], RivalScore]
    # The options of the variant that does the same. A study that has it need not list both.
    variant: dict[str, str] | None = None


def rows_for_rivals(n: int, columns: int, classes: int, splits: int) -> int:
    """How many of the n training rows the rivals get, so that they take only a few seconds."""
    affordable = 2e7 / (columns * max(classes / 3, 1) * splits)
    return min(n, int(min(max(affordable, 2000), 40_000 / splits) // 1000 * 1000) or 1000)


def _best_penalty(case: Case) -> float:
    """Weaken it until the predicted chances get worse on a quarter of the training rows."""
    units = np.arange(len(case.y)) if case.groups is None else case.groups
    is_held, least, best = units % 4 == 0, np.inf, 1.0
    model = linear_model.LogisticRegression(warm_start=True, tol=1e-3)
    for penalty in _PENALTIES if is_held.any() and len({*case.y[~is_held]}) > 1 else ():
        model.set_params(alpha=penalty).fit(case.points[~is_held], case.y[~is_held])
        truth = case.y[is_held, None] == model.classes_
        if (brier := np.mean((model.predict_proba(case.points[is_held]) - truth) ** 2)) >= least:
            break
        least, best = brier, penalty
    return best


def _fit_linear(contest: Contest) -> RivalScore:
    case = contest.case
    points, queries = encode(case.points.astype(float), case.queries.astype(float))
    case = replace(case, points=points, queries=queries)
    make = partial(linear_model.RidgeCV, np.logspace(-3, 5, 17))
    # It warns of too few iterations, and of many classes.
    with warnings.catch_warnings(action="ignore"):
        if case.task == "classification":
            make = partial(linear_model.LogisticRegression, alpha=_best_penalty(case), tol=1e-3)
        return RivalScore(case.losses(fitted(Foreign(make), case)))


def _screened(case: Case) -> np.ndarray:
    """The columns for the trees: all, or if there are too many, those most related to y."""
    x, y = case.points[:_RANKING_ROWS].astype(float), case.y[:_RANKING_ROWS]
    if x.shape[1] <= _MOST_COLUMNS:
        return np.arange(x.shape[1])
    if case.task == "regression":
        y = np.searchsorted(np.quantile(y, [0.2, 0.4, 0.6, 0.8]), y)
    (x,) = encode(x)
    between = sum(x[y == label].sum(axis=0) ** 2 / np.sum(y == label) for label in np.unique(y))
    return np.sort(np.argsort(-np.round(between, 6), kind="stable")[:_MOST_COLUMNS])


def _fit_trees(contest: Contest) -> RivalScore:
    case = contest.case
    is_classes, columns = case.task == "classification", _screened(case)
    classes = len(np.unique(case.y)) if is_classes else 1
    rounds = min(max(_TREES // classes, 12), 80)
    make = partial(
        HistGradientBoostingClassifier if is_classes else HistGradientBoostingRegressor,
        max_iter=rounds,
        learning_rate=min(8 / rounds, 0.3),
        max_leaf_nodes=12,
        max_bins=63,
        min_samples_leaf=min(max(len(case.y) // 20, 2), 20),
        l2_regularization=1,
        early_stopping=False,
    )
    return RivalScore(case.losses(fitted(Foreign(make), case.seen_as(lambda X: X[:, columns]))))


def _ranked_features(case: Case, features: np.ndarray) -> np.ndarray:
    """The most useful first. Random trees also see features that matter only together."""
    forest = ExtraTreesClassifier if case.task == "classification" else ExtraTreesRegressor
    columns, y = _screened(case), case.y[:_RANKING_ROWS]
    model = forest(24, max_features=0.4, min_samples_leaf=max(2, len(y) // 200), random_state=0)
    with warnings.catch_warnings(action="ignore"):  # It warns of many classes, and of empty trees.
        model.fit(case.points[:_RANKING_ROWS, columns].clip(-1e30, 1e30), y)
        importances = np.nan_to_num(model.feature_importances_)
    return np.argsort(-np.bincount(features[columns], importances), kind="stable")


def _on_features(data: Data, case: Case, features: np.ndarray) -> Case:
    is_kept = np.isin(feature_of(data.levels, data.X.shape[1]), features)
    return case.seen_as(partial(np.compress, is_kept, axis=1))


def _subspaces(data: Data, case: Case) -> Iterator[tuple[Subspace, Case]]:
    features = feature_of(data.levels, data.X.shape[1])
    ranked = _ranked_features(case, features)
    for count in _FEATURE_COUNTS:
        if count <= min(features[-1], len(ranked)):
            view = _on_features(data, case, ranked[:count])
            yield Subspace(features=tuple(sorted(ranked[:count].tolist()))), view
    if counts := [count for count in _COMPONENT_COUNTS if count < 0.7 * min(case.points.shape)]:
        yield from ((Subspace(components=d), view) for d, view in case.on_components(counts))


def _fit_selected(contest: Contest) -> RivalScore:
    """K-NN on the subspace with the least validation error."""
    whole, rule = contest.neighborhoods, contest.rule
    losses = whole.validation_losses(rule)[whole.ks.index(whole.best_k(rule))]
    # One of many subspaces would win by luck, so it must beat all the columns by a standard error.
    least = losses.mean() - losses.std() / np.sqrt(len(losses))
    ks = [k for k in whole.ks if k <= _LARGEST_K] or whole.ks[:1]
    best, chosen = whole, Subspace()
    for subspace, view in _subspaces(contest.data, contest.case):
        near = replace(whole, case=view, ks=ks)
        if (error := near.validation_errors(rule).min()) < least:
            best, chosen, least = near, subspace, error
    return RivalScore(best.losses_at_best(rule), chosen)


def _fit_without_giveaways(contest: Contest) -> RivalScore:
    others = np.delete(np.arange(contest.data.X.shape[1]), contest.suspects)
    near = replace(contest.neighborhoods, case=_on_features(contest.data, contest.case, others))
    return RivalScore(near.losses_at_best(contest.rule))


def _fit_knn(contest: Contest, metric: str | None = None, is_unscaled: bool = False) -> RivalScore:
    near = contest.neighborhoods
    case = Case.of(contest.data, near.case.split, False) if is_unscaled else near.case
    near = replace(near, case=case, metric=metric or near.metric)
    return RivalScore(near.losses_at_best(contest.rule))


def _has_scales(contest: Contest) -> bool:
    return contest.is_standardised and contest.data.X.shape[1] > 1


def _has_angles(contest: Contest) -> bool:
    return contest.neighborhoods.metric != "cosine" and contest.data.width >= _FEWEST_FOR_ANGLES


def names_of(features: list[int], data: Data) -> list[str]:
    return [data.columns[i] if data.columns else str(i + 1) for i in features]


def subspace_words(chosen: list[Subspace], data: Data) -> str:
    """Name the subspace that most splits chose. It is empty if they all kept every column."""
    if set(chosen) == {Subspace()}:
        return ""
    half, mostly = len(chosen) / 2, " in most splits" * (len(set(chosen)) > 1)
    if len(components := sorted(one.components for one in chosen if one.components)) > half:
        return counted(components[len(components) // 2], "principal component") + mostly
    votes = Counter(*one.features for one in chosen)
    names = names_of([i for i in sorted(votes) if votes[i] > half], data)
    if 0 < len(names) <= _MOST_NAMED:
        return listed(name if name.isidentifier() else quoted(name) for name in names) + mostly
    return f"{len(names)} chosen columns" if names else "chosen columns or components"


RIVALS = [
    Rival(
        name="cosine",
        label="Cosine",
        words="K-NN with the cosine metric",
        variant={"metric": "cosine"},
        applies=_has_angles,
        fit=partial(_fit_knn, metric="cosine"),
    ),
    Rival(
        name="unscaled",
        label="Unscaled",
        words="K-NN on unscaled columns",
        variant={"scale": "none"},
        applies=_has_scales,
        fit=partial(_fit_knn, is_unscaled=True),
    ),
    Rival(
        name="unscaled_cosine",
        label="Unscaled, cosine",
        words="K-NN with the cosine metric on unscaled columns",
        applies=lambda contest: _has_scales(contest) and _has_angles(contest),
        fit=partial(_fit_knn, metric="cosine", is_unscaled=True),
    ),
    Rival(name="selected", label="Selected", words="K-NN on {subspace}", fit=_fit_selected),
    Rival(
        name="without_giveaways",
        label="No give-aways",
        words="K-NN without the give-away columns",
        applies=lambda contest: 0 < len(contest.suspects) < contest.data.X.shape[1],
        fit=_fit_without_giveaways,
    ),
    Rival(name="linear", label="Linear", words="a linear model", fit=_fit_linear),
    Rival(
        name="trees",
        label="Trees",
        words="boosted trees",
        applies=lambda contest: len(contest.data.classes) <= _MOST_CLASSES,
        fit=_fit_trees,
    ),
]
