"""Labels as probabilities. Two classes need one number, that of +1; M classes need an axis of M."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TwoClasses:
    count = 2

    def of_each(self, odds: np.ndarray) -> np.ndarray:
        """With the classes along a new first axis."""
        return np.array([1 - odds, odds])

    def certain(self, labels: np.ndarray | int) -> np.ndarray:
        return np.asarray(labels, float)

    def draw(self, odds: np.ndarray, dice: np.ndarray) -> np.ndarray:
        """Class codes, from uniform numbers."""
        return (dice < odds).astype(np.int64)

    def mistake(self, vote: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The chance that two independent labels differ."""
        return own * (1 - vote) + (1 - own) * vote

    def bayes_error(self, odds: np.ndarray) -> np.ndarray:
        return np.minimum(odds, 1 - odds)

    def closeness(self, odds: np.ndarray) -> np.ndarray:
        """The chance of the second likeliest class, over that of the likeliest."""
        second = abs(self.bayes_error(odds))  # A user's odds may be -0.0.
        return second / (1 - second)


@dataclass(frozen=True)
class ManyClasses:
    count: int

    def of_each(self, odds: np.ndarray) -> np.ndarray:
        return np.moveaxis(odds, -1, 0)

    def certain(self, labels: np.ndarray | int) -> np.ndarray:
        return np.equal.outer(labels, np.arange(self.count)).astype(float)

    def draw(self, odds: np.ndarray, dice: np.ndarray) -> np.ndarray:
        labels, below = np.zeros(dice.shape, np.int64), np.zeros(())
        for chance in self.of_each(odds)[:-1]:
            below = below + chance
            labels += dice >= below
        return labels

    def mistake(self, vote: np.ndarray, own: np.ndarray) -> np.ndarray:
        return (vote * (1 - own)).sum(axis=-1)

    def bayes_error(self, odds: np.ndarray) -> np.ndarray:
        return 1 - odds.max(axis=-1)

    def closeness(self, odds: np.ndarray) -> np.ndarray:
        second, first = abs(np.sort(odds, axis=-1)[:, -2:].T)
        return second / first


Classes = TwoClasses | ManyClasses


def classes_of(eta: np.ndarray) -> Classes:
    """From the odds of some points, as a problem returns them."""
    return TwoClasses() if eta.ndim == 1 else ManyClasses(eta.shape[1])


def mean_label(eta: np.ndarray) -> np.ndarray:
    """One number for each point, which jumps where its odds do."""
    return eta if eta.ndim == 1 else (eta * np.arange(eta.shape[1])).sum(axis=1)
