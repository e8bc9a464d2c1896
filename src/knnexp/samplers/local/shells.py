"""Choose the next ball around each query, and its envelope.

Any choice gives the same law. A good one wastes few candidates.
"""

import math
from typing import NamedTuple

import numpy as np

from knnexp.samplers.local.factors import exp, log
from knnexp.samplers.local.rungs import MOST_SHARE
from knnexp.samplers.local.spaces import Space, Tilt

# With this share of the points as candidates, it pays to draw them all.
MOST_CANDIDATES = 0.5
_LOG_SCALES = (-705.0, 8.0)
_NUDGE = 1e-4
_MOST_STEPS = 60


class Shell(NamedTuple):
    """For the queries in `rows`, a ball of radius `scale` × `reach`."""

    rows: np.ndarray
    scale: np.ndarray
    reach: np.ndarray
    # That a training point is a candidate: the mass M of the density times the envelope.
    chance: np.ndarray
    power: float
    tilt: Tilt

    def log_envelope(self, lengths: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """0 on the ball's surface, and more inside."""
        return (self.reach[owners] ** self.power - lengths**self.power) / self.power


def _try(
    space: Space, queries: np.ndarray, log_scale: np.ndarray, log_share: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By how much the log of the ball's share is too large, its slope, and the ball's size.

    The ball that wastes least has the candidates' mean of |u|^p as its size. That mean is the slope
    of the log mass against the log scale, and their variance follows from the curvature.
    """
    scales = exp(log_scale - _NUDGE * np.arange(3)[:, None]).reshape(-1, 1)
    here, less, least = space.tilt(np.concatenate([queries] * 3), scales).log_mass.reshape(3, -1)
    size, curvature = (here - less) / _NUDGE, (here - 2 * less + least) / _NUDGE**2
    slope = np.maximum(size + curvature / space.power, 1e-9)
    kept = space.fill / np.sqrt(1 + 2 * math.pi * slope / space.power)
    return here + size / space.power + log(kept) - log_share, slope, size


def _tune(
    space: Space, queries: np.ndarray, log_scale: np.ndarray, log_share: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log scale and the reach of balls that hold about this share, by Newton's method."""
    log_scale, reach, left = log_scale.copy(), np.ones(len(queries)), np.arange(len(queries))
    low, high = (np.full(len(queries), end) for end in _LOG_SCALES)
    for _ in range(_MOST_STEPS):
        now = log_scale[left]
        miss, slope, size = _try(space, queries[left], now, log_share[left])
        if space.power < math.inf:  # The radius can make up for a small miss by itself.
            reach[left] = np.maximum(size - space.power * miss, 0) ** (1 / space.power)
        low, high = np.where(miss < 0, now, low), np.where(miss < 0, high, now)
        step = now - miss / slope
        step = np.where((low < step) & (step < high), step, (low + high) / 2)
        is_off = abs(miss) > 1e-3 + 0.3 * np.sqrt(slope / space.power)
        left, low, high = left[is_off], low[is_off], high[is_off]
        log_scale[left] = step[is_off]
        if not len(left):
            break
    return log_scale, reach


def first_log_scale(space: Space, query: np.ndarray, share: float) -> float:
    """A start for all the queries, from that of one."""
    log_share = log([min(share, MOST_SHARE)])
    return _tune(space, query[None], log_share / len(query) - 1, log_share)[0].item()


def next_shells(
    space: Space, queries: np.ndarray, log_scale: np.ndarray, share: np.ndarray
) -> list[Shell]:
    """Balls that hold about this `share` of all points. Each search starts at `log_scale`."""
    rows, shells = np.flatnonzero(share < MOST_SHARE), []
    if len(rows):
        given = queries[rows], log_scale[rows], log(share[rows])
        # At the origin, all queries start alike.
        distinct = slice(1 if all((x == x[0]).all() for x in given) else None)
        found, reach = (
            np.resize(x, len(rows)) for x in _tune(space, *(x[distinct] for x in given))
        )
        scale = exp(found)
        tilt = space.tilt(queries[rows], scale[:, None])
        chance = exp(tilt.log_mass + reach**space.power / space.power)
        is_local = chance < MOST_CANDIDATES
        if not is_local.all():
            rows, scale, reach, chance = (x[is_local] for x in (rows, scale, reach, chance))
            tilt = space.tilt(queries[rows], scale[:, None])
        shells.append(Shell(rows, scale, reach, chance, space.power, tilt))
    if len(rows) < len(queries):
        shells.append(_everywhere(space, queries, np.setdiff1d(np.arange(len(queries)), rows)))
    return [shell for shell in shells if len(shell.rows)]


def _everywhere(space: Space, queries: np.ndarray, rows: np.ndarray) -> Shell:
    """The last shell. Its envelope is 1, and every point is a candidate."""
    own, ones = queries[rows], np.ones(len(rows))
    tilt = Tilt(0 * ones, lambda rng, owners: space.anywhere(rng, len(owners)) - own[owners])
    return Shell(rows, ones, math.inf * ones, ones, math.inf, tilt)
