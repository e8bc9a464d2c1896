"""Rows that are copies or near-copies of each other, more often than chance would make them.

Such groups are only a sign. `leaks` decides by their effect whether the splits allow for them.
"""

from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from knnexp.datasets.records import Data, copy_codes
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
# A jump is a distance that is at least so many times the one before, with at most this chance.
# Near-copies exist if a tenth of the rows have a sure jump. Slight jumps then find them all.
_SURE, _SLIGHT = (1.5, 1e-3), (1.15, 0.02)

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


def _companions(distances: np.ndarray, ratio: float, chance: float) -> np.ndarray:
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
    is_jump = (logs[:, tested] >= np.log(ratio)) & (surprise >= -np.log(chance))
    return np.where(is_jump.any(axis=1), (is_jump * logs[:, tested]).argmax(axis=1) + 1, 0)


def _near_copies(data: Data, X: np.ndarray, first_probe: int, threads: int) -> Links:
    """Link these distinct rows to their near-copies, if those from `first_probe` on have any."""
    rng, nothing = np.random.default_rng(0), np.zeros(0, np.int64)
    k = min(min(max(len(X) // _FEWEST_GROUPS, 2), _LARGEST_GROUP) + _SPACINGS, len(X) - 1)
    as_points = partial(encode, is_standardised=data.is_table)

    def search(points: np.ndarray, rows: np.ndarray, k: int) -> list[np.ndarray]:
        found = nearest_neighbors(points, points[rows], k + 1, threads=threads)
        return [side[:, 1:] for side in found]  # Each row finds itself first.

    if k < _FEWEST_NEIGHBORS or first_probe == len(X):
        return nothing, nothing
    probes = rng.permutation(np.arange(first_probe, len(X)))[:_PROBES]
    (points,) = as_points(X.copy())
    counts = _companions(search(points, probes, k)[0], *_SURE)
    if (sure := np.count_nonzero(counts)) < max(len(probes) / 10, _FEWEST_ROWS):
        return nothing, nothing
    by_chance = _companions(search(as_points(shuffled(X, rng))[0], probes, k)[0], *_SURE)
    if sure < 2 * np.count_nonzero(by_chance):
        return nothing, nothing
    reach, links = min(k, 2 * int(np.quantile(counts[counts > 0], 0.98)) + _SPACINGS), []
    for own in np.array_split(np.arange(len(X)), len(X) // 20_000 + 1):
        distances, found = search(points, own, reach)
        # A test row that is linked to a training row is not scored, so that takes a sure jump.
        is_across = (own[:, None] < first_probe) != (found < first_probe)
        ends = (_companions(distances, *jump)[:, None] for jump in (_SURE, _SLIGHT))
        is_linked = np.arange(reach) < np.where(is_across, *ends)
        links.append((own[np.nonzero(is_linked)[0]], found[is_linked]))
    first, second = np.hstack(links)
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


def _is_a_class(groups: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each row's group holds most of its class. Holding it out would hide the class."""
    _, pair, counts = np.unique(groups * (y.max() + 1) + y, return_inverse=True, return_counts=True)
    return 2 * counts[pair] > np.bincount(y)[y]


def _of_both(train: np.ndarray, test: np.ndarray | None) -> np.ndarray:
    return train if test is None else np.concatenate([train, test])


def find_groups(data: Data, threads: int) -> np.ndarray | None:
    """A group number for each training row, and then for each test row. None if all are alone.

    Groups that the user has given are joined only where they share exact copies.
    """
    X = _of_both(data.X, data.X_test)
    rows, first_copy = _to_first(copy_codes(X))
    first_scored = 0 if data.X_test is None else len(data.X)
    links = [(rows, rows)]
    # Categories sort independent rows into clusters, so near-copies are sought without them.
    is_number = ~np.array(data.levels or [0] * X.shape[1], bool)
    if data.groups is None and is_number.any():
        distinct = np.unique(first_copy)
        first_probe = int(np.searchsorted(distinct, first_scored))
        first, second = _near_copies(data, X[np.ix_(distinct, is_number)], first_probe, threads)
        links += [(distinct[first], distinct[second])] if len(first) else []
    if links[1:] or _are_copies(X, data.levels, threads):
        links.append((rows, first_copy))
    groups = _joined(len(X), *links)
    is_common = np.bincount(groups)[groups] > max(len(X) / _FEWEST_GROUPS, 2)
    if data.y is not None and data.task == "classification":
        is_common |= _is_a_class(groups, _of_both(data.y, data.y_test))
    links = [_to_first(np.where(is_common, len(X) + rows, groups))]
    if data.groups is not None:
        return _joined(len(X), *links, _to_first(_of_both(data.groups, data.groups_test)))
    groups = _joined(len(X), *links)
    is_tied = np.bincount(groups)[groups[first_scored:]] > 1
    return groups if is_tied.sum() >= max(_FEWEST_ROWS, len(is_tied) / 100) else None
