"""Turn the jobs' sufficient statistics into a study's cells and its table."""

import numpy as np
import pandas as pd

from knnexp.simulations.moments import Moments
from knnexp.simulations.synthetic import SyntheticStudy
from knnexp.tables.comparison import with_theory


def _estimate(
    study: SyntheticStudy, keys: pd.DataFrame, measured: dict[str, Moments]
) -> pd.DataFrame:
    columns = {"trials": next(iter(measured.values())).trials.astype(np.int64)}
    for name, (value, se) in study.estimates(measured).items():
        columns |= {name: value, f"{name}_se": se}
    columns |= {name: measured[name].mean for name in study.tallies}
    return pd.concat([keys.reset_index(drop=True), pd.DataFrame(columns)], axis=1)


def tabulate(
    study: SyntheticStudy, columns: dict[str, np.ndarray]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells, a row for each (d, n, K, seed), and the table, which pools the seeds."""
    axes, seeds = list(study.axes), len(study.seed)
    rows = pd.DataFrame(columns).sort_values(axes)
    by_seed = {
        name: Moments(*(rows[f"{name}.{field}"].to_numpy() for field in Moments._fields))
        for name in (column.removesuffix(".mean") for column in columns if column.endswith(".mean"))
    }
    pooled = {
        name: Moments(*(field.reshape(-1, seeds) for field in moments)).pooled()
        for name, moments in by_seed.items()
    }
    table = _estimate(study, rows[axes[:-1]].iloc[::seeds], pooled)
    return _estimate(study, rows[axes], by_seed), with_theory(study, table)
