"""Find out from a user's function itself how high it jumps, and how often.

Short segments along the axes are halved again and again. A piece's *bend* is the difference between
the changes of f over its two halves. It shrinks with the piece, unless the piece holds a jump.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from knnexp.basics.errors import KnnexpError
from knnexp.distributions import CENTERED_CUBE, Distribution, Weighted
from knnexp.prediction.classes import classes_of
from knnexp.search import nearest_neighbors
from knnexp.study.batch import Batch
from knnexp.targets import Function

# These set the cost of a search: about 100,000 values of f, and at most 16 MB of points.
SEGMENTS, FOLLOWED, MOST_VALUES = 2**14, 2**8, 2**21
# So many segments should cross a plane, which gives the rate of crossing to about an eighth.
CROSSINGS = 64
# These bring a segment close to a float's last digit.
HALVINGS = 44
# The search keeps off the cube's faces, where f may have no value, even in float32.
INSIDE = 1 - 2**-20
# A rise of η within this share of the cube's edge counts as a jump. No pool would resolve it.
_STEEPEST = 1e-6
# Where there is only a sample, the boundary is looked for from so many of its points.
_PROBES = 256


def _length(d: int) -> float:
    """Of a segment in [-1, 1]^d. A longer one would more often step over a small region."""
    return min(2 * d * CROSSINGS / SEGMENTS, 1)


def _bends(
    f: Function, rng: np.random.Generator, d: int, radius: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each halving: the bends of some pieces of [-radius, radius]^d, and their weights.

    A weighted sum over the jumps among them estimates that over the jumps which a random point
    crosses when it moves a short way along each axis, for each `radius` of that way.
    """
    count, length = min(SEGMENTS, MOST_VALUES // d + 1), _length(d)
    points, rows = rng.uniform(-radius, radius, (count, d)), np.arange(count)

    def at(places: np.ndarray) -> np.ndarray:
        x = points[rows]
        x[np.arange(len(rows)), rows % d] = places
        return f(x)

    # Segments may stick out, so that a jump near a face is crossed as often as any other.
    starts = rng.uniform(-1 - length, 1, count)
    a, b = (radius * np.clip(end, -INSIDE, INSIDE) for end in (starts, starts + length))
    fa, fb, weights = at(a), at(b), np.full(count, d * (1 + length / 2) / (count * length))
    for _ in range(HALVINGS):
        middle = (a + b) / 2
        fm = at(middle)
        bends = abs((fb - fm) - (fm - fa))
        yield bends, weights
        # The bend shows a small jump on a slope, and the change shows the even steps of a stair.
        scores = [weights * (x / x.max()) ** 2 for x in (bends, abs(fb - fa)) if x.any()]
        chances = np.minimum(FOLLOWED * sum(score / score.sum() for score in scores), 1)
        if not len(kept := np.flatnonzero(rng.random(len(rows)) < chances)):
            yield np.zeros(1), np.zeros(1)
            return
        rows, weights = np.tile(rows[kept], 2), np.tile(weights[kept] / chances[kept], 2)
        halves = ((a, middle), (middle, b), (fa, fm), (fm, fb))
        a, b, fa, fb = (np.concatenate([left[kept], right[kept]]) for left, right in halves)


class Jumps:
    """Those that a batch's cells may meet. Each method gives an array (3, cells).

    Its rows are the highest jump, and bounds on the mean size and on the mean square of the jumps
    between a query and the points that predict it.
    """

    def __init__(self, f: Function, distribution: Distribution, batch: Batch) -> None:
        self._f, self._distribution, self.batch = f, distribution, batch
        self._found: dict[float, np.ndarray] = {}

    @cached_property
    def _spread(self) -> Callable[[np.ndarray], Weighted]:
        """For the user's own distribution, over the box around a sample of it."""
        if self._distribution.spread:
            return self._distribution.spread
        x = self._distribution.draw(self.batch.rng("jumps"), _PROBES, self.batch.d)
        return lambda u: (x.min(axis=0) + np.ptp(x, axis=0) * u, 1.0)

    def _placed(self, x: np.ndarray) -> np.ndarray:
        """From the cube [-1, 1]^d, in which the search goes, to the distribution."""
        if self._distribution.spread is CENTERED_CUBE.spread:  # This keeps tiny x exact.
            return x
        return self._spread((x + 1) / 2)[0]

    def f(self, x: np.ndarray) -> np.ndarray:
        return self._f(self._placed(x))

    def _by_halving(self, radius: float) -> np.ndarray:
        if radius not in self._found:
            found = []
            # The search closes in on a pole too, and ends when it gets no value there.
            with suppress(KnnexpError), np.errstate(all="ignore"):
                for bends, weights in _bends(self.f, self.batch.rng("jumps"), self.batch.d, radius):
                    found.append([bends.max(), (weights * bends).sum(), (weights * bends**2).sum()])
            self._found[radius] = np.array(found or [[0.0] * 3]).T
        return self._found[radius]

    def over_cube(self, n: int, ks: np.ndarray, is_near: bool, is_eta: bool = False) -> np.ndarray:
        """`is_near` says that a prediction comes from the K nearest points alone.

        Along an axis, they are on average within half the edge of a cube that holds K points. The
        whole edge leaves room for the sampling error of the search.
        """
        d, found = self.batch.d, self._by_halving(1.0)
        edges, halvings = np.full(len(ks), 2.0), HALVINGS
        if is_near:
            edges *= (ks / float(n)) ** (1 / d)
            # To K-NN, a rise that fits between two training points is a jump too.
            halvings = max(0, int(math.log2(_length(d) / 2) + math.log2(n) / d))
        if is_eta:  # The test points crowd into any rise that is less steep.
            halvings = max(halvings, int(math.log2(_length(d) / _STEEPEST)))
        highest, sizes, squares = found[:, min(halvings, found.shape[1] - 1)]
        return np.array([np.full(len(ks), highest), edges * sizes, edges * squares])

    def near_origin(self, n: int, ks: np.ndarray) -> np.ndarray:
        """As far out as the K-th neighbour lies with a chance above a float's precision."""
        d, rarity = self.batch.d, -math.log(np.finfo(float).eps)
        # Chernoff's bound on the share of the cube that it takes to hold K points.
        shares = (ks + rarity + np.sqrt(rarity * (2 * ks + rarity))) / float(n)
        # Of the balls with one volume, Manhattan's reaches the farthest along an axis.
        powers = np.ceil((np.log2(shares) + math.lgamma(d + 1) / math.log(2)) / d).clip(max=0)
        if self._placed(np.zeros((1, d))).any():  # The origin is not the middle of the search.
            powers *= 0
        highest = np.array([self._by_halving(2.0**power)[0, -1] for power in powers])
        return np.array([highest, highest, highest**2])


def at_boundary(x: np.ndarray, eta: np.ndarray, threads: int) -> float:
    """What a mistake costs right beside the Bayes boundary, as far as a sample shows that.

    The nearest point of another Bayes class lies at the boundary. There a smooth η is about ½.
    """
    chances = classes_of(eta).of_each(eta)
    best, squares = chances.argmax(axis=0), []
    for label in np.unique(best[:_PROBES]):
        own, others = np.flatnonzero(best[:_PROBES] == label), np.flatnonzero(best != label)
        if len(others):
            nearest = others[nearest_neighbors(x[others], x[own], 1, threads=threads)[1][:, 0]]
            squares += [(chances[:, nearest].max(axis=0) - chances[label, nearest]) ** 2]
    return math.sqrt(np.concatenate(squares).mean()) if squares else 0.0
