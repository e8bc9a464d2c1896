"""Find rows that repeat each other, exactly or nearly, more than chance gives."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from knnexp.datasets.encoding import encode, shuffled
from knnexp.datasets.records import copy_codes
from knnexp.search import nearest_neighbors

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
