"""Neighbours in a data set, and the predictions that are made from them.

Real tables have many equally distant rows. If the earlier row always won such a tie, a file sorted
by its label would favour the first class. One shuffle is not enough, as it would settle the ties of
all queries alike. So the rows are shuffled, and each query counts them from its own starting row.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from knnexp.datasets.records import Data
from knnexp.datasets.splits import Case
from knnexp.prediction.fits import Fitter
from knnexp.prediction.knn import Knn
from knnexp.search import GrowingSearch, nearest_neighbors
from knnexp.search.plain import Witness
from knnexp.search.spot_check import require_same

USUAL_K = (1, 3, 5, 9, 15, 25, 51)
# `K: auto` adds these one step at a time, for as long as the error may still be falling.
FURTHER_K: tuple[tuple[int, ...], ...] = ((), (101, 201), (401, 801), (1601,))
_STARTS = 256
# The size of the sample of rows that is used where searching from every row would be slow.
PROBES = 2000
# The most neighbours that are held in memory, over all queries.
_MOST_NEIGHBORS = 10**7


class NeighborLists(NamedTuple):
    distances: np.ndarray  # (queries, k)
    rows: np.ndarray  # (queries, k)


def _starts(queries: int, n: int) -> np.ndarray:
    return np.arange(queries) % _STARTS * n // min(queries, _STARTS)


def _distinct(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct queries, and for each query its place among them."""
    whole_rows = np.ascontiguousarray(queries).view(f"V{queries[0].nbytes}")[:, 0]
    _, first, places = np.unique(whole_rows, return_index=True, return_inverse=True)
    return queries[first], places


def _take_turns(
    rows: np.ndarray,
    cut: np.ndarray,
    wider: NeighborLists,
    places: np.ndarray,
    starts: np.ndarray,
    n: int,
) -> None:
    """Settle the ties that are cut off at the k-th neighbour, for the queries `cut`, in `rows`.

    `wider` holds longer lists with all of the tied rows. `places` says which list is each query's.
    """
    k = rows.shape[1]
    owners, columns = np.nonzero(wider.distances == wider.distances[:, k - 1 : k])
    members = owners * n + wider.rows[owners, columns]  # Ascending, as earlier rows come first.
    first, end = (np.searchsorted(members, (places + step) * n) for step in (0, 1))
    turns = np.arange(k) - columns[first, None]
    own = np.searchsorted(members, places * n + starts) - first
    chosen = members[first[:, None] + (own[:, None] + turns) % (end - first)[:, None]] % n
    rows[cut] = np.where(turns >= 0, chosen, rows[cut])


def fair_neighbors(
    points: np.ndarray, queries: np.ndarray, k: int, metric: str, threads: int, redo: int = 0
) -> NeighborLists:
    """The k nearest points, with fair ties. A plain search checks the first `redo` queries."""
    n, starts, (asked, places) = len(points), _starts(len(queries), len(points)), _distinct(queries)
    search = partial(nearest_neighbors, points, metric=metric, threads=threads)
    distances, rows = (side[places] for side in search(asked, min(k + 1, n)))

    tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
    turns = np.lexsort(((rows[tied] - starts[tied, None]) % n, distances[tied]))
    rows[tied] = np.take_along_axis(rows[tied], turns, axis=1)

    # If a tie goes on past the k-th neighbour, a row that was not found may have to win it.
    cut = np.flatnonzero(distances[:, k - 1] == distances[:, k]) if k + 1 < n else tied[:0]
    distances, rows, reach = distances[:, :k], rows[:, :k], k
    while len(cut):
        open_ones, own = np.unique(places[cut], return_inverse=True)
        reach = min(4 * reach + 16, n)
        if len(open_ones) * reach > _MOST_NEIGHBORS / 4:
            break
        wider = NeighborLists(*search(asked[open_ones], reach))
        is_whole = ((wider.distances[:, -1] > wider.distances[:, k - 1]) | (reach == n))[own]
        _take_turns(rows, cut[is_whole], wider, own[is_whole], starts[cut[is_whole]], n)
        cut = cut[~is_whole]
    # The remaining ties are too large to list, so search again from each starting row.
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
    return NeighborLists(distances, rows)


def _from(start: int, points: np.ndarray) -> list[np.ndarray]:
    return [block for block in (points[start:], points[:start]) if len(block)]


