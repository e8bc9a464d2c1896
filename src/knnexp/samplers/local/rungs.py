"""How many neighbours a local draw collects at each step, and the shape of its envelopes.

The plan of a run reads this, so it imports nothing heavy.
"""

import math
from bisect import bisect_left

from knnexp.distributions import GAUSSIANS, SHEET

# The metrics that can be sampled locally.
POWERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": math.inf}

# Each query collects this many neighbours in turn, whichever K are wanted: 1, 5, 11, 33, 101, ...
RUNGS = tuple(math.ceil(10 ** (step / 2)) | 1 for step in range(15))
# The neighbours that a group of queries holds at once.
GROUP = 2**17
# Past this share of the points, it pays to draw them all.
MOST_SHARE = 0.1

# Up to these d, a box wastes less time than an envelope of the metric's own power.
_BOXED = {1.0: 3, 2.0: 5, math.inf: math.inf}


def envelope_power(shape: str, d: int, p: float) -> float:
    if (shape, p) == (GAUSSIANS, 2):  # A normal times its own kind is the quickest to draw.
        return p
    return math.inf if shape == SHEET or d <= _BOXED[p] else p


def box_fill(shape: str, d: int, p: float) -> float:
    """Roughly, the share of a box that its ball fills."""
    d, p = (2, 2) if shape == SHEET else (d, p)
    return math.exp(d * math.lgamma(1 + 1 / p) - math.lgamma(1 + d / p))


def with_slack(rung: int) -> float:
    """How many points a ball should be expected to hold, so that few hold under `rung`."""
    return rung + 2.5 * math.sqrt(rung) - 1.5


def rungs_to(k: int) -> tuple[int, ...]:
    return RUNGS[: bisect_left(RUNGS, k) + 1]
