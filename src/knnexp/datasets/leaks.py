"""Leaks: rows that are copies or near-copies of each other, or that belong to one group.

If such rows lie on both sides of a split, every error looks too low.
"""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted
from knnexp.datasets.records import Data, copy_codes, distinct_rows
from knnexp.datasets.transforms import encode, shuffled
from knnexp.search import nearest_neighbors

# Groups are ignored if fewer rows than this, or than 1%, lie in them. They cannot move an error.
_FEWEST_ROWS = 4
# The size of the sample of rows in which the signs of copies are looked for.
_PROBES = 1000
# A group has at most 100 near-copies, and at most a twelfth of the rows. A larger cluster is a
# common kind of case, into which new rows will fall too.
_LARGEST_GROUP, _FEWEST_GROUPS = 100, 12
# A jump in a row's distances is compared with up to so many of the spacings that follow it.
_SPACINGS = 20
_FEWEST_NEIGHBORS = 8


class Jump(NamedTuple):
    """One distance is at least `ratio` times the one before, with at most this probability."""

    ratio: float
    chance: float


class Sign(NamedTuple):
    """Near-copies exist if a `share` of the rows has the `sure` jump. `slight` finds them all."""

    share: float
    sure: Jump
    slight: Jump


_SIGNS = (
    Sign(share=0.1, sure=Jump(ratio=1.5, chance=1e-3), slight=Jump(ratio=1.15, chance=0.02)),
    Sign(share=0.02, sure=Jump(ratio=4, chance=1e-3), slight=Jump(ratio=3, chance=0.02)),
)

# Pairs of rows that belong together: the first row of each pair, and the second.
Links = tuple[np.ndarray, np.ndarray]


def _are_copies(X: np.ndarray, levels: tuple[int, ...], threads: int) -> bool:
    """Whether equal rows are true copies. Rows of coarse features are also equal by chance."""
    rng, sizes = np.random.default_rng(0), np.bincount(codes := copy_codes(X))
    if not (repeats := len(X) - len(sizes)):
        return False
    by_chance = len(X) - 1 - copy_codes(shuffled(X, rng)).max()
    if repeats <= by_chance + 4 * np.sqrt(by_chance):
        return False
    # Independent draws from any law repeat like a mixture of Poisson counts, for which
    # j! × (the number of rows that come j times) is log-convex in j.
    times = np.bincount(sizes, minlength=sizes.max() + 2).astype(float)
    j, slack = np.arange(2, len(times) - 1), 3 * np.sqrt(times + 1)
    least, most = (times - slack).clip(0), times + slack
    if (j * least[j] ** 2 > (j + 1) * most[j - 1] * most[j + 1]).any():
        return True
    # Where chance makes rows equal, it also makes some that miss by a feature or two.
    distinct = X[np.unique(codes, return_index=True)[1]]
    probes = rng.permutation(np.flatnonzero(sizes > 1))[:_PROBES]
    (points,) = encode(distinct.copy(), levels=levels)
    _, nearest = nearest_neighbors(points, points[probes], min(6, len(points)), threads=threads)
    own, near = distinct[probes, None], distinct[nearest[:, 1:]]
    misses = ((own != near) & ~(np.isnan(own) & np.isnan(near))).sum(axis=2).min(axis=1)
    return bool(np.median(misses) > min(2, X.shape[1] / 2))


