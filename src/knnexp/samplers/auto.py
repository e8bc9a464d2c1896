"""The key `sampling`, and the rule by which `auto` draws a cell in full or locally.

The rule compares two prices, each about the nanoseconds that a trial once took. They decide which
random numbers a cell gets, so they are fixed: changing one would change published results. The
estimates of a job's time are in `runs/costs.py`, and are free to be retuned.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from knnexp.basics.text import in_full
from knnexp.distributions import GAUSSIANS, SHEET, Distribution
from knnexp.samplers.local.rungs import (
    MOST_SHARE,
    POWERS,
    box_fill,
    envelope_power,
    rungs_to,
    with_slack,
)
from knnexp.study.keys import MOST_DRAWN_POINTS, one_of
from knnexp.study.simulation import AUTO, FULL, LOCAL, Cell

Sampling = Annotated[
    str,
    one_of("sampling", (AUTO, FULL, LOCAL)),
    Field(description="`full` draws all n points, `local` the near ones, `auto` the faster."),
]

# One full draw serves every n and K, so local sampling has to be clearly the cheaper.
HEAD_START = 1.2
# To draw one coordinate, and to fit an envelope to it. The key says whether the coordinate is
# normal, and gives the envelope's power.
_COORDINATE_PRICES = {
    (False, 1.0): (17, 230),
    (False, 2.0): (17, 320),
    (False, math.inf): (3, 150),
    (True, 1.0): (68, 1500),
    (True, 2.0): (12, 240),
    (True, math.inf): (67, 1400),
}


@dataclass(frozen=True, kw_only=True)
class PricedSampler(ABC):
    # The study's keys.
    sampling: str
    metric: str
    trials: int
    # None if the density is not known.
    distribution: Distribution | None
    queries: int = 1
    # What rules local sampling out, beside the metric and the density.
    obstacle: str = ""
    # Paired differences are more precise when the estimators share all the points.
    is_compared: bool = False

    @abstractmethod
    def batch_size(self, d: int, is_local: bool) -> int: ...

    @abstractmethod
    def full_price(self, d: int, n: int, k: int) -> float:
        """For one trial of this cell alone."""

    def local_price(self, d: int, n: int, k: int) -> float:
        assert self.distribution and self.distribution.shape
        shape, p = self.distribution.shape, POWERS[self.metric]
        own_d, power = self.distribution.own_dimension or d, envelope_power(shape, d, p)
        to_draw, to_fit = _COORDINATE_PRICES[shape == GAUSSIANS, power]
        candidate = 40 + to_draw * own_d + (350 + 24 * d * (p != 2) if shape == SHEET else 0)
        call = 1.2e6 / (self.queries * self.batch_size(d, True))
        price = 1.8 * call
        for rung in rungs_to(k):
            if with_slack(rung) >= MOST_SHARE * n:
                price += n * (300 + 10 * own_d)
                break
            points = 1.2 * with_slack(rung) + 0.3
            if power == math.inf:
                waste = 1 / box_fill(shape, own_d, p)
            else:  # Where the ball reaches far past the cube, fewer candidates are wasted.
                waste = math.sqrt(1 + 2 * math.pi / (power / own_d + 0.5 / math.log(n / points)))
            price += points * (waste * candidate + 80 + 8 * own_d) + 1500 + to_fit * own_d + call
        return self.queries * price

    def _why_not_local(self) -> str:
        if self.distribution is None:
            return "your own problem, whose density is not known"
        if not self.distribution.shape:
            return self.distribution.title
        return self.obstacle or ("" if self.metric in POWERS else f"the metric {self.metric}")

    def _fixed_way(self) -> str | None:
        if self.sampling != AUTO:
            return self.sampling
        return FULL if self.is_compared or self._why_not_local() else None

    def way(self, cell: Cell) -> str:
        """It depends on the cell alone, and is the same on every machine."""
        if fixed := self._fixed_way():
            return fixed
        d, n, k = cell["d"], cell["n"], cell["K"]
        if n > MOST_DRAWN_POINTS:
            return LOCAL
        return LOCAL if HEAD_START * self.local_price(d, n, k) < self.full_price(d, n, k) else FULL

    def require_possible(self, n: int) -> None:
        obstacle = self._why_not_local()
        if obstacle and self.sampling == LOCAL:
            raise ValueError(f"`sampling: local` does not work with {obstacle}. Use `auto`.")
        if n > MOST_DRAWN_POINTS and self._fixed_way() == FULL:
            why = "the study asks for. Give `sampling: auto`"
            if self.is_compared:
                why = "is the default under `compare_to`. Give `sampling: local`"
            raise ValueError(
                f"n = {in_full(n)} is past the limit of {in_full(MOST_DRAWN_POINTS)} for sampling "
                f"in full, which {f'is needed for {obstacle}' if obstacle else why}."
            )


def _redone(d: int, n: int) -> int:
    return 1 if n * d > 2**25 else min(max(2**19 // (n * d), 4), 32)


def _recheck_price(d: int, n: int) -> float:
    """Of the plain search that confirms a few test points, once for each seed."""
    return _redone(d, n) * (2e5 + n * (12 + 4 * d))


def one_query_price(d: int, n: int, k: int, batch: int, trials: int, has_target: bool) -> float:
    """Many training sets are drawn side by side in blocks, and the nearest of each are merged."""
    merges = math.ceil(n * batch * d / min(2**21, max(2**17, 96 * k * batch * d)))
    merge = k * (130 + 20 * d * has_target) + 6e5 / batch
    recheck = min(1, batch / _redone(d, n)) * _recheck_price(d, n) / trials
    return n * (3.6 + 2.7 * d) + merges * merge + recheck


def search_price(d: int, n: int, k: int, own_dimension: int | None = None) -> float:
    """For each query: the cheaper of a scan and a tree."""
    by_scan = n * (0.18 + 0.015 * d) + 58 * k * (1 + d / 500) * math.log1p(n / k)
    by_tree = (60 + 400 * k**0.53) * 1.4 ** min(own_dimension or d, 40) * (1 + d / 32)
    return min(by_scan, by_tree * (1 + n / 400_000))


def many_queries_price(d: int, n: int, point: float, searches: float, rechecks: float) -> float:
    """One training set is drawn in blocks that grow fourfold, and its last block is drawn whole."""
    last = min(2**21 / d, 1024 * 4 ** math.floor(math.log(1 + 3 * (n - 1) / 1024, 4)))
    rows = n + last / 2 if last == 2**21 / d else (4 * last - 1024) / 3
    return rows * point + 3 * n + searches + 7e5 + rechecks * _recheck_price(d, n)


def point_price(name: str, d: int) -> float:
    """To draw a point of the problem or distribution of this name, with its odds or its value."""
    known = {"constant": (1.3, 20), "ramp": (1.3, 20), "waves": (1.3, 90), "target": (3, 60)}
    known |= dict.fromkeys(("cube", "unit_cube"), known["waves"])
    coordinate, value = known.get(name, (7.5, 90))
    return coordinate * d + value
