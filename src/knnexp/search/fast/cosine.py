"""Cosine distances of eight pairs, with the bits of `Cosine.between`."""

from typing import Any, NamedTuple

import numpy as np

from knnexp.search.fast.distance import columns_of
from knnexp.search.fast.lanes import LANES, larger, smaller, spread, square_roots, where
from knnexp.search.metrics import NEARLY_PARALLEL, NOISE, RESCALING, RESCALINGS, SAFE, TINY


class Angle(NamedTuple):
    """How kernels know the cosine metric."""

    nearly_parallel: float = NEARLY_PARALLEL


def cosine_distances(
    train: np.ndarray, queries: np.ndarray, pairs: np.ndarray, d: int, metric: Angle
) -> Any:
    zero, one, safe, least = spread(0.0), spread(1.0), spread(SAFE), spread(1 / SAFE)
    up, down = spread(RESCALING), spread(1 / RESCALING)
    a_scale = b_scale = one
    for rescalings in range(RESCALINGS + 1):
        aa = ab = bb = zero
        for column in range(0, d, LANES):
            rows = columns_of(train, pairs, 0, column, d - column)
            asked = columns_of(queries, pairs, 1, column, d - column)
            for j in range(LANES):
                a, b = rows[j] * a_scale, asked[j] * b_scale
                aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
        odd = (least > smaller(aa, bb)) | (larger(aa, bb) > safe)
        if not odd or rescalings == RESCALINGS:
            break
        a_scale = a_scale * where(least > aa, up, where(aa > safe, down, one))
        b_scale = b_scale * where(least > bb, up, where(bb > safe, down, one))
    cos = smaller(square_roots(ab * ab / larger(aa * bb, spread(TINY))), one)
    cos = where(zero > ab, zero - cos, cos)
    near = abs(cos) > spread(metric.nearly_parallel)
    if not near:
        return one - cos
    total = zero
    for column in range(0, d, LANES):
        rows = columns_of(train, pairs, 0, column, d - column)
        asked = columns_of(queries, pairs, 1, column, d - column)
        for j in range(LANES):
            across = rows[j] * a_scale * bb - asked[j] * b_scale * ab
            total = total + across * across
    sin_squared = total / (aa * bb * bb)
    small = where(sin_squared > spread((d + 1) * NOISE), sin_squared / (one + abs(cos)), zero)
    return where(near, where(cos > zero, small, spread(2.0) - small), one - cos)
