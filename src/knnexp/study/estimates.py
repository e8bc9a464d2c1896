"""Turn the jobs' sufficient statistics into a study's cell file and its table."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from knnexp.basics.errors import KnnexpError
from knnexp.study.axes import K_RULE
from knnexp.study.expectations import Theory, compare_with, theory_of
from knnexp.study.fit_reports import MESSAGES, POOLING, without_failed
from knnexp.study.grid import Study
from knnexp.study.jobs import PAIRED, Columns, Found, columns_at
from knnexp.study.partners import BORROWED, Block, blocks
from knnexp.study.quantities import DIFF
from knnexp.study.simulation import Variant, about_with_records
from knnexp.uncertainty.differences import of_difference
from knnexp.uncertainty.intervals import ENDS, Estimate, columns_of, of_mean
from knnexp.uncertainty.moments import Moments

# Beside `PAIRED`, and like it in no finished table: what the trials may all have missed.
UNMET = "unmet"
# How the columns that count something are pooled over the seeds.
_COUNTS: dict[Any, str] = {"redone": "sum"} | POOLING

# From rows of one variant and their partners, in step: the estimate of their difference.
Difference = Callable[[pd.DataFrame, pd.DataFrame], Estimate]


def _estimate(
    variant: Variant,
    keys: pd.DataFrame,
    measured: dict[str, Moments],
    theory: list[Theory],
    counts: pd.DataFrame,
) -> pd.DataFrame:
    """`theory` has an entry for each cell. `keys` and `counts` have as many rows for each."""
    simulation = variant.simulation
    about = about_with_records(type(simulation), [variant])
    known: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(keys), np.nan))
    for name in {*cell for cell in theory}:
        sds = [getattr(cell.get(name), "trial_sd", np.nan) for cell in theory]
        known[name] = np.repeat(sds, len(keys) // len(theory))
    known.update({str(axis): keys[axis].to_numpy() for axis in keys})

    seeds = 1 if "seed" in keys else len(simulation.seed)
    columns = {"trials": np.full(len(keys), seeds * simulation.trials)}
    estimates = simulation.estimates(measured, known)
    for name in variant.estimator.recorded if variant.estimator else ():
        with np.errstate(all="ignore"):  # A cell may have no fit to record from.
            estimates[name] = Estimate(
                *np.where(measured[name].trials, of_mean(measured[name]), np.nan)
            )
    for name, estimate in estimates.items():
        quantity = about.quantities[name]
        inside = estimate.within(quantity.least, quantity.most)
        columns |= columns_of(
            name, inside._replace(value=estimate.value) if quantity.may_stray else inside
        )
    columns |= {name: measured[name].mean for name in about.bins}
    parts = (keys, pd.DataFrame(columns), counts)
    return without_failed(pd.concat([part.reset_index(drop=True) for part in parts], axis=1))


def with_theory(table: pd.DataFrame, theory: list[Theory]) -> pd.DataFrame:
    """Put beside each estimate its exact value, the gap, and the chance of such a gap."""
    rows = map(compare_with, theory, table.to_dict("records"), strict=True)
    joined = pd.concat([table, pd.DataFrame(list(rows))], axis=1)
    quantities = [name.removesuffix("_se") for name in table.columns if name.endswith("_se")]
    grouped = [name + end for name in quantities for end in (*ENDS, "_exact", "_gap", "_chance")]
    order = [*table.columns[: list(table).index("trials") + 1], *grouped, *joined.columns]
    return joined[[name for name in dict.fromkeys(order) if name in joined]]


def _places(rows: pd.DataFrame, axes: list[str]) -> list[tuple[object, ...]]:
    return list(rows[[*axes, "seed"]].itertuples(index=False, name=None))


def _tabulate_variant(variant: Variant, columns: Columns) -> tuple[pd.DataFrame, pd.DataFrame]:
    simulation = variant.simulation
    axes, seeds, cells = list(simulation.axes()), len(simulation.seed), list(simulation.cells())
    paired = columns.pop(PAIRED, None)
    # Floats hold any n exactly, where NumPy's integers would overflow.
    types = {"n": float} if "n" in axes and simulation.n[-1] > 2**53 else {}
    keys, rows = pd.DataFrame(cells).astype(types), pd.DataFrame(columns).astype(types)
    by_cell_and_seed = keys.merge(pd.DataFrame({"seed": simulation.seed}), how="cross")
    # Two formulas may give one K, and two jobs may measure one cell. They do so alike.
    places = {at: row for row, at in enumerate(_places(rows, axes))}
    wanted = _places(by_cell_and_seed, axes)
    if places.keys() != set(wanted):
        name = type(simulation).__name__
        raise KnnexpError(f"{name} did not measure each cell of its grid.")
    rows = rows.iloc[[places[at] for at in wanted]]
    by_seed = {
        name: Moments(*(rows[f"{name}.{field}"].to_numpy() for field in Moments._fields))
        for name in (column.removesuffix(".mean") for column in columns if column.endswith(".mean"))
    }
    pooled = {
        name: Moments(*(field.reshape(-1, seeds) for field in moments)).pooled()
        for name, moments in by_seed.items()
    }
    theory, counts = [theory_of(simulation, cell) for cell in cells], rows.filter([*_COUNTS])
    by_cell = counts.groupby(np.arange(len(counts)) // seeds).agg({k: _COUNTS[k] for k in counts})
    table = _estimate(variant, keys, pooled, theory, by_cell)
    table = with_theory(table, theory)
    cell_file = _estimate(variant, by_cell_and_seed, by_seed, theory, counts)
    if sampler := simulation.sampler():
        table["sampling"] = [*map(sampler.way, cells)]
        cell_file["sampling"] = table["sampling"].repeat(seeds).to_numpy()
    if paired is not None:
        cell_file[PAIRED] = pd.Series([*paired[rows.index]])
        table[PAIRED] = pd.Series([*paired[rows.index].reshape(len(cells), -1)])
        cell_file[UNMET], table[UNMET] = simulation.unmet(by_seed), simulation.unmet(pooled)
    return cell_file, table


def _difference(name: str, rows: pd.DataFrame, base: pd.DataFrame) -> Estimate:
    own, other = (Estimate(*(side[name + end].to_numpy() for end in ENDS)) for side in (rows, base))
    found = of_difference(np.array([*rows[PAIRED]]) - np.array([*base[PAIRED]]), own, other)
    below, above = base[UNMET].to_numpy(), rows[UNMET].to_numpy()
    return Estimate(*np.where(below + above > 0, found.allowing(below, above), found))


def _rows_of(
    study: Study, block: Block, tables: list[pd.DataFrame], difference: Difference
) -> pd.DataFrame:
    rows = tables[block.variant].iloc[[own for own, _ in block.rows]].reset_index(drop=True)
    pairs = {row: other for row, (_, other) in enumerate(block.rows) if other is not None}
    if block.baseline is not None and pairs:
        sides = [rows.iloc[[*pairs]], tables[block.baseline].iloc[[*pairs.values()]]]
        if block.baseline == block.variant:  # It differs from itself by 0, whatever it has missed.
            sides = [side.assign(**{UNMET: 0.0}) for side in sides]
        name = study.main + DIFF
        quantity = study.quantities()[name]
        estimate = difference(*sides).within(quantity.least, quantity.most)
        is_empty = np.isnan(sides[0][study.main].to_numpy() + sides[1][study.main].to_numpy())
        estimate = Estimate(*np.where(is_empty, np.nan, estimate))
        rows = rows.join(pd.DataFrame(columns_of(name, estimate), [*pairs]))
    rows = rows.drop(columns=[*study.model.axes(), K_RULE, PAIRED, UNMET], errors="ignore")
    return rows.assign(**{str(k): x for k, x in pd.DataFrame(block.coordinates).items()})


def stacked(
    study: Study, tables: list[tuple[Variant, pd.DataFrame]], difference: Difference
) -> pd.DataFrame:
    """One table, with a column for each option that varies. An axis without effect is empty."""
    frames = [rows for _, rows in tables]
    if not study.varied():
        return frames[0].drop(columns=[PAIRED, UNMET], errors="ignore")
    seed = ["seed"] if "seed" in frames[0] else []
    own_axes = [a for axis in study.model.axes() for a in (K_RULE,) * (axis == "K") + (axis,)]
    cells = [(v, rows.filter([*own_axes, *seed]).to_dict("records")) for v, rows in tables]
    parts = [_rows_of(study, block, frames, difference) for block in blocks(study, cells)]  # type: ignore[arg-type]
    table = pd.concat(parts, ignore_index=True)

    axes = [a for a in (*own_axes, *study.varied(), *seed) if a != K_RULE or study.k_rules()]
    count, *others = (name for name in table if name not in axes)
    others.sort(
        key=lambda name: (name in (*POOLING, BORROWED), not str(name).startswith(study.main))
    )
    table = table.reindex(columns=[*axes, count, *others])
    for name, text in MESSAGES.items() if "failed" in table else ():
        table[name], table[text] = (
            table[name].fillna(0).astype(int),
            table[text].mask(table[text] == ""),
        )
    grid = study.grid() | ({"K": (1,)} if study.k_rules() else {})
    for axis, values in grid.items():  # Whole numbers stay whole where some are empty.
        if axis in table and table[axis].isna().any() and type(values[0]) is int:
            table[axis] = table[axis].astype("Int64")
    return table


def tabulate(study: Study, results: list[Found]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cell file, with a row for each cell and seed; and the table, which pools the seeds."""
    variants = [variant for variant in study.variants if any(variant.simulation.cells())]
    both = [_tabulate_variant(variant, columns_at(variant.at, results)) for variant in variants]
    cells, table = (
        stacked(study, list(zip(variants, tables, strict=True)), partial(_difference, study.main))
        for tables in zip(*both, strict=True)
    )
    return cells, table