def left_out_neighbors(
    points: np.ndarray,
    k: int,
    metric: str,
    threads: int,
    *,
    groups: np.ndarray | None = None,
    most: int = PROBES,
) -> NeighborLists:
    """For up to `most` of the first points, up to k neighbours outside the point's own group."""
    groups = np.arange(len(points)) if groups is None else groups
    largest = int(np.bincount(groups).max())
    reach = min(k + largest, len(points))
    probes = min(len(points), most, max(_MOST_NEIGHBORS // reach, 100))
    distances, rows = fair_neighbors(points, points[:probes], reach, metric, threads)
    is_own = groups[rows] == groups[:probes, None]
    is_kept = ~is_own & (np.cumsum(~is_own, axis=1) <= reach - largest)
    shape = probes, reach - largest
    return NeighborLists(distances[is_kept].reshape(shape), rows[is_kept].reshape(shape))


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """The neighbours in one case, searched once for all `ks`. Results are (len(ks), rows)."""

    case: Case
    ks: list[int]
    metric: str
    threads: int
    # How many of the held-out rows are checked by a plain search and a plain vote.
    redo: int = 0

    @cached_property
    def held_out(self) -> NeighborLists:
        points, queries = self.case.points, self.case.queries
        return fair_neighbors(points, queries, self.ks[-1], self.metric, self.threads, self.redo)

    @cached_property
    def left_out(self) -> NeighborLists:
        points, groups = self.case.points, self.case.groups
        return left_out_neighbors(points, self.ks[-1], self.metric, self.threads, groups=groups)

    def _vote(self, rule: Knn, found: NeighborLists, ks: list[int], redo: int) -> np.ndarray:
        vote, labels = (
            rule.among(found.distances, self.case.points.shape[1]),
            self.case.y[found.rows],
        )
        if self.case.task == "classification":
            return vote.winners(labels, ks, range(redo))
        return vote.averages(labels, ks, range(redo)).values

    def predictions(self, rule: Knn) -> np.ndarray:
        return self._vote(rule, self.held_out, self.ks, self.redo)

    def validation_losses(self, rule: Knn) -> np.ndarray:
        """Of training rows that are left out in turn. NaN where too few rows remain for K."""
        rows, available = self.left_out.rows.shape
        losses = np.full((len(self.ks), rows), np.nan)
        if ks := [k for k in self.ks if k <= available]:
            predicted = self._vote(rule, self.left_out, ks, 0)
            losses[: len(ks)] = self.case.losses(predicted, self.case.y[:rows])
        return losses

    def validation_errors(self, rule: Knn) -> np.ndarray:
        return np.nan_to_num(self.validation_losses(rule).mean(axis=1), nan=np.inf)

    def best_k(self, rule: Knn) -> int:
        return self.ks[self.validation_errors(rule).argmin()]

    def at(self, *ks: int) -> Neighborhoods:
        """The same case with only these K, so that the held-out rows need a shorter search."""
        return replace(self, ks=sorted(set(ks)))

    def losses_at(self, rule: Knn, k: int) -> np.ndarray:
        return self.case.losses(self.predictions(rule)[self.ks.index(k)])

    def losses_at_best(self, rule: Knn) -> np.ndarray:
        return self.at(k := self.best_k(rule)).losses_at(rule, k)


def ks_past_the_best(case: Case, metric: str, threads: int, n: int) -> list[int]:
    """Add values of K until the largest is clearly worse than the best, and two places after it.

    If the training rows run out before that, the last is n, with which K-NN only guesses.
    """
    ks = [*USUAL_K]
    for further in FURTHER_K:
        ks = [k for k in (*ks, *further) if k <= len(case.y)]
        losses = Neighborhoods(case, ks, metric, threads).validation_losses(Knn())
        gaps = losses[-1] - losses[best := losses.mean(axis=1).argmin()]
        if best < len(ks) - 2 and gaps.mean() >= 2 * gaps.std() / np.sqrt(len(gaps)):
            break
        if np.isnan(gaps).any() or 2 * ks[-1] > len(case.y):
            return [*ks, n]
    return ks


def fitted(rule: Fitter, case: Case) -> np.ndarray:
    x, y = case.points, case.y
    seed = int(np.random.default_rng([case.split.seed, case.split.fold]).integers(2**30))
    if case.task == "regression":
        return rule.regress(x, y, case.queries, seed).values
    # Some classifiers need the classes to be 0, 1, 2, ..., and give a tie to the lowest number.
    # Numbering them in the order of the shuffled rows makes that fair.
    classes = y[np.sort(np.unique(y, return_index=True)[1])]
    codes = np.zeros(y.max() + 1, np.int64)
    codes[classes] = np.arange(len(classes))
    return classes[rule.classify(x, codes[y], case.queries, seed)]


def guessing_losses(data: Data, truth: np.ndarray) -> np.ndarray:
    """The losses of always predicting the mean, or the commonest class, of the whole file.

    A guess from a split's training rows would do too badly: a class that happens to be common among
    them is rare among the held-out rows.
    """
    assert data.y is not None
    if data.task == "regression":
        return (data.y.mean() - truth) ** 2
    counts = np.bincount(data.y)
    commonest = np.flatnonzero(counts == counts.max())
    return 1 - np.isin(truth, commonest) / len(commonest)
