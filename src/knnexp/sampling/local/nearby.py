"""Each query gets a training set of its own, of which only the nearest points are ever drawn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from knnexp.grid.batch import Batch
from knnexp.sampling.local.arithmetic import binomial, log
from knnexp.sampling.local.effort import GROUP, RUNGS, with_slack
from knnexp.sampling.local.shells import Shell, first_log_scale, next_shells
from knnexp.sampling.local.spaces import Space
from knnexp.search.metrics import Minkowski
from knnexp.search.spot_check import require_same

# From queries and offsets, both (m, d): η, or the change of a target, at the points so given.
Value = Callable[[np.ndarray, np.ndarray], np.ndarray]

# Numbers drawn at once. They should stay in the cache.
BLOCK = 2**16


class Nearby(NamedTuple):
    """The neighbours of the queries in `rows`, for these `ks`. Arrays are (queries, K)."""

    rows: slice
    ks: np.ndarray
    distances: np.ndarray
    values: np.ndarray
    # A uniform number for each, from which to draw its label.
    dice: np.ndarray
    rng: Callable[[str], Generator]
    # The queries to redo by a plain path.
    redo: range


class _Balls(NamedTuple):
    """For each query, the ball in which all its training points are known."""

    queries: np.ndarray
    radius: np.ndarray
    # How many points it holds, how many it was meant to, and its envelope's scale.
    held: np.ndarray
    expected: np.ndarray
    log_scale: np.ndarray
    # (queries, points, 3): distance, value and die. Rows are filled up with infinity.
    points: np.ndarray


def _padded(rows: np.ndarray, points: np.ndarray, queries: int) -> np.ndarray:
    """Points that come in the order of their queries' `rows`, as in `_Balls`."""
    counts = np.bincount(rows, minlength=queries)
    padded = np.full((queries, counts.max(), 3), np.inf)
    padded[np.arange(counts.max()) < counts[:, None]] = points
    return padded


