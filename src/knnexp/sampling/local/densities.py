"""The built-in problems, as a space of points and the odds at each."""

import numpy as np

from knnexp import problems
from knnexp.grid.batch import Batch
from knnexp.sampling.local.nearby import Value
from knnexp.sampling.local.spaces import Cube, Sheet, Space, TwoGaussians


def space_and_odds(
    problem: str, d: int, p: float, eta: float = 0, separation: float = 0
) -> tuple[Space, Value]:
    space, odds = {
        "constant": (Cube(d, p, -1), lambda x: np.full(len(x), eta)),
        "ramp": (Cube(d, p, 0), lambda x: x[:, 0]),
        "waves": (Cube(d, p, -1), problems.waves_eta),
        "gaussians": (
            TwoGaussians(d, p, separation),
            lambda x: problems.gaussians_eta(x, separation),
        ),
        "manifold": (Sheet(d, p), problems.waves_eta),
    }[problem]
    return space, lambda queries, offsets: odds(queries + offsets)


def queries_in(space: Space, batch: Batch, test_points: np.ndarray) -> np.ndarray:
    """Those of `manifold` are drawn again, as they were before the sheet was rolled up."""
    if isinstance(space, Sheet):
        return problems.waves(batch.rng("test"), len(test_points), 2)[0]
    return test_points
