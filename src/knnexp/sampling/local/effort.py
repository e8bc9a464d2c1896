"""What a local draw costs. Planning a run reads this, so it imports nothing heavy."""

import math
from bisect import bisect_left
from dataclasses import dataclass

CUBE, GAUSSIANS, SHEET = "cube", "gaussians", "sheet"
# Of the problems that can be sampled locally.
SHAPES = {"constant": CUBE, "ramp": CUBE, "waves": CUBE, "gaussians": GAUSSIANS, "manifold": SHEET}
POWERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": math.inf}

# Each query collects this many neighbours in turn, whichever K are wanted: 1, 5, 11, 33, 101, ...
RUNGS = tuple(math.ceil(10 ** (step / 2)) | 1 for step in range(15))
# The neighbours that a group of queries holds at once.
GROUP = 2**17
# Past this share of the points, it pays to draw them all.
MOST_SHARE = 0.1

# Up to these d, a box wastes less time than an envelope of the metric's own power.
_BOXED = {1.0: 3, 2.0: 5, math.inf: math.inf}
# To draw one, and to fit an envelope to it: by whether it is normal, and by the envelope's power.
_COORDINATE_SECONDS = {
    (False, 1.0): (1.7e-8, 2.3e-7),
    (False, 2.0): (1.7e-8, 3.2e-7),
    (False, math.inf): (3e-9, 1.5e-7),
    (True, 1.0): (6.8e-8, 1.5e-6),
    (True, 2.0): (1.2e-8, 2.4e-7),
    (True, math.inf): (6.7e-8, 1.4e-6),
}


def envelope_power(shape: str, d: int, p: float) -> float:
    if (shape, p) == (GAUSSIANS, 2):  # A normal times its own kind is the quickest to draw.
        return p
    return math.inf if shape == SHEET or d <= _BOXED[p] else p


def box_fill(shape: str, d: int, p: float) -> float:
    """Roughly, the share of a box that its ball fills."""
    d, p = (2, 2) if shape == SHEET else (d, p)
    return math.exp(d * math.lgamma(1 + 1 / p) - math.lgamma(1 + d / p))


def with_slack(rung: int) -> float:
    """So many expected points leave few queries short."""
    return rung + 2.5 * math.sqrt(rung) - 1.5


def local_values(k: int) -> float:
    """The most that a local draw holds in memory, beside its queries."""
    return 40 * max(GROUP, _rungs_to(k)[-1])


def _rungs_to(k: int) -> tuple[int, ...]:
    return RUNGS[: bisect_left(RUNGS, k) + 1]


@dataclass(frozen=True)
class Effort:
    """Of drawing locally for so many `queries` in each trial, with `together` in one call."""

    shape: str
    d: int
    p: float
    queries: int
    together: int

    def seconds(self, n: int, k: int) -> float:
        """For one trial. benchmarks/any_n.py shows how well `auto` does with these constants."""
        d, power = 2 if self.shape == SHEET else self.d, envelope_power(self.shape, self.d, self.p)
        to_draw, to_tune = _COORDINATE_SECONDS[self.shape == GAUSSIANS, power]
        candidate, call = 4e-8 + to_draw * d, 1.2e-3 / self.together
        if self.shape == SHEET:
            candidate += 3.5e-7 + 2.4e-8 * self.d * (self.p != 2)
        seconds = 1.8 * call
        for rung in _rungs_to(k):
            if with_slack(rung) >= MOST_SHARE * n:
                seconds += n * (3e-7 + 1e-8 * d)
                break
            points = 1.2 * with_slack(rung) + 0.3
            if power == math.inf:
                waste = 1 / box_fill(self.shape, d, self.p)
            else:  # Where the ball reaches far past the cube, less tilt is needed.
                waste = math.sqrt(1 + 2 * math.pi / (power / d + 0.5 / math.log(n / points)))
            seconds += points * (waste * candidate + 8e-8 + 8e-9 * d) + 1.5e-6 + to_tune * d + call
        return self.queries * seconds
