"""Turn the jobs' sufficient statistics into a study's cells and its table."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from knnexp.basics.errors import KnnexpError
from knnexp.grid.differences import UNMET, stacked
from knnexp.grid.expectations import Theory, compare_with
from knnexp.grid.job_files import PAIRED, Columns, Found, columns_at
from knnexp.uncertainty.intervals import ENDS, Estimate, columns_of
from knnexp.uncertainty.moments import Moments
from knnexp.uncertainty.pairing import of_difference

if TYPE_CHECKING:
    from knnexp.grid.synthetic import SyntheticStudy


def _estimate(
    study: "SyntheticStudy",
    keys: pd.DataFrame,
    measured: dict[str, Moments],
    theory: list[Theory],
    redone: np.ndarray,
) -> pd.DataFrame:
    """`theory` has an entry for each cell, and `keys` the same number of rows for each."""
    known: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(keys), np.nan))
    for name in {name for cell in theory for name in cell}:
        sds = [getattr(cell.get(name), "trial_sd", np.nan) for cell in theory]
        known[name] = np.repeat(sds, len(keys) // len(theory))
    known.update({str(axis): keys[axis].to_numpy() for axis in keys})

    seeds = 1 if "seed" in keys else len(study.seed)
    columns = {"trials": np.full(len(keys), seeds * study.trials)}
    for name, estimate in study.estimates(measured, known).items():
        quantity = study.quantities()[name]
        inside = estimate.within(quantity.least, quantity.most)
        columns |= columns_of(
            name, inside._replace(value=estimate.value) if quantity.may_stray else inside
        )
    columns |= {name: measured[name].mean for name in study.bins} | {"redone": redone}
    return pd.concat([keys.reset_index(drop=True), pd.DataFrame(columns)], axis=1)


def with_theory(table: pd.DataFrame, theory: list[Theory]) -> pd.DataFrame:
    """Put beside each estimate its exact value, the gap, and the chance of such a gap."""
    rows = map(compare_with, theory, table.to_dict("records"))
    joined = pd.concat([table, pd.DataFrame(list(rows))], axis=1)
    quantities = [name.removesuffix("_se") for name in table.columns if name.endswith("_se")]
    grouped = [name + end for name in quantities for end in (*ENDS, "_exact", "_gap", "_chance")]
    order = [*table.columns[: list(table).index("trials") + 1], *grouped, *joined.columns]
    return joined[[name for name in dict.fromkeys(order) if name in joined]]


def _tabulate_variant(
    study: "SyntheticStudy", columns: Columns
) -> tuple[pd.DataFrame, pd.DataFrame]:
    axes, seeds, cells = list(study.axes()), len(study.seed), list(study.cells())
    paired = columns.pop(PAIRED, None)
    # Floats hold any n exactly, where NumPy's integers would overflow.
    types = {axis: float for axis in study.own_axes() if max(getattr(study, axis)) > 2**53}
    rows = pd.DataFrame(columns).astype(types).sort_values([*axes, "seed"])
    expected = [(*cell.values(), seed) for cell in cells for seed in study.seed]
    if list(rows[[*axes, "seed"]].itertuples(index=False, name=None)) != expected:
        raise KnnexpError(f"{study.simulation} did not measure each cell of its grid just once.")
    by_seed = {
        name: Moments(*(rows[f"{name}.{field}"].to_numpy() for field in Moments._fields))
        for name in (column.removesuffix(".mean") for column in columns if column.endswith(".mean"))
    }
    pooled = {
        name: Moments(*(field.reshape(-1, seeds) for field in moments)).pooled()
        for name, moments in by_seed.items()
    }
    theory, redone = list(map(study.exact, cells)), rows["redone"].to_numpy()
    keys = pd.DataFrame(cells).astype(types)
    table = _estimate(study, keys, pooled, theory, redone.reshape(-1, seeds).sum(1))
    cell_file = _estimate(study, rows[[*axes, "seed"]], by_seed, theory, redone)
    table = with_theory(table, theory)
    notes = pd.DataFrame(map(study.notes, cells))
    for name in notes:
        table[name], cell_file[name] = notes[name], notes[name].repeat(seeds).to_numpy()
    if paired is not None:
        cell_file[PAIRED] = pd.Series([*paired[rows.index]])
        table[PAIRED] = pd.Series([*paired[rows.index].reshape(len(cells), -1)])
        cell_file[UNMET], table[UNMET] = study.unmet(by_seed), study.unmet(pooled)
    return cell_file, table


def _difference(name: str, rows: pd.DataFrame, base: pd.DataFrame) -> Estimate:
    own, other = (Estimate(*(side[name + end].to_numpy() for end in ENDS)) for side in (rows, base))
    found = of_difference(np.array([*rows[PAIRED]]) - np.array([*base[PAIRED]]), own, other)
    below, above = base[UNMET].to_numpy(), rows[UNMET].to_numpy()
    return Estimate(*np.where(below + above > 0, found.allowing(below, above), found))


def tabulate(study: "SyntheticStudy", results: list[Found]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cell file, with a row for each cell and seed; and the table, which pools the seeds."""
    variants = [variant for variant in study.variants() if variant.study.has_cells()]
    both = [_tabulate_variant(own, columns_at(at, results)) for at, own in variants]
    cells, table = (
        stacked(study, list(zip(variants, tables, strict=True)), partial(_difference, study.main()))
        for tables in zip(*both, strict=True)
    )
    return cells, table
