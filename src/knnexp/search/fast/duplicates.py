"""Leaving out the rows that have k earlier copies. Such a row is never among the k nearest."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from knnexp.search.compiled import at, inlined_step, lean_kernel
from knnexp.search.fast.lanes import LANES, counting_from, lane_sum, load_first, spread
from knnexp.search.fast.shortlist import NO_ROW
from knnexp.search.plain import Best

MOST_SLOTS = 2**22
TRIES = 8  # A row that finds no hash slot in this many tries counts as new, and so is kept.
COLLISIONS = 8  # If a sample has this many pairs of copies, the whole block is checked.


def first_copies(block: np.ndarray, k: int) -> np.ndarray | None:
    """The rows with fewer than k earlier copies, or None if it does not pay to drop the others."""
    n, many = len(block), 2 * k + 4
    if n < 4 * many:
        return None
    # If a row has `many` copies on average, a sample of this size holds that many pairs of them.
    size = math.ceil(math.sqrt(2 * COLLISIONS * n / many))
    if _earlier_copies(block, size).sum() < COLLISIONS:
        return None
    rows = np.flatnonzero(_earlier_copies(block, n) < k)
    return rows if len(rows) < n else None


@contextmanager
def renumbered(best: Best, first_row: int, rows: np.ndarray) -> Iterator[None]:
    """After a search of only these `rows`, give the new neighbours their original row numbers."""
    yield
    is_new = (best[1] >= first_row) & (best[1] != NO_ROW)
    best[1][is_new] = first_row + rows[best[1][is_new] - first_row]


def _earlier_copies(block: np.ndarray, size: int) -> np.ndarray:
    slots = np.zeros((min(MOST_SLOTS, 2 << size.bit_length()), 2), np.int32)
    counts = np.empty(size, np.int32)
    _count(block, slots, counts)
    return counts


@inlined_step
def _scrambled(number: Any) -> Any:
    mixed = at(number) * at(0x9E3779B97F4A7C15)
    return np.int64((mixed ^ mixed >> at(29)) * at(0xBF58476D1CE4E5B9) >> at(33))


@inlined_step
def _hash(block: np.ndarray, row: int) -> int:
    d, total = block.shape[1], spread(0.0)
    weights = spread(1.0) / (counting_from(0) + spread(math.pi))
    for j in range(0, d, LANES):
        # The factor gives each column a weight of its own.
        total = total * spread(1 - math.e / 1000) + load_first(block, row * d + j, d - j) * weights
    return _scrambled(np.float64(lane_sum(total)).view(np.int64))


@inlined_step
def _are_equal(block: np.ndarray, row: int, other: int) -> bool:
    d = block.shape[1]
    for j in range(0, d, LANES):
        a, b = load_first(block, row * d + j, d - j), load_first(block, other * d + j, d - j)
        if (a <= b) & (b <= a) != 2**LANES - 1:
            return False
    return True


@lean_kernel
def _count(block: np.ndarray, slots: np.ndarray, counts: np.ndarray) -> None:
    """Count the earlier copies of each row, or within a random sample if `counts` is shorter.

    A slot of the hash table holds a row, and how often it was seen.
    """
    n = len(block)
    for i in range(len(counts)):
        row = i if len(counts) == n else _scrambled(i) % n
        home, counts[i] = _hash(block, row), 0
        for place in range(home, home + TRIES):
            slot = at(place & (len(slots) - 1))
            if not slots[slot, 1]:
                slots[slot, 0] = row
            elif not _are_equal(block, row, slots[slot, 0]):
                continue
            counts[i] = slots[slot, 1]
            slots[slot, 1] += 1
            break
