"""Put the exact value beside each estimate, with the gap and the chance of such a gap."""

import math

import pandas as pd

from knnexp.simulations.synthetic import SyntheticStudy
from knnexp.tables.expectations import Cell, Expectation, expectations

# What rounding and the theory's own quadrature may add to a gap. The second is in SDs of a trial.
ROUNDING = 1e-12
QUADRATURE_ERROR = 1e-3


def _compare(name: str, expected: Expectation, cell: Cell) -> dict[str, float]:
    law = expected.law
    gap = cell[name] - expected.value if expected.gap is None else expected.gap
    count = cell["trials"] * expected.copies
    allowed = ROUNDING * max(1, abs(expected.value)) + QUADRATURE_ERROR * math.sqrt(law.variance)
    # A sample that missed a heavy tail has far too small an SE; theory knows better.
    se = math.sqrt(law.variance / count) if expected.variance_is_exact else cell[f"{name}_se"]
    in_ses = 0.0 if abs(gap) <= ROUNDING else gap / se if se > 0 else math.nan
    return {
        f"{name}_exact": expected.value,
        f"{name}_gap": round(in_ses, 2) + 0.0,
        f"{name}_chance": law.chance_of_gap(abs(gap) - allowed, count),
    }


def with_theory(study: SyntheticStudy, table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for cell in table.to_dict("records"):
        row: dict[str, float] = {}
        for name, known in expectations(study, cell).items():
            row |= _compare(name, known, cell) if isinstance(known, Expectation) else {name: known}
        rows.append(row)
    joined = pd.concat([table, pd.DataFrame(rows)], axis=1)

    quantities = [name.removesuffix("_se") for name in table.columns if name.endswith("_se")]
    grouped = [
        name + end for name in quantities for end in ("", "_se", "_exact", "_gap", "_chance")
    ]
    order = [*study.axes[:-1], "trials", *grouped, *joined.columns]
    return joined[[name for name in dict.fromkeys(order) if name in joined]]
