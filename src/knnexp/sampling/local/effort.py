"""What a local draw costs. Planning a run reads this, so it imports nothing heavy."""

import math

POWERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": math.inf}
# Up to these d, a box wastes less time than an envelope of the metric's own power.
_BOXED = {1.0: 3, 2.0: 5, math.inf: math.inf}
# Each query collects this many neighbours in turn, whichever K are asked for: 1, 5, 11, 33, 101, ...
RUNGS = tuple(math.ceil(10 ** (step / 2)) | 1 for step in range(15))


def envelope_power(d: int, p: float) -> float:
    return math.inf if d <= _BOXED[p] else p


def box_fill(d: int, p: float) -> float:
    """The share of a box that its ball fills."""
    return math.exp(d * math.lgamma(1 + 1 / p) - math.lgamma(1 + d / p))


def with_slack(rung: int) -> float:
    """So many expected points leave few queries short."""
    return rung + 2.5 * math.sqrt(rung) - 1.5
