"""What the fits of other packages' estimators report: failures, warnings and recorded attributes.

A cell with a failed fit has no estimate, because a mean over the other fits would be biased.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
lazy import pandas as pd

from knnexp.basics.text import counted
from knnexp.prediction.foreign import Fit
from knnexp.study.axes import cell_name, is_filled
from knnexp.uncertainty.intervals import ENDS
from knnexp.uncertainty.moments import Moments

# The columns that count a cell's fits, each with the column that holds one of their messages.
MESSAGES = {"failed": "failure", "warned": "warning"}
FIT_COLUMNS = (*MESSAGES, *MESSAGES.values())
# How each column is pooled. Any message is greater than none.
POOLING = {name: "sum" if name in MESSAGES else "max" for name in FIT_COLUMNS}


def tally(fits: Sequence[Fit] | None) -> dict[str, Any]:
    """The `FIT_COLUMNS` of one cell. A built-in estimator has none."""
    if fits is None:
        return {}
    said = {count: [getattr(fit, text) for fit in fits] for count, text in MESSAGES.items()}
    counts = {count: sum(map(bool, texts)) for count, texts in said.items()}
    return counts | {MESSAGES[count]: max(texts) for count, texts in said.items()}


def recorded_moments(fits: Sequence[Fit], attributes: Mapping[str, str]) -> dict[str, Moments]:
    """For one cell. A training set with a single class is not fitted, and so does not count."""
    values = {k: [f.recorded[path] for f in fits if f.recorded] for k, path in attributes.items()}
    return {k: Moments.of(np.array([x])) if x else Moments.of_none(1) for k, x in values.items()}


def without_failed(table: pd.DataFrame) -> pd.DataFrame:
    """The table, with no estimates in the cells where a fit failed."""
    if "failed" not in table:
        return table
    names = tuple(str(name).removesuffix("_se") for name in table if str(name).endswith("_se"))
    table = table.copy()
    table.loc[table["failed"] > 0, [name + end for name in names for end in ENDS]] = np.nan
    return table


def _by_estimator(rows: Iterable[Mapping[Any, Any]]) -> dict[str, list[Mapping[Any, Any]]]:
    """A row that is repeated along a borrowed axis stands once."""
    found: dict[str, dict[str, Mapping[Any, Any]]] = defaultdict(dict)
    for row in (row for row in rows if "failed" in row):
        borrowed = str(row.get("borrowed", "")).split(", ")
        own = {key: value for key, value in row.items() if key not in ("estimator", *borrowed)}
        found[row["estimator"]][cell_name(own)] = own
    return {estimator: [*cells.values()] for estimator, cells in found.items()}


def troubles(rows: Iterable[Mapping[Any, Any]]) -> tuple[list[str], list[str]]:
    """Sentences on the estimators that failed in every cell; and on other failures and warnings."""
    fatal, others = list[str](), list[str]()
    for estimator, cells in _by_estimator(rows).items():
        for count, text in MESSAGES.items():
            if hit := [cell for cell in cells if is_filled(cell[count]) and int(cell[count])]:
                fits = counted(sum(int(cell[count]) for cell in hit), "fit")
                share = f"{len(hit):,} of {counted(len(cells), 'cell')}"
                is_failure = count == "failed"
                left = f", which {'has' if len(hit) == 1 else 'have'} no estimate" * is_failure
                (fatal if is_failure and len(hit) == len(cells) else others).append(
                    f"{fits} of {estimator!r} {count}, in {share}{left}. "
                    f"At {cell_name(hit[0])}: {hit[0][text]}"
                )
    return fatal, others