def _companions(distances: np.ndarray, jump: Jump) -> np.ndarray:
    """For each row of ascending distances, how many lie before such a jump, or 0 without one.

    For a smooth density, the spacings j log(r[j + 1] / r[j]) are i.i.d. and exponential.
    """
    logs = np.diff(np.log(np.maximum(distances, 1e-300)), axis=1)
    spacings = logs * np.arange(1, logs.shape[1] + 1)
    count = min(_SPACINGS, logs.shape[1] // 2)
    totals = np.cumsum(spacings, axis=1)
    after = totals[:, count:] - totals[:, :-count]
    tested = slice(0, after.shape[1])
    # On a lattice the next spacings may all be 0, which says nothing of their size.
    surprise = count * np.log1p(spacings[:, tested] / np.maximum(after, count * 1e-3))
    is_jump = (logs[:, tested] >= np.log(jump.ratio)) & (surprise >= -np.log(jump.chance))
    return np.where(is_jump.any(axis=1), (is_jump * logs[:, tested]).argmax(axis=1) + 1, 0)


def _near_copies(
    data: Data, X: np.ndarray, distinct: np.ndarray, threads: int, test: np.ndarray | None = None
) -> Links:
    """Link each row of `test`, or else of X[distinct], to its near-copies in X[distinct]."""
    as_points = partial(encode, levels=data.levels, is_standardised=data.is_table)
    points, *asked = as_points(X[distinct]) if test is None else as_points(X[distinct], test)
    queries = asked[0] if asked else points
    # A row that is searched for among the rows finds itself first, which is skipped.
    own = int(test is None)
    largest_group = min(max(len(points) // _FEWEST_GROUPS, 2), _LARGEST_GROUP)
    k = min(largest_group + _SPACINGS, len(points) - own)

    def search(among: np.ndarray, rows: np.ndarray, k: int, skip: int) -> list[np.ndarray]:
        found = nearest_neighbors(among, rows, min(k + skip, len(among)), threads=threads)
        return [side[:, skip:] for side in found]

    def probe(among: np.ndarray, rows: np.ndarray, skip: int) -> np.ndarray:
        sample = np.random.default_rng(0).permutation(len(rows))[:_PROBES]
        return search(among, rows[sample], k, skip)[0]

    @cache
    def by_chance() -> np.ndarray:
        mixed = shuffled(X[distinct], np.random.default_rng(0))
        (unrelated,) = as_points(mixed[distinct_rows(mixed)])
        return probe(unrelated, unrelated, skip=1)

    seen = cache(lambda: probe(points, queries, skip=own))
    links = [(np.zeros(0, np.int64), np.zeros(0, np.int64))]
    for sign in _SIGNS if k >= _FEWEST_NEIGHBORS else ():
        counts = _companions(seen(), sign.sure)
        if (share := np.mean(counts > 0)) < max(sign.share, _FEWEST_ROWS / len(counts)):
            continue
        if share < 3 * np.mean(_companions(by_chance(), sign.sure) > 0):
            continue
        reach = min(k, 2 * int(np.quantile(counts[counts > 0], 0.98)) + _SPACINGS)
        for start in range(0, len(queries), 20_000):
            distances, found = search(points, queries[start : start + 20_000], reach, skip=own)
            # A linked test row is not scored at all, so there the surer jump is required.
            counts = _companions(distances, sign.slight if test is None else sign.sure)
            rows, places = np.nonzero(np.arange(found.shape[1]) < counts[:, None])
            links.append((start + rows, found[rows, places]))
        break
    first, second = map(np.concatenate, zip(*links, strict=True))
    return first, second


def _joined(rows: int, *links: Links) -> np.ndarray:
    """The group of each row. Rows that a chain of links connects are one group."""
    first, second = map(np.concatenate, zip(*links, strict=True))
    graph = coo_array((np.ones(len(first), bool), (first, second)), (rows, rows))
    return connected_components(graph, directed=False)[1]


def _to_first(codes: np.ndarray) -> Links:
    """Links from each row to the first with its code."""
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    return np.arange(len(codes)), first[group]


def _is_a_class(data: Data, groups: np.ndarray, y: np.ndarray | None) -> np.ndarray:
    """Whether each row's group holds most of its class. Holding it out would hide the class."""
    if y is None or data.task != "classification":
        return np.zeros(len(groups), bool)
    _, pair, counts = np.unique(groups * (y.max() + 1) + y, return_inverse=True, return_counts=True)
    return 2 * counts[pair] > np.bincount(y)[y]


def _found_groups(
    data: Data, X: np.ndarray, y: np.ndarray | None, threads: int
) -> np.ndarray | None:
    rows, first_copy = _to_first(copy_codes(X))
    distinct = np.unique(first_copy)
    near = [distinct[side] for side in _near_copies(data, X, distinct, threads)]
    links = [(near[0], near[1])]
    if len(near[0]) or _are_copies(X, data.levels, threads):
        links.append((rows, first_copy))
    groups = _joined(len(X), *links)
    is_large = np.bincount(groups)[groups] > max(len(X) / _FEWEST_GROUPS, 2)
    groups = np.where(is_large | _is_a_class(data, groups, y), len(X) + rows, groups)
    groups = np.unique(groups, return_inverse=True)[1]
    tied = np.sum(np.bincount(groups)[groups] > 1)
    return groups if tied >= max(_FEWEST_ROWS, len(X) / 100) else None


def _shared_rows(data: Data, X_test: np.ndarray, threads: int) -> np.ndarray:
    """For each test row, whether the training file has it, a near-copy of it or its group."""
    train, test = np.split(copy_codes(data.X, X_test), [len(data.X)])
    shared = np.isin(test, train)
    is_same_file = np.array_equal(np.sort(train), np.sort(test))
    if shared.any() and not is_same_file:
        shared &= _are_copies(np.r_[data.X, X_test], data.levels, threads)
    if len(new := np.flatnonzero(~np.isin(test, train))):
        distinct = np.unique(train, return_index=True)[1]
        queries, rows = _near_copies(data, data.X, distinct, threads, test=X_test[new])
        # A tight cluster that holds most of a class is no leak: a classifier should find it.
        if data.y is not None and data.task == "classification":
            class_sizes = np.bincount(data.y)[data.y[distinct[rows]]]
            queries = queries[2 * np.bincount(queries)[queries] <= class_sizes]
        shared[new[queries]] = True
    if data.groups is not None and data.groups_test is not None:
        shared |= np.isin(data.groups_test, data.groups)
    return shared


def _without_shared_rows(data: Data, X_test: np.ndarray, threads: int) -> Data:
    shared = _shared_rows(data, X_test, threads)
    kind = "a copy or a near-copy" if data.groups is None else "its group or a copy"
    if shared.all():
        raise KnnexpError(
            f"every row of the test file has {kind} in the training file, so none is held "
            "out. Give other rows, or leave out --test to cross-validate."
        )
    if not shared.any():
        return data
    note = (
        f"Not scored: {shared.sum():,} of the test file's {counted(len(shared), 'row')}, as each "
        f"has {kind} in the training file."
    )
    return replace(data.with_test_rows(~shared), notes=(*data.notes, note))


def _together(given: np.ndarray | None, found: np.ndarray | None) -> np.ndarray | None:
    links = [_to_first(codes) for codes in (given, found) if codes is not None]
    return _joined(len(links[0][0]), *links) if links else None


def separated(data: Data, threads: int) -> Data:
    """Put copies and near-copies into groups, and drop test rows that the training file has."""
    if data.X_test is not None:
        data = _without_shared_rows(data, data.X_test, threads)
        assert data.X_test is not None
        found = _found_groups(data, data.X_test, data.y_test, threads)
        data = replace(data, groups_test=_together(data.groups_test, found))
    found = _found_groups(data, data.X, data.y, threads)
    groups = _together(data.groups, found)
    if groups is None:
        return data
    sizes = np.bincount(groups)
    if data.groups is not None:
        is_merged = len(sizes) < len(np.unique(data.groups))
        note = f"The rows lie in {counted(len(sizes), 'group')}"
        note += ", once those that share copies or near-copies are joined" * is_merged
    else:
        kind = "copies" if len(sizes) == len(distinct_rows(data.X)) else "near-copies"
        shared = sizes[sizes > 1]
        note = (
            f"{shared.sum():,} of the {len(groups):,} rows lie in {counted(len(shared), 'group')} "
            f"of {kind}, more than chance gives"
        )
    return replace(data, groups=groups, grouping=f"{note}.")
