"""Neighbours in a data set, whose ties are settled by lot.

Real tables are full of equally distant rows. If the earlier one were nearer, a file sorted by its
label would lean towards the first class, and even one shuffle would decide for all the queries at
once. So the rows come shuffled, and each query reads them from a starting row of its own.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from knnexp.datasets.dataset import FURTHER_K, USUAL_K
from knnexp.datasets.records import Data
from knnexp.datasets.splits import Case
from knnexp.prediction.fits import Fitter
from knnexp.prediction.knn import Knn
from knnexp.search import GrowingSearch, nearest_neighbors
from knnexp.search.plain import Witness
from knnexp.search.spot_check import require_same

_STARTS = 256
# How many rows stand for all, where each of them needs a search.
PROBES = 2000
_MOST_NEIGHBORS = 10**7

# Distances and rows, both (queries, k).
Found = tuple[np.ndarray, np.ndarray]


def _starts(queries: int, n: int) -> np.ndarray:
    return np.arange(queries) % _STARTS * n // min(queries, _STARTS)


def _distinct(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct queries, and for each query its place among them."""
    whole_rows = np.ascontiguousarray(queries).view(f"V{queries[0].nbytes}")[:, 0]
    _, first, places = np.unique(whole_rows, return_index=True, return_inverse=True)
    return queries[first], places


def _take_turns(
    rows: np.ndarray, cut: np.ndarray, wider: Found, places: np.ndarray, starts: np.ndarray, n: int
) -> None:
    """Refill the tie at the end of each list. `wider` has the whole of it, at these `places`."""
    k = rows.shape[1]
    owners, columns = np.nonzero(wider[0] == wider[0][:, k - 1 : k])
    members = owners * n + wider[1][owners, columns]  # Ascending, as earlier rows come first.
    first, end = (np.searchsorted(members, (places + step) * n) for step in (0, 1))
    turns = np.arange(k) - columns[first, None]
    own = np.searchsorted(members, places * n + starts) - first
    chosen = members[first[:, None] + (own[:, None] + turns) % (end - first)[:, None]] % n
    rows[cut] = np.where(turns >= 0, chosen, rows[cut])


def fair_neighbors(
    points: np.ndarray, queries: np.ndarray, k: int, metric: str, threads: int, redo: int = 0
) -> Found:
    """As `nearest_neighbors`. A plain search confirms the first `redo` queries."""
    n, starts, (asked, places) = len(points), _starts(len(queries), len(points)), _distinct(queries)
    search = partial(nearest_neighbors, points, metric=metric, threads=threads)
    distances, rows = (side[places] for side in search(asked, min(k + 1, n)))

    tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
    turns = np.lexsort(((rows[tied] - starts[tied, None]) % n, distances[tied]))
    rows[tied] = np.take_along_axis(rows[tied], turns, axis=1)

    # Where a tie reaches the end of the list, rows that were not found may have their turn first.
    cut = np.flatnonzero(distances[:, k - 1] == distances[:, k]) if k + 1 < n else tied[:0]
    distances, rows, reach = distances[:, :k], rows[:, :k], k
    while len(cut):
        open_ones, own = np.unique(places[cut], return_inverse=True)
        reach = min(4 * reach + 16, n)
        if len(open_ones) * reach > _MOST_NEIGHBORS / 4:
            break
        wider = search(asked[open_ones], reach)
        is_whole = ((wider[0][:, -1] > wider[0][:, k - 1]) | (reach == n))[own]
        _take_turns(rows, cut[is_whole], wider, own[is_whole], starts[cut[is_whole]], n)
        cut = cut[~is_whole]
    # Many huge ties are quicker to search anew from each start than to list.
    for start in np.unique(starts[cut]):
        group = cut[starts[cut] == start]
        growing = GrowingSearch(queries[group], k, metric, threads=threads)
        for block in _from(start, points):
            growing.add(block)
        rows[group] = (growing.result()[1] + start) % n

    for query, start in enumerate(starts[:redo]):
        plain = Witness(queries[query], k, metric)
        for block in _from(start, points):
            plain.add(block)
        require_same("a neighbour's distance", distances[query], plain.distances)
        require_same("a neighbour's row", rows[query], (plain.rows + start) % n)
    return distances, rows


def _from(start: int, points: np.ndarray) -> list[np.ndarray]:
    return [block for block in (points[start:], points[:start]) if len(block)]


