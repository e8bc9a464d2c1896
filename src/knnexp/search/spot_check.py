"""Recompute a few test points of every cell in a simple way, and stop the run if they differ.

Theory can check only the averages that it knows. This checks the search and the vote themselves,
on any problem and any data.
"""

import numpy as np
from numpy.typing import ArrayLike

from knnexp.basics.errors import KnnexpError

FEWEST_POINTS, MOST_POINTS = 4, 32
# How many coordinates the plain search may read for one cell, unless FEWEST_POINTS need more.
_BUDGET = 2**19
# With more coordinates than this, checking is so slow that only one point is checked.
_HUGE = 2**25


def points_to_redo(d: int, n: int) -> int:
    """How many test points to check. It never grows with n, so none joins the check late."""
    return 1 if n * d > _HUGE else min(max(_BUDGET // (n * d), FEWEST_POINTS), MOST_POINTS)


def require_same(what: str, found: ArrayLike, plain: ArrayLike, tolerance: float = 0) -> None:
    found, plain = np.asarray(found), np.asarray(plain)
    if found.shape != plain.shape:
        difference = f"has the shape {found.shape}, and {plain.shape}"
    elif (differs := ~(abs(found - plain) <= tolerance + 1e-12 * abs(plain))).any():
        difference = f"is {found[differs][0]:.12g}, and {plain[differs][0]:.12g}"
    else:
        return
    raise KnnexpError(
        f"the check failed: {what} {difference} when redone by a plain path. The two disagree, "
        "which is a fault in knnexp or in its installation."
    )
