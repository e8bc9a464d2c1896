"""Leaks, which make every error look too low: rows that depend on each other, and give-aways.

A file cannot show whether new cases will be related to its rows. So where there is a sign of groups
or of an order, K-NN is scored with and without allowing for it. It counts only if the two differ.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted, quoted
from knnexp.datasets.copies import find_groups
from knnexp.datasets.neighbors import (
    PROBES,
    USUAL_K,
    Neighborhoods,
    guessing_losses,
    left_out_neighbors,
)
from knnexp.datasets.records import Data, copy_codes
from knnexp.datasets.splits import Case, splits
from knnexp.datasets.transforms import encode
from knnexp.prediction.knn import Knn

# Rows lie next to each other if they are at most so many places apart.
_ADJACENT = 5
# A share of an error, or of the rows, that is too small to matter.
_SLIGHT = 0.1
# A column gives the label away if it leaves less than this share of guessing's mistakes.
_GIVEN_AWAY = 1 / 8
# That test is slow. It is kept for the best few columns that leave less than this at a quick look.
_WORTH_A_TEST, _MOST_GIVEAWAYS = 1 / 3, 20


def _quick_losses(data: Data, threads: int, k: int | None = None) -> np.ndarray:
    """K-NN's held-out loss on each of a fixed sample of the rows. The other rows get NaN.

    It takes none of the study's options, so that all of a study's variants get the same splits.
    """
    losses = np.full(len(data.X if data.X_test is None else data.X_test), np.nan)
    sample = np.random.default_rng(0).permutation(len(losses))[:PROBES]
    for split in splits(data, seed=0, folds=min(5, len(data.X)), test_points=10 * len(losses)):
        if len(rows := np.intersect1d(split.held_out, sample)):
            case = Case.of(data, split._replace(held_out=rows), data.is_table)
            ks = [k for k in USUAL_K if k <= len(case.y) / 2] or [1]
            near = Neighborhoods(case, ks, "euclidean", threads)
            k = min(k or near.best_k(Knn()), ks[-1])
            losses[rows] = near.at(k).losses_at(Knn(), k)
    return losses


def _is_worse(data: Data, usual: np.ndarray, careful: np.ndarray) -> bool:
    """Whether the careful losses are higher by three SEs, and by enough to matter."""
    assert data.y is not None
    rows = np.flatnonzero(~np.isnan(usual))
    usual, careful = usual[rows], careful[rows]
    if not (is_scored := ~np.isnan(careful)).any():
        return True
    # The rows that the careful splits score stand in for those that they leave out.
    mean = careful[is_scored].mean()
    gaps = mean + np.where(is_scored, careful - mean, 0) / is_scored.mean() - usual
    units = rows if data.groups is None else data.groups[rows]
    se = np.linalg.norm(np.bincount(units, gaps - gaps.mean())) / len(rows)
    gain = guessing_losses(data, data.y).mean() - usual.mean()
    return bool(gaps.mean() > max(3 * se, _SLIGHT * min(usual.mean(), gain)))


def _in_groups(data: Data, groups: np.ndarray) -> Data:
    train, test = np.split(groups, [len(data.X)])
    data = replace(data, dependence="groups", groups=train)
    return replace(data, groups_test=test, is_shared=np.isin(test, train)) if len(test) else data


def _in_order(data: Data, time: np.ndarray) -> Data:
    # As in the method of batch means, √n blocks of consecutive rows count as independent units.
    blocks = np.argsort(np.argsort(time, kind="stable")) * math.isqrt(len(time)) // len(time)
    earlier = np.searchsorted(np.sort(time), time) / len(time)
    return replace(data, dependence="order", groups=blocks, time=earlier)


def _have_adjacent_neighbors(data: Data, classes: np.ndarray, threads: int) -> bool:
    """Whether more rows lie next to their nearest neighbour than if each class were shuffled."""
    # Sorting by a column, also within each class, makes neighbours of independent rows.
    rises, falls = ((op(data.X[1:], data.X[:-1])).sum(axis=0) for op in (np.greater, np.less))
    if not (is_free := np.minimum(rises, falls) > classes.max()).any():
        return False
    rows = np.random.default_rng(0).permutation(len(classes))
    (points,) = encode(data.X[rows] * is_free, levels=data.levels, is_standardised=data.is_table)
    nearest = left_out_neighbors(points, 1, "euclidean", threads, most=PROBES // 4).rows[:, 0]
    mixed = np.empty_like(rows)
    mixed[np.argsort(classes[rows], kind="stable")] = np.argsort(classes, kind="stable")
    seen, shuffled = (abs(places[: len(nearest)] - places[nearest]) for places in (rows, mixed))
    # A column that is related to the sorted one brings rows a little further off just as often.
    by_chance = max(np.mean(shuffled <= _ADJACENT), np.mean((seen - 1) // _ADJACENT == 1))
    return bool(np.mean(seen <= _ADJACENT) > by_chance + _SLIGHT)


def _places(classes: np.ndarray) -> np.ndarray:
    """Each row's place in the file. If that is sorted by its label, the place within its class."""
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    if len(starts) > len(np.unique(classes)):
        return np.arange(len(classes))
    sizes = np.diff(starts, append=len(classes))
    return np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])


