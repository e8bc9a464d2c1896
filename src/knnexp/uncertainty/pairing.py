"""What a job keeps of its trials, so that two estimators can be paired up afterwards.

Trials are dealt into a bounded number of groups, and each gives a *pseudo-value*. These are as good
as independent, and have the trials' mean and SE. If the trials are few, they are the trials.
"""

import numpy as np

from knnexp.uncertainty.intervals import Estimate, of_mean, ratio
from knnexp.uncertainty.moments import Moments


class Groups:
    def __init__(self, cells: int, most: int) -> None:
        self.sums, self.trials = np.zeros((most, cells)), 0

    def add(self, values: np.ndarray) -> "Groups":
        """The next trials, (cells, trials)."""
        turns = self.trials + np.arange(values.shape[1])
        np.add.at(self.sums, turns % len(self.sums), values.T)
        self.trials += len(turns)
        return self

    def pseudo_values(self) -> np.ndarray:
        """(cells, groups)."""
        sums = self.sums[: self.trials].T.copy()
        sizes = np.bincount(np.arange(self.trials % len(sums.T)), minlength=len(sums.T))
        sizes += self.trials // len(sums.T)
        mean = sums.sum(axis=1, keepdims=True) / self.trials
        return (sums + (sizes.mean() - sizes) * mean) / sizes.mean()


def of_difference(gaps: np.ndarray, own: Estimate, other: Estimate) -> Estimate:
    """From the differences of two estimators' pseudo-values, and the estimate of each alone.

    A long tail that the trials may have missed in either one is also a tail of the difference.
    """
    value, se, low, high = of_mean(Moments.of(gaps))

    def stretch(side: Estimate) -> np.ndarray:
        lopsided = np.clip(ratio(side.high - side.value, side.value - side.low), 1, 9)
        return lopsided ** (np.minimum(ratio(side.se, se), 1) ** 2 / 2)

    return Estimate(
        value, se, value - (value - low) * stretch(other), value + (high - value) * stretch(own)
    )
