"""Keep rows that tell on each other from lying on both sides of a split."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import counted
from knnexp.datasets.records import Data, copy_codes, distinct_rows
from knnexp.datasets.transforms import encode, shuffled
from knnexp.search import nearest_neighbors

# Fewer rows than this, or than one in a hundred, cannot move an error.
_FEWEST_ROWS = 4


PROBES = 1000
# A larger cluster is a kind of case, which new rows will fall into too.
LARGEST_GROUP, FEWEST_GROUPS = 100, 12
# The spacings that follow a gap say how large one may be by chance.
SPACINGS, FEWEST_NEIGHBORS = 20, 8


class Gap(NamedTuple):
    """Between two successive distances: their least ratio, and its greatest chance."""

    ratio: float
    chance: float


# There are near-copies if this share of the rows has the first gap. The second then finds them all.
SIGNS = ((0.1, Gap(1.5, 1e-3), Gap(1.15, 0.02)), (0.02, Gap(4, 1e-3), Gap(3, 0.02)))

Links = tuple[np.ndarray, np.ndarray]


def largest_group(rows: int) -> int:
    return min(max(rows // FEWEST_GROUPS, 2), LARGEST_GROUP)


def are_copies(X: np.ndarray, levels: tuple[int, ...], threads: int) -> bool:
    """Whether equal rows are one observation, where coarse features would also repeat by chance."""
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
    if (
        j * (times - slack)[j].clip(0) ** 2
        > (j + 1) * (times + slack)[j - 1] * (times + slack)[j + 1]
    ).any():
        return True
    # Where chance makes rows equal, it also makes some that miss by a feature or two.
    distinct = X[np.unique(codes, return_index=True)[1]]
    probes = rng.permutation(np.flatnonzero(sizes > 1))[:PROBES]
    (points,) = encode(levels, True, distinct.copy())
    others = nearest_neighbors(points, points[probes], min(6, len(points)), threads=threads)[1][
        :, 1:
    ]
    own, near = distinct[probes, None], distinct[others]
    misses = ((own != near) & ~(np.isnan(own) & np.isnan(near))).sum(axis=2).min(axis=1)
    return bool(np.median(misses) > min(2, X.shape[1] / 2))


def _companions(distances: np.ndarray, gap: Gap) -> np.ndarray:
    """For each row of ascending distances, how many lie before a gap that chance does not explain.

    Around a point of any smooth law, j log(r[j + 1] / r[j]) are independent and alike exponential.
    """
    logs = np.diff(np.log(np.maximum(distances, 1e-300)), axis=1)
    spacings = logs * np.arange(1, logs.shape[1] + 1)
    count = min(SPACINGS, logs.shape[1] // 2)
    totals = np.cumsum(spacings, axis=1)
    after = totals[:, count:] - totals[:, :-count]
    gaps = slice(0, after.shape[1])
    # On a lattice the next spacings may all be 0, which says nothing of their size.
    surprise = count * np.log1p(spacings[:, gaps] / np.maximum(after, count * 1e-3))
    is_gap = (logs[:, gaps] >= np.log(gap.ratio)) & (surprise >= -np.log(gap.chance))
    return np.where(is_gap.any(axis=1), (is_gap * logs[:, gaps]).argmax(axis=1) + 1, 0)


def near_copies(
    points: np.ndarray,
    queries: np.ndarray | None,
    by_chance: Callable[[], np.ndarray],
    threads: int,
) -> Links:
    """Pairs of a query and a row in its tight group. With no `queries`, the rows are asked.

    The rows are distinct. `by_chance` gives them with no ties between their features.
    """
    own, asked = int(queries is None), points if queries is None else queries
    k = min(largest_group(len(points)) + SPACINGS, len(points) - own)

    def search(among: np.ndarray, rows: np.ndarray, k: int, own: int) -> tuple[np.ndarray, ...]:
        found = nearest_neighbors(among, rows, min(k + own, len(among)), threads=threads)
        return tuple(side[:, own:] for side in found)

    def probe(among: np.ndarray, rows: np.ndarray, own: int) -> np.ndarray:
        return search(
            among, rows[np.random.default_rng(0).permutation(len(rows))[:PROBES]], k, own
        )[0]

    seen = cache(lambda: probe(points, asked, own))
    unrelated = cache(lambda: probe(null := by_chance(), null, 1))
    links = [(np.zeros(0, np.int64), np.zeros(0, np.int64))]
    for least_share, sign, link in SIGNS if k >= FEWEST_NEIGHBORS else ():
        counts = _companions(seen(), sign)
        share = np.mean(counts > 0)
        if share < max(least_share, 4 / len(counts)) or share < 3 * np.mean(
            _companions(unrelated(), sign) > 0
        ):
            continue
        reach = min(k, 2 * int(np.quantile(counts[counts > 0], 0.98)) + SPACINGS)
        for start in range(0, len(asked), 20_000):
            distances, found = search(points, asked[start : start + 20_000], reach, own)
            # A test row is dropped for it, so there the surer sign must hold.
            counts = _companions(distances, link if own else sign)
            rows, places = np.nonzero(np.arange(found.shape[1]) < counts[:, None])
            links.append((start + rows, found[rows, places]))
        break
    first, second = map(np.concatenate, zip(*links, strict=True))
    return first, second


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