def _suspected(data: Data, threads: int) -> Iterator[Data]:
    """For each sign of dependence, the data with splits that allow for it. The surest is first."""
    y, may_be_series = data.y, data.y is not None and data.X_test is None
    is_classes = y is not None and data.task == "classification"
    classes = y if y is not None and is_classes else np.zeros(len(data.X), np.int64)
    if may_be_series and data.dates:
        sign = f"the dates in {quoted(data.dates)} are in order"
        yield replace(_in_order(data, _places(classes)), sign=sign)
    if (groups := find_groups(data, threads)) is not None:
        sizes = np.bincount(groups)[np.bincount(groups) > 1]
        sign = f"{sizes.sum():,} rows lie in {counted(len(sizes), 'group')} of very similar rows"
        yield replace(_in_groups(data, groups), sign=sign)
    if y is not None and may_be_series and not data.dates:
        is_sorted = not is_classes and (np.diff(y).min() >= 0 or np.diff(y).max() <= 0)
        if not is_sorted and _have_adjacent_neighbors(data, classes, threads):
            sign = "similar rows lie next to each other in the file"
            yield replace(_in_order(data, _places(classes)), sign=sign)


def _judged(data: Data, threads: int) -> Data:
    # The training rows cannot show that copies in a test file favour K = 1.
    losses, k = None, None if data.X_test is None else 1
    for careful in _suspected(data.as_independent(), threads):
        if data.y is None:  # There is no effect to judge by, and the groups shape the geometry.
            return careful
        losses = _quick_losses(data, threads, k) if losses is None else losses
        if careful.is_shared is None:
            own = _quick_losses(careful, threads)
        else:
            own = np.where(careful.is_shared, np.nan, losses)
        if _is_worse(data, losses, own):
            data, losses = careful, own
        data = replace(data, sign=data.sign or careful.sign)
    return data


def separated(data: Data, threads: int) -> Data:
    """The data, with the groups or the order that their splits are to allow for."""
    if data.time is not None:
        return _in_order(data, data.time)
    if data.is_independent:
        return data
    codes = [] if data.X_test is None else copy_codes(data.X, data.X_test).tolist()
    is_same_file = codes and sorted(codes[: len(data.X)]) == sorted(codes[len(data.X) :])
    groups = None if data.groups is None else find_groups(data, threads)
    data = _judged(data, threads) if groups is None else _in_groups(data, groups)
    if is_same_file or not len(data.scorable_rows()):
        raise KnnexpError(
            "every test row has its group or a copy in the training file, so none is held out. "
            "Give other rows, leave out --test to cross-validate, or give --independent."
        )
    return data


def _unexplained(by: np.ndarray, values: np.ndarray, is_category: bool) -> float:
    """How much `values` vary between rows that are adjacent in `by`, as a share of how much in all.

    The rows must come in random order.
    """
    by, values = by[~np.isnan(values)], values[~np.isnan(values)].astype(float)
    steps = (abs(np.diff(v)) for v in (values[np.argsort(by, kind="stable")], values))
    near, far = (np.sum(step > 0 if is_category else step) for step in steps)
    return float(near / far) if far else 1.0


def giveaways(data: Data, threads: int) -> tuple[list[int], list[int]]:
    """The features that by themselves all but determine the label, and those that recode them."""
    assert data.y is not None
    rows, features = np.random.default_rng(0).permutation(len(data.X))[:PROBES], data.X.shape[1]
    X, levels = data.X[rows].T, data.levels or (0,) * features
    left = [_unexplained(x, data.y[rows], data.task == "classification") for x in X]
    # The root of a loss is a mistake or an absolute error, which a few outliers do not dominate.
    found, guess = [], np.sqrt(guessing_losses(data, data.y)).mean()
    for feature in np.argsort(left, kind="stable")[:_MOST_GIVEAWAYS].tolist():
        if left[feature] >= _WORTH_A_TEST:
            break
        test = None if data.X_test is None else data.X_test[:, [feature]]
        alone = replace(data, X=data.X[:, [feature]], X_test=test, levels=(levels[feature],))
        losses = np.sqrt(_quick_losses(alone, threads))
        losses = np.r_[losses[~np.isnan(losses)], guess]  # No mistake in a few rows proves little.
        if losses.mean() + 3 * losses.std() / np.sqrt(len(losses)) < _GIVEN_AWAY * guess:
            found.append(feature)
    recoded = [
        other
        for other in sorted({*range(features)} - {*found})
        if any(_unexplained(X[one], X[other], levels[other] > 0) < _SLIGHT for one in found)
    ]
    return sorted(found), recoded
