"""Pool the scores of splits that share rows, with a standard error and a 95% interval.

`splits` has a row for each `Case.record`, and `counts` are those of `Dataset.counts`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knnexp.study.fit_reports import POOLING, without_failed
from knnexp.study.jobs import PAIRED
from knnexp.uncertainty.intervals import Estimate, around, columns_of, of_share, ratio

# In cross-validation two rows may be each other's neighbours, and then their errors are correlated.
# A few splits cannot measure that, so the interval is made from an SE that is this much larger.
_MUTUAL_NEIGHBORS = 1.25
# The skewness of squared errors, in units of their SD over their mean. It is 2 for normal errors.
# A sample shows too little of a longer tail, so more is assumed.
_SKEW = 4


class _Pooled(NamedTuple):
    """With an entry for each cell."""

    mean: np.ndarray
    se: np.ndarray
    interval_se: np.ndarray
    # The rows or groups that are scored, each counted once however many seeds score it.
    units: np.ndarray
    # The SD of their losses.
    sd: np.ndarray


def mean_by(splits: pd.DataFrame, axes: list[str], name: str) -> pd.Series:
    """The mean of a column in each cell, with the splits weighted by their held-out rows."""
    weighted = (splits[name] * splits["rows"]).groupby([splits[axis] for axis in axes])
    return weighted.sum(min_count=1) / splits.groupby(axes)["rows"].sum()


def _pooled(splits: pd.DataFrame, axes: list[str], counts: dict[str, int]) -> _Pooled:
    cells = splits.groupby(axes)
    count, between = cells.size(), cells["error"].var().fillna(0)
    units = cells["units"].sum() / cells["seed"].nunique()
    within = cells["loss_variance"].mean()
    if counts["classes"]:
        # Seeing no mistake does not prove an error of 0, so take at least one mistake's variance.
        within = within.clip(lower=1 / units)
    if counts["test_rows"]:
        variance = within / units + between / count
    else:
        # A few splits measure their own variance poorly, so it is averaged with what the rows give.
        between = (between + within / cells["units"].mean()) / 2
        # Nadeau and Bengio's correction, but no less than the rows' own sampling variance.
        variance = ((1 / count + cells["overlap"].first()) * between).clip(lower=within / units)
    mean, se = mean_by(splits, axes, "error").to_numpy(), np.sqrt(variance.to_numpy())
    interval_se = se if counts["test_rows"] else se * _MUTUAL_NEIGHBORS
    return _Pooled(mean, se, interval_se, units.to_numpy(), sd=np.sqrt(within.to_numpy()))


def _as_error(pooled: _Pooled, counts: dict[str, int]) -> Estimate:
    error, se, units = pooled.mean, pooled.interval_se, pooled.units
    if counts["classes"]:
        # The number of independent rows that would give this SE.
        effective = np.maximum(error * (1 - error), 1 / units) / se**2
        return of_share(error, se, np.minimum(effective, units))._replace(se=pooled.se)
    estimate = around(error, se, units, _SKEW * ratio(pooled.sd, error))
    # The lower side is taken on a log scale, on which it cannot pass 0.
    return estimate._replace(se=pooled.se, low=error * np.exp(ratio(estimate.low, error) - 1))


def pool(
    splits: pd.DataFrame, axes: list[str], counts: dict[str, int], recorded: Iterable[str] = ()
) -> pd.DataFrame:
    """A row of the table for each cell on these axes."""
    cells, error = splits.groupby(axes), _as_error(_pooled(splits, axes, counts), counts)
    columns = {"splits": cells.size(), **columns_of("error", error)}
    columns |= {name: mean_by(splits, axes, name) for name in ("guess_error", "validation_error")}
    columns["redone"] = cells["redone"].sum()
    for name in recorded:  # With Nadeau and Bengio's correction.
        fits = cells[name].count()
        se = np.sqrt((1 / fits + cells["overlap"].first()) * cells[name].var())
        columns |= columns_of(name, around(*(x.to_numpy() for x in (cells[name].mean(), se, fits))))
    if "failed" in splits and splits["failed"].notna().all():
        columns |= {name: cells[name].agg(how) for name, how in POOLING.items()}
    if PAIRED in splits:  # `paired_difference` finds each cell's splits again by their index.
        columns[PAIRED] = splits.index.to_series().groupby([splits[x] for x in axes]).agg(list)
    return without_failed(pd.DataFrame(columns).reset_index())


def paired_difference(
    splits: pd.DataFrame, counts: dict[str, int], rows: pd.DataFrame, base: pd.DataFrame
) -> Estimate:
    """The error in `rows` minus that in `base`, from the differences on the same held-out rows."""
    own, other = (splits.loc[np.concatenate([*side[PAIRED]])] for side in (rows, base))
    gaps = np.array([*own[PAIRED]]) - np.array([*other[PAIRED]])
    groups = np.isfinite(gaps).sum(axis=1)
    pairs = own.assign(
        pair=np.repeat(range(len(rows)), rows["splits"]),
        error=own["error"].to_numpy() - other["error"].to_numpy(),
        loss_variance=np.nanvar(gaps, axis=1) * own["units"].to_numpy() / np.maximum(groups - 1, 1),
    ).reset_index(drop=True)
    pooled = _pooled(pairs, ["pair"], counts)
    if own.index.equals(other.index):  # The baseline does not differ from itself.
        pooled = pooled._replace(se=0 * pooled.se, interval_se=0 * pooled.se)
    freedom = np.minimum(pooled.units, groups.max() * rows["splits"].to_numpy())
    estimate = around(pooled.mean, pooled.interval_se, freedom)._replace(se=pooled.se)
    return estimate.within(-1, 1) if counts["classes"] else estimate


def pool_records(
    records: list[dict[str, Any]], counts: dict[str, int], is_signed: bool
) -> Estimate:
    """One estimate from a record for each split: of an error, or else of a signed difference."""
    pooled = _pooled(pd.DataFrame(records).assign(cell=0), ["cell"], counts)
    if is_signed:
        return around(pooled.mean, pooled.interval_se, pooled.units)._replace(se=pooled.se)
    return _as_error(pooled, counts)
