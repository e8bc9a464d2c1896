"""`pair_totals(train, queries, pairs, d, metric)`: the totals of eight pairs, under any metric.

`pairs` (2, 8) has the offsets of their rows and of their queries.
"""

from knnexp.search.compiled import step_by_metric
from knnexp.search.fast.cosine import Angle, cosine_distances
from knnexp.search.fast.distance import Floors, gap_totals
from knnexp.search.fast.minkowski import Exponents, lp_distances

pair_totals = step_by_metric(
    {int: gap_totals, Floors: gap_totals, Exponents: lp_distances, Angle: cosine_distances},
    inlined=True,
)
