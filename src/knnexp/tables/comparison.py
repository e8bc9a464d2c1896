"""Put the exact value beside each estimate, with the gap and the chance of such a gap."""

import math

import pandas as pd

from knnexp.simulations.intervals import ENDS
from knnexp.simulations.knn_error import KnnError
from knnexp.simulations.synthetic import SyntheticStudy
from knnexp.tables.checking import BELOW_BAYES
from knnexp.tables.expectations import Cell, Expectation, Known
from knnexp.theory.law import Law

# What rounding and the theory's own quadrature may add to a gap. The second is in SDs of a trial.
ROUNDING = 1e-12
QUADRATURE_ERROR = 1e-3


def _compare(name: str, expected: Expectation, cell: Cell) -> dict[str, float]:
    law = expected.law
    gap = cell[name] - expected.value if expected.gap is None else expected.gap(cell)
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


def _chance_below_bayes(study: KnnError, cell: Cell, known: Known) -> float:
    """No rule beats Bayes. Given the training sets, the test points are independent."""
    exact = known.get("bayes_error")
    bayes = exact.value if isinstance(exact, Expectation) else cell["bayes_error"]
    if math.isnan(bayes):
        return math.nan
    shortfall = bayes - cell["error"] - ROUNDING
    return Law.share(bayes).chance_of_gap(shortfall, cell["trials"] * study.test_points)


def with_theory(study: SyntheticStudy, table: pd.DataFrame, theory: list[Known]) -> pd.DataFrame:
    """`theory` has the `expectations` of each row."""
    rows = []
    for cell, known in zip(table.to_dict("records"), theory, strict=True):
        row: dict[str, float] = {}
        for name, value in known.items():
            row |= _compare(name, value, cell) if isinstance(value, Expectation) else {name: value}
        if isinstance(study, KnnError):
            row[BELOW_BAYES] = _chance_below_bayes(study, cell, known)
        rows.append(row)
    joined = pd.concat([table, pd.DataFrame(rows)], axis=1)

    quantities = [name.removesuffix("_se") for name in table.columns if name.endswith("_se")]
    grouped = [name + end for name in quantities for end in (*ENDS, "_exact", "_gap", "_chance")]
    order = [*study.axes[:-1], "trials", *grouped, *joined.columns]
    return joined[[name for name in dict.fromkeys(order) if name in joined]]