def strangers(
    points: np.ndarray,
    groups: np.ndarray | None,
    k: int,
    metric: str,
    threads: int,
    most: int = PROBES,
) -> tuple[np.ndarray, np.ndarray]:
    """The k neighbours of the first rows, outside each one's own group; fewer if there are no more.

    With no groups, that leaves one row out.
    """
    groups = np.arange(len(points)) if groups is None else groups
    largest = int(np.bincount(groups).max())
    reach = min(k + largest, len(points))
    probes = min(len(points), most, max(_MOST_NEIGHBORS // reach, 100))
    distances, rows = fair_neighbors(points, points[:probes], reach, metric, threads)
    is_own = groups[rows] == groups[:probes, None]
    is_kept = ~is_own & (np.cumsum(~is_own, axis=1) <= reach - largest)
    shape = probes, reach - largest
    return distances[is_kept].reshape(shape), rows[is_kept].reshape(shape)


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """One search serves every K and every weighting. Results are (len(ks), rows)."""

    case: Case
    ks: list[int]
    metric: str
    threads: int
    # How many held-out rows a plain path confirms.
    redo: int = 0

    @cached_property
    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        points, queries = self.case.points, self.case.queries
        return fair_neighbors(points, queries, self.ks[-1], self.metric, self.threads, self.redo)

    @cached_property
    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        return strangers(self.case.points, self.case.groups, self.ks[-1], self.metric, self.threads)

    def _vote(
        self, rule: Knn, found: tuple[np.ndarray, ...], ks: list[int], redo: int
    ) -> np.ndarray:
        vote, labels = rule.among(found[0]), self.case.y[found[1]]
        if self.case.task == "classification":
            return vote.winners(labels, ks, range(redo))
        return vote.averages(labels, ks, range(redo)).values

    def predictions(self, rule: Knn) -> np.ndarray:
        return self._vote(rule, self.held_out, self.ks, self.redo)

    def validation_losses(self, rule: Knn) -> np.ndarray:
        """They never see a held-out row. NaN where too few training rows are left for K."""
        rows, available = self.left_out[1].shape
        losses = np.full((len(self.ks), rows), np.nan)
        if ks := [k for k in self.ks if k <= available]:
            predicted = self._vote(rule, self.left_out, ks, 0)
            losses[: len(ks)] = self.case.losses(predicted, self.case.y[:rows])
        return losses

    def best(self, rule: Knn) -> tuple[int, float]:
        """The K of least validation error, and that error."""
        errors = np.nan_to_num(self.validation_losses(rule).mean(axis=1), nan=np.inf)
        return self.ks[errors.argmin()], float(errors.min())

    def at(self, *ks: int) -> "Neighborhoods":
        """For the held-out rows, which then need no neighbours beyond these."""
        return replace(self, ks=sorted(set(ks)))

    def losses_at(self, rule: Knn, k: int) -> np.ndarray:
        return self.case.losses(self.predictions(rule)[self.ks.index(k)])

    def losses_at_best(self, rule: Knn) -> np.ndarray:
        return self.at(k := self.best(rule)[0]).losses_at(rule, k)


def reaching_past_the_best(
    case: Case, metric: str, threads: int, steps: int = len(FURTHER_K)
) -> tuple[Neighborhoods, bool]:
    """Add values of K until the last is clearly worse than the best, and two steps beyond it.

    Also say whether the rows ran out first.
    """
    ks = [*USUAL_K]
    for further in FURTHER_K[:steps]:
        ks = [k for k in (*ks, *further) if k <= len(case.y)]
        losses = (near := Neighborhoods(case, ks, metric, threads)).validation_losses(Knn())
        gaps = losses[-1] - losses[best := losses.mean(axis=1).argmin()]
        if best < len(ks) - 2 and gaps.mean() >= 2 * gaps.std() / np.sqrt(len(gaps)):
            break
        if np.isnan(gaps).any() or 2 * ks[-1] > len(case.y):
            return near, True
    return near, False


def fitted(rule: Fitter, case: Case) -> np.ndarray:
    x, y = case.points, case.y
    seed = int(np.random.default_rng([case.split.seed, case.split.fold]).integers(2**30))
    if case.task == "regression":
        return rule.regress(x, y, case.queries, seed).values
    # Numbered by their first rows: some classifiers allow no gap, and settle ties by the number.
    classes = y[np.sort(np.unique(y, return_index=True)[1])]
    codes = np.zeros(y.max() + 1, np.int64)
    codes[classes] = np.arange(len(classes))
    return classes[rule.classify(x, codes[y], case.queries, seed)]


def guessing_losses(data: Data, truth: np.ndarray) -> np.ndarray:
    """Guess from the whole file. A fold's own commonest class is the one that its rest lacks."""
    assert data.y is not None
    if data.task == "regression":
        return (data.y.mean() - truth) ** 2
    counts = np.bincount(data.y)
    commonest = np.flatnonzero(counts == counts.max())
    return 1 - np.isin(truth, commonest) / len(commonest)
