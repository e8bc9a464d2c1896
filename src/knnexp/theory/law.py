"""What theory knows about one trial, and how surprising a mean of trials is."""

import math
from dataclasses import dataclass

import numpy as np


def _relative_entropy(p: float, q: float) -> float:
    return p * math.log(p / max(q, 1e-300)) if p > 0 else 0.0


@dataclass(frozen=True)
class Law:
    """A random number with this mean, at most this SD, and values in [low, high].

    An unbounded number is cut off where less than 1e-14 of its probability lies beyond.
    """

    mean: float
    sd: float
    low: float
    high: float
    # The size of the numbers that it is worked out from, by which its rounding goes.
    scale: float = 1.0

    @property
    def variance(self) -> float:
        return self.sd**2

    def times(self, factor: float) -> Law:
        """For a tiny number, whose powers would underflow unless they are taken before this."""
        return Law(*(factor * part for part in vars(self).values()))

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> Law:
        """The law given by quadrature nodes and weights that sum to 1."""
        nearest = values[abs(values).argmin()]  # Measured from it, a tiny mean keeps its digits.
        mean = nearest + np.sum(weights * (values - nearest))
        sd = math.sqrt(np.sum(weights * (values - mean) ** 2))
        return cls(float(mean), sd, float(values.min()), float(values.max()))

    @classmethod
    def share(cls, probability: float) -> Law:
        """A coin. Nothing else in [0, 1] with this mean varies more."""
        return cls(probability, math.sqrt(probability * (1 - probability)), 0.0, 1.0)

    def squared_about(self, center: float, third: float, fourth: float) -> Law:
        """The law of (X - center)², given the third and fourth central moments of X."""
        offset = self.mean - center
        variance = 4 * offset**2 * self.variance + 4 * offset * third + fourth - self.variance**2
        farthest = max(self.high - center, center - self.low)
        return Law(self.variance + offset**2, math.sqrt(max(variance, 0.0)), 0.0, farthest**2)

    def chance_of_gap(self, gap: float, count: float) -> float:
        """An upper bound on P(|mean of `count` independent copies - self.mean| >= gap).

        It is Chernoff's bound for the worst such law, which has two points (Hoeffding, 1963).
        It assumes no bell curve, so it holds for one trial and for heavy tails.
        """
        if gap <= 0:
            return 1.0
        chance = 0.0
        for reach in (self.high - self.mean, self.mean - self.low):
            if gap <= reach:
                unit = math.hypot(self.sd, reach)
                far, near = (self.sd / unit) ** 2, (reach / unit) ** 2
                seen = far + (gap / unit) * (reach / unit)
                divergence = _relative_entropy(seen, far) + _relative_entropy(1 - seen, near)
                chance += math.exp(-count * max(divergence, 0))
        return min(chance, 1.0)
