"""Turn the jobs' sufficient statistics into a study's cells and its table."""

from collections import defaultdict

import numpy as np
import pandas as pd

from knnexp.simulations.intervals import columns_of
from knnexp.simulations.moments import Moments
from knnexp.simulations.synthetic import SyntheticStudy
from knnexp.tables.comparison import with_theory
from knnexp.tables.expectations import Known, expectations


def _estimate(
    study: SyntheticStudy, keys: pd.DataFrame, measured: dict[str, Moments], theory: list[Known]
) -> pd.DataFrame:
    """`theory` has an entry for each cell, and `keys` the same number of rows for each."""
    known: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(keys), np.nan))
    for name in {name for cell in theory for name in cell}:
        variances = [getattr(cell.get(name), "trial_variance", np.nan) for cell in theory]
        known[name] = np.repeat(variances, len(keys) // len(theory))
    known.update({str(axis): keys[axis].to_numpy() for axis in keys})

    trials = next(iter(measured.values())).trials
    columns = {"trials": trials.astype(np.int64)}
    for name, estimate in study.estimates(measured, known).items():
        columns |= columns_of(name, estimate)
    columns |= {name: measured[name].mean for name in study.tallies}
    if "redone" in measured:
        columns["redone"] = np.round(measured["redone"].mean * trials).astype(np.int64)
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
    cells = rows[axes[:-1]].iloc[::seeds]
    theory = [expectations(study, cell) for cell in cells.to_dict("records")]
    table = with_theory(study, _estimate(study, cells, pooled, theory), theory)
    return _estimate(study, rows[axes], by_seed, theory), table
