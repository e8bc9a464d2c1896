"""Find rows that repeat each other, exactly or nearly, more than chance gives."""

from collections.abc import Callable

import numpy as np

from knnexp.datasets.encoding import encode, shuffled
from knnexp.datasets.records import copy_codes
from knnexp.search import nearest_neighbors

PROBES = 1000
# A larger cluster is a kind of case, which new rows will fall into too.
LARGEST_GROUP, FEWEST_GROUPS = 100, 12
# The spacings that follow a gap say how large one may be by chance.
SPACINGS = 20
# The least ratio of two successive distances, and its greatest chance: to tell that there are tight
# groups, and then to find all their members.
TIGHT, LINKED = (1.5, 1e-3), (1.15, 0.02)
LEAST_SHARE = 0.05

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


def _companions(distances: np.ndarray, rule: tuple[float, float]) -> np.ndarray:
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
    is_gap = (logs[:, gaps] >= np.log(rule[0])) & (surprise >= -np.log(rule[1]))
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
    own, none = int(queries is None), (np.zeros(0, np.int64),) * 2
    asked = points if queries is None else queries
    k = min(largest_group(len(points)) + SPACINGS, len(points) - own)
    if k < 8:
        return none[0], none[1]

    def search(
        among: np.ndarray, rows: np.ndarray, k: int, rule: tuple[float, float], own: int
    ) -> Links:
        distances, found = nearest_neighbors(among, rows, min(k + own, len(among)), threads=threads)
        return _companions(distances[:, own:], rule), found[:, own:]

    def some(rows: np.ndarray) -> np.ndarray:
        return rows[np.random.default_rng(0).permutation(len(rows))[:PROBES]]

    counts = search(points, some(asked), k, TIGHT, own)[0]
    if (share := np.mean(counts > 0)) < max(LEAST_SHARE, 4 / len(counts)):
        return none[0], none[1]
    null = by_chance()
    if share < 3 * np.mean(search(null, some(null), k, TIGHT, 1)[0] > 0):
        return none[0], none[1]
    k, links = min(k, 2 * int(np.quantile(counts, 0.98)) + SPACINGS), []
    for start in range(0, len(asked), 20_000):
        counts, found = search(
            points, asked[start : start + 20_000], k, LINKED if own else TIGHT, own
        )
        rows, places = np.nonzero(np.arange(found.shape[1]) < counts[:, None])
        links.append((start + rows, found[rows, places]))
    first, second = map(np.concatenate, zip(*links, strict=True))
    return first, second
