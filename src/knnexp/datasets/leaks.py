"""Keep rows that tell on each other from lying on both sides of a split."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted
from knnexp.datasets.copies import FEWEST_GROUPS, Links, are_copies, near_copies
from knnexp.datasets.encoding import encode, shuffled
from knnexp.datasets.records import Data, copy_codes, distinct_rows

# Fewer rows than this, or than one in a hundred, cannot move an error.
_FEWEST_ROWS = 4


def _near_copies(
    data: Data, X: np.ndarray, rows: np.ndarray, threads: int, *queries: np.ndarray
) -> Links:
    """Among these distinct rows of X. `queries` may be changed."""

    def by_chance() -> np.ndarray:
        mixed = shuffled(X[rows], np.random.default_rng(0))
        return encode(data.levels, data.is_table, mixed[distinct_rows(mixed)])[0]

    points, *asked = encode(data.levels, data.is_table, X[rows], *queries)
    return near_copies(points, asked[0] if asked else None, by_chance, threads)


def _joined(rows: int, *links: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    first, second = map(np.concatenate, zip(*links, strict=True))
    graph = coo_array((np.ones(len(first), bool), (first, second)), (rows, rows))
    return connected_components(graph, directed=False)[1]


def _to_first(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Links from each row to the first with its code."""
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    return np.arange(len(codes)), first[group]


def _is_a_class(data: Data, groups: np.ndarray, y: np.ndarray | None) -> np.ndarray:
    """For each row, whether its group holds most of its class, which then could not be learnt."""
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
    if len(near[0]) or are_copies(X, data.levels, threads):
        links.append((rows, first_copy))
    groups = _joined(len(X), *links)
    is_large = np.bincount(groups)[groups] > max(len(X) / FEWEST_GROUPS, 2)
    groups = np.where(is_large | _is_a_class(data, groups, y), len(X) + rows, groups)
    groups = np.unique(groups, return_inverse=True)[1]
    tied = np.sum(np.bincount(groups)[groups] > 1)
    return groups if tied >= max(_FEWEST_ROWS, len(X) / 100) else None


def _shared_rows(data: Data, X_test: np.ndarray, threads: int) -> np.ndarray:
    """For each test row, whether the training file has it, a near-copy of it or its group."""
    train, test = np.split(copy_codes(data.X, X_test), [len(data.X)])
    shared = np.isin(test, train)
    is_same_file = np.array_equal(np.sort(train), np.sort(test))
    if shared.any() and not (
        is_same_file or are_copies(np.r_[data.X, X_test], data.levels, threads)
    ):
        shared[:] = False
    if len(new := np.flatnonzero(~np.isin(test, train))):
        distinct = np.unique(train, return_index=True)[1]
        queries, rows = _near_copies(data, data.X, distinct, threads, X_test[new])
        # A tight group that is a whole class is what a classifier should find.
        if data.y is not None and data.task == "classification":
            is_few = (
                2 * np.bincount(queries)[queries] <= np.bincount(data.y)[data.y[distinct[rows]]]
            )
            queries = queries[is_few]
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
    """With copies and near-copies in groups, and with no test row that training has seen."""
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
