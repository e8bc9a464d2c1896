"""Each query gets a training set of its own, of which only the nearest points are ever drawn."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from knnexp.prediction.knn import Streams
from knnexp.samplers.local.factors import binomial, log
from knnexp.samplers.local.rungs import GROUP, RUNGS, with_slack
from knnexp.samplers.local.shells import Shell, first_log_scale, next_shells
from knnexp.samplers.local.spaces import Space
from knnexp.search.metrics import Minkowski
from knnexp.search.spot_check import require_same
from knnexp.study.batch import Batch

# From queries and offsets, both (m, d): η, or the change of a target, at the points so given.
Value = Callable[[np.ndarray, np.ndarray], np.ndarray]

# Numbers drawn at once. They should stay in the cache.
BLOCK = 2**16


class Nearby(NamedTuple):
    """The neighbours of the queries in `rows`, for these `ks`. Arrays are (queries, K)."""

    rows: slice
    ks: np.ndarray
    rng: Streams
    # The queries to redo by a plain path.
    redo: range
    distances: np.ndarray
    values: np.ndarray = np.empty(0)
    # A uniform number for each, from which to draw its label.
    dice: np.ndarray = np.empty(0)


class _Balls(NamedTuple):
    """For each query, the ball in which all its training points are known."""

    queries: np.ndarray
    radius: np.ndarray
    # How many points it holds, how many it was meant to, and its envelope's scale.
    held: np.ndarray
    expected: np.ndarray
    log_scale: np.ndarray
    # Their distances, values and dice, (fields, queries, points). A short row ends in infinities.
    points: np.ndarray

    def part(self, rows: slice) -> _Balls:
        own = [field[rows].copy() for field in self[:-1]]
        return _Balls._make([*own, self.points[:, rows]])


def _padded(counts: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From (fields, points), with the points of one query after another."""
    if (counts == counts[0]).all():
        return points.reshape(len(points), len(counts), counts[0])
    padded = np.full((len(points), len(counts), counts.max()), np.inf)
    is_point = np.arange(counts.max()) < counts[:, None]
    for field, own in zip(padded, points, strict=True):
        field[is_point] = own
    return padded


def _nearest(points: np.ndarray, k: int) -> np.ndarray:
    order = np.argsort(points[0], axis=1)[:, :k]
    order += points.shape[2] * np.arange(len(order))[:, None]
    return points.reshape(len(points), -1).take(order, axis=1)