@dataclass(frozen=True)
class LocalSets:
    """Training sets of n points of a `space`."""

    batch: Batch
    space: Space
    n: int
    value: Value | None = None
    # Tells apart several sets of one batch at the same queries.
    name: str = ""

    @property
    def redone(self) -> int:
        """How many of the first queries a plain path confirms. A group may hold just one."""
        return min(self.batch.points_to_redo(1), 1)

    def summarize(
        self, queries: np.ndarray, ks: np.ndarray, summary: Callable[[Nearby], np.ndarray]
    ) -> np.ndarray:
        """Join the summaries of the groups, each (..., its ks, its queries), into one array."""
        start = first_log_scale(self.space, queries[0], with_slack(1) / self.n)
        zeros, no_points = np.zeros(len(queries)), np.empty((len(queries), 0, 3))
        balls, whole = _Balls(queries, zeros, zeros, zeros, zeros + start, no_points), None
        for found in self._climb(balls, 0, 0, ks):
            part = summary(found)
            whole = np.empty((*part.shape[:-2], len(ks), len(queries))) if whole is None else whole
            whole[..., ks.searchsorted(found.ks), found.rows] = part
        assert whole is not None
        return whole

    def _climb(self, balls: _Balls, first: int, step: int, ks: np.ndarray) -> Iterator[Nearby]:
        """Up the rungs, in ever smaller groups. No group's stream depends on the K asked for."""
        rung, size = RUNGS[step], max(1, GROUP // max(RUNGS[step], balls.queries.shape[1]))
        here, above = ks[ks <= rung], ks[ks > rung]
        for start in range(0, len(balls.queries), size):
            group = _Balls(*(field[start : start + size].copy() for field in balls))
            rows = slice(first + start, first + start + len(group.queries))

            def rng(purpose: str, key: str = f"{self.name} {step} {rows.start}") -> Generator:
                return self.batch.rng(f"{purpose} {self.n:.17g} {key}")

            redo = range(self.redone if rows.start == 0 else 0)
            group = self._fill(group, min(rung, self.n), rng("local"), len(redo))
            if len(here):
                distances, values, dice = np.moveaxis(group.points[:, : here[-1]], -1, 0).copy()
                yield Nearby(rows, here, distances, values, dice, rng, redo)
            if len(above):
                yield from self._climb(group, rows.start, step + 1, above)
            else:
                self.batch.advance(len(group.queries))

    def _fill(self, balls: _Balls, wanted: int, rng: Generator, checked: int) -> _Balls:
        """Widen the balls, shell by shell, until each holds so many points. Then sort those."""
        parts = [balls.points]
        while len(short := np.flatnonzero(balls.held < wanted)):
            held, expected = balls.held[short], balls.expected[short]
            # Where a ball held fewer than expected, the next one may too.
            expected += (with_slack(wanted) - held) * (expected + 4) / (held + 4)
            balls.expected[short] = expected
            queries, log_scale = balls.queries[short], balls.log_scale[short]
            for shell in next_shells(self.space, queries, log_scale, expected / float(self.n)):
                parts += self._add(balls, shell._replace(rows=short[shell.rows]), rng, checked)
        points = np.hstack(parts)
        nearest = np.argsort(points[..., 0], axis=1)[:, : int(balls.held.max())]
        nearest += points.shape[1] * np.arange(len(points))[:, None]
        return balls._replace(points=points.reshape(-1, 3).take(nearest, axis=0))

    def _add(self, balls: _Balls, shell: Shell, rng: Generator, checked: int) -> list[np.ndarray]:
        """The training points between each old ball and the new one."""
        rows, parts = shell.rows, []
        queries, inner = balls.queries[rows], balls.radius[rows]
        unplaced = float(self.n) - balls.held[rows]
        while (candidates := binomial(rng, unplaced, shell.chance)).any():
            unplaced, found = np.zeros(len(rows)), []
            for owners, offsets, distances in self._in_ball(shell, queries, candidates, rng):
                # The old ball's points are all known. One that lands there is placed afresh.
                is_old = distances < inner[owners]
                unplaced += np.bincount(owners[is_old], minlength=len(rows))
                new = np.flatnonzero(~is_old)
                owners, points = owners[new], np.zeros((len(new), 3))
                points[:, 0], points[:, 2] = distances[new], rng.random(len(new))
                if len(new) and (self.value or checked):
                    at = queries.take(owners, axis=0)
                    offsets = offsets.take(new, axis=0) * shell.scale[owners, None]
                    points[:, 1] = self.value(at, offsets) if self.value else 0
                    redo = np.flatnonzero(rows[owners[:100]] < checked)
                    self._check(at[redo], offsets[redo], points[redo, 0])
                found.append((rows[owners], points))
            owners, points = map(np.concatenate, zip(*found, strict=True))
            balls.held[:] += np.bincount(owners, minlength=len(balls.held))
            parts.append(_padded(owners, points, len(balls.held)))
        balls.radius[rows] = np.maximum(inner, shell.scale * shell.reach)
        balls.log_scale[rows] = log(shell.scale)
        return parts

    def _in_ball(
        self, shell: Shell, queries: np.ndarray, candidates: np.ndarray, rng: Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Draw the candidates, and keep each one inside the ball with the chance 1 / envelope."""
        ends, step = np.cumsum(candidates), max(1, BLOCK // self.space.width)
        for start in range(0, ends[-1], step):
            counts = np.diff(ends.clip(start, start + step), prepend=start)
            owners = np.repeat(np.arange(len(ends)), counts)
            offsets = shell.tilt.draw(rng, owners)
            lengths = self.space.lengths(offsets, owners, queries, shell.scale)
            is_kept = lengths <= shell.reach[owners]
            if shell.power < np.inf:
                is_kept &= shell.log_envelope(lengths, owners) < rng.standard_exponential(
                    len(owners)
                )
            kept = np.flatnonzero(is_kept)
            owners = owners[kept]
            yield owners, offsets.take(kept, axis=0), lengths[kept] * shell.scale[owners]
            self.batch.advance(0)

    def _check(self, queries: np.ndarray, offsets: np.ndarray, distances: np.ndarray) -> None:
        if len(queries):
            points, queries = self.space.embed(queries + offsets), self.space.embed(queries)
            plain = Minkowski(self.space.p).between(points, queries)
            require_same("a neighbour's distance", distances, plain, 1e-13 * self.space.d)
