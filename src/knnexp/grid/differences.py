"""Put a study's variants into one table, and pair each row with that of the baseline."""

from collections.abc import Callable

import pandas as pd

from knnexp.grid.job_files import PAIRED
from knnexp.grid.quantities import DIFF
from knnexp.grid.study import Study
from knnexp.grid.variants import Variant
from knnexp.uncertainty.intervals import Estimate, columns_of

# Beside `PAIRED`, and like it in no finished table: what the trials may all have missed.
UNMET = "unmet"

# From rows of one variant and those of the baseline, in step: the estimate of their difference.
Difference = Callable[[pd.DataFrame, pd.DataFrame], Estimate]


def _with_difference(
    study: Study,
    rows: pd.DataFrame,
    base: pd.DataFrame,
    difference: Difference,
) -> pd.DataFrame:
    """A row that has no K is repeated for each K of the baseline."""
    axes = [axis for axis in (*study.own_axes(), "seed") if axis in base]
    partners = base[axes].assign(partner=range(len(base)))
    rows = rows.merge(partners, "left", [axis for axis in axes if axis in rows])
    paired = rows[rows["partner"].notna()]
    if len(paired):
        estimate = difference(paired, base.iloc[paired["partner"].astype(int)])
        name = study.main() + DIFF
        estimate = estimate.within(study.quantities()[name].least, study.quantities()[name].most)
        rows = rows.join(pd.DataFrame(columns_of(name, estimate), paired.index))
    return rows.drop(columns="partner")


def stacked(
    study: Study, tables: list[tuple[Variant, pd.DataFrame]], difference: Difference
) -> pd.DataFrame:
    """One table, with a column for each option that varies. An axis without effect is empty."""
    if not study.varied():
        return tables[0][1].drop(columns=[PAIRED, UNMET], errors="ignore")
    tables = [(v, rows.drop(columns=list(v.study.idle()), errors="ignore")) for v, rows in tables]
    baseline = study.baseline()
    bases = [(v.at, rows) for v, rows in tables if baseline and baseline.items() <= v.at.items()]
    parts = []
    for variant, rows in tables:
        at = variant.at | baseline
        matching = [base for base in bases if all(at.get(k, x) == x for k, x in base[0].items())]
        if not matching:
            parts.append(rows.assign(**variant.at))
        for base_at, base in matching:
            # The baseline's difference from itself is 0, whatever its trials have missed.
            pair = [rows.assign(**{UNMET: 0.0})] * 2 if rows is base else [rows, base]
            part = _with_difference(study, pair[0], pair[1], difference)
            parts.append(part.assign(**base_at | variant.at))
    table = pd.concat(parts, ignore_index=True)
    return _in_order(study, table)


def _in_order(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """The axes first, with whole numbers still whole where some are empty."""
    axes = [*study.axes(), *(["seed"] if "seed" in table else [])]
    count, *others = (name for name in table if name not in (*axes, PAIRED, UNMET))
    others = [count, *sorted(others, key=lambda name: not str(name).startswith(study.main()))]
    table = table.reindex(columns=[*axes, *others])
    for axis, values in study.grid().items():
        if axis in table and table[axis].isna().any() and type(values[0]) is int:
            table[axis] = table[axis].astype("Int64")
    return table