@dataclass(frozen=True)
class LocalSets:
    """Training sets of n points of a `space`."""

    batch: Batch
    space: Space
    n: int
    value: Value | None = None
    with_dice: bool = False
    # Of the value at one point. It is (M,) for the odds of M classes.
    value_shape: tuple[int, ...] = ()
    # How many neighbours each query collects in turn.
    rungs: tuple[int, ...] = RUNGS

    @property
    def _value_fields(self) -> int:
        return math.prod(self.value_shape) if self.value else 0

    @property
    def redone(self) -> int:
        """How many of the first queries a plain path confirms. A group may hold just one."""
        return min(self.batch.points_to_redo(1), 1)

    def summarize(
        self, queries: np.ndarray, ks: np.ndarray, summary: Callable[[Nearby], np.ndarray]
    ) -> np.ndarray:
        """Join the summaries of the groups, each (..., its ks, its queries), into one array."""
        start = first_log_scale(self.space, queries[0], with_slack(1) / self.n)
        zeros = np.zeros(len(queries))
        no_points = np.empty((1 + self._value_fields + self.with_dice, len(queries), 0))
        balls, whole = _Balls(queries, zeros, zeros, zeros, zeros + start, no_points), None
        for found in self._climb(balls, 0, 0, ks):
            part = summary(found)
            whole = np.empty((*part.shape[:-2], len(ks), len(queries))) if whole is None else whole
            whole[..., ks.searchsorted(found.ks), found.rows] = part
            if found.ks[-1] == ks[-1]:
                self.batch.advance(self.batch.trials * len(found.distances) / len(queries))
            del found  # Or a million neighbours would be held while the next are drawn.
        assert whole is not None
        return whole

    def _climb(self, balls: _Balls, first: int, step: int, ks: np.ndarray) -> Iterator[Nearby]:
        """Up the rungs, in ever smaller groups. No group's stream depends on the K asked for."""
        rung = self.rungs[step]
        size = max(1, GROUP // max(rung, balls.queries.shape[1]))
        here, above = ks[ks <= rung], ks[ks > rung]
        for start in range(0, len(balls.queries), size):
            group = balls.part(slice(start, start + size))
            rows = slice(first + start, first + start + len(group.queries))
            rng, redo = partial(self._rng, step, rows.start), 0 if rows.start else self.redone
            group = self._fill(group, min(rung, self.n), rng, redo)
            if len(here):
                yield Nearby(rows, here, rng, range(redo), *self._fields(group.points, here[-1]))
            if len(above):
                yield from self._climb(group, rows.start, step + 1, above)

    def _fields(self, points: np.ndarray, k: int) -> Sequence[np.ndarray]:
        """The distances, values and dice of the k nearest."""
        fields, end = _nearest(points, k), 1 + self._value_fields
        if not self.value_shape:
            return [*fields]
        return [fields[0], np.stack([*fields[1:end]], axis=-1), *fields[end:]]

    def _rng(self, step: int, first: int, purpose: str) -> Generator:
        return self.batch.rng(f"{purpose} {self.n:.17g} {step} {first}")

    def _fill(self, balls: _Balls, wanted: int, rng: Streams, redo: int) -> _Balls:
        """Widen the balls, shell by shell, until each holds so many points."""
        parts, streams = [balls.points], (rng("local"), rng("dice") if self.with_dice else None)
        while len(short := np.flatnonzero(balls.held < wanted)):
            held, expected = balls.held[short], balls.expected[short]
            # Where a ball held fewer than expected, the next one may too.
            expected += (with_slack(wanted) - held) * (expected + 4) / (held + 4)
            balls.expected[short] = expected
            queries, log_scale = balls.queries[short], balls.log_scale[short]
            for shell in next_shells(self.space, queries, log_scale, expected / float(self.n)):
                parts += self._add(balls, shell._replace(rows=short[shell.rows]), *streams, redo)
        return balls._replace(points=np.concatenate(parts, axis=2))

    def _add(
        self, balls: _Balls, shell: Shell, rng: Generator, dice: Generator | None, redo: int
    ) -> list[np.ndarray]:
        """The training points between each old ball and the new one."""
        rows, parts = shell.rows, []
        queries, inner = balls.queries[rows], balls.radius[rows]
        unplaced = float(self.n) - balls.held[rows]
        while (candidates := binomial(rng, unplaced, shell.chance)).any():
            unplaced, counts, found = np.zeros(len(rows)), np.zeros(len(balls.held), int), []
            for owners, offsets, distances in self._in_ball(shell, queries, candidates, rng):
                # The old ball's points are all known. One that lands there is placed afresh.
                is_old = distances < inner.take(owners)
                unplaced += np.bincount(owners.compress(is_old), minlength=len(rows))
                new = np.flatnonzero(~is_old)
                owners, fields = owners.take(new), [distances.take(new)]
                counts[rows] += np.bincount(owners, minlength=len(rows))
                at = queries.take(owners, axis=0)
                offsets = offsets.take(new, axis=0) * shell.scale.take(owners)[:, None]
                if self.value:
                    values = self.value(at, offsets) if len(new) else np.empty(0)
                    fields.extend(values.reshape(len(new), self._value_fields).T)
                found.append([*fields, dice.random(len(new))] if dice else fields)
                if len(checked := np.flatnonzero(rows[owners[:100]] < redo)):
                    self._check(at[checked], offsets[checked], fields[0][checked])
            balls.held[:] += counts
            parts.append(_padded(counts, np.hstack(found)))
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
            is_kept = lengths <= shell.reach.take(owners)
            if shell.power < np.inf:
                luck = rng.standard_exponential(len(owners))
                is_kept &= shell.log_envelope(lengths, owners) < luck
            kept = np.flatnonzero(is_kept)
            owners = owners.take(kept)
            yield owners, offsets.take(kept, axis=0), lengths.take(kept) * shell.scale.take(owners)
            self.batch.advance(0)

    def _check(self, queries: np.ndarray, offsets: np.ndarray, distances: np.ndarray) -> None:
        points, queries = self.space.embed(queries + offsets), self.space.embed(queries)
        plain = Minkowski(self.space.p).between(points, queries)
        require_same("a neighbour's distance", distances, plain, 1e-13 * self.space.d)
