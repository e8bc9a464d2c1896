"""Least squares with an intercept."""

from collections.abc import Iterator

import numpy as np

from knnexp.estimation.estimator import Estimator, TrainingSets, Values
from knnexp.search.spot_check import require_same


class LeastSquares(Estimator):
    has_neighbors = False
    exclusion = "n < d + 3, where the EPE of least squares is not finite"

    def admits(self, d: int, n: int, k: int) -> bool:
        return n >= d + 3

    def at_origin(self, sets: TrainingSets) -> Iterator[Values]:
        for n, blocks, redo in sets.samples():
            products, first_set = np.zeros(()), []
            for block in blocks:
                rows = np.concatenate([np.ones_like(block[..., :1]), block], axis=2)
                products = products + rows.mT @ rows
                if redo:
                    first_set.append(rows[0].copy())
            # At the origin the prediction is the intercept.
            intercepts = np.linalg.solve(products[:, :-1, :-1], products[:, :-1, -1:])[:, 0, 0]
            if redo:
                design, y = np.hsplit(np.concatenate(first_set), [-1])
                plain = np.linalg.lstsq(design, y)[0][0]
                require_same("a prediction", intercepts[:1], plain, 1e-5 * abs(y).max())
            yield Values(n, np.array([1]), intercepts[None], int(redo))

    def fit_cost(self, d: int, n: int) -> tuple[float, float]:
        return 3e-9 * n * (d + 3) * (3 + d / 30) + 1e-10 * d**3, 3 * d**2
