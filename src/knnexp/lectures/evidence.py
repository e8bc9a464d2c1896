"""How a claim looks things up in the tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knnexp.uncertainty.differences import Span


class NotRun(Exception):
    """The results cannot settle the claim."""


@dataclass(frozen=True)
class Evidence:
    tables: Mapping[str, pd.DataFrame]

    def rows(self, table: str, at_least: int = 1, **values: float) -> pd.DataFrame:
        if table not in self.tables:
            raise NotRun
        rows = self.tables[table]
        for column, value in values.items():
            rows = rows[rows[column] == value]
        if len(rows) < at_least:
            raise NotRun
        return rows


def single(rows: pd.DataFrame) -> pd.Series:
    if len(rows) != 1:
        raise NotRun
    return rows.iloc[0]


def rate(rows: pd.DataFrame, quantity: str) -> Span:
    """The exponent of n, fitted on log axes over at least two powers of ten."""
    if rows["n"].max() < 100 * rows["n"].min():
        raise NotRun
    log_n = np.log(rows["n"].to_numpy(float))
    weights = (log_n - log_n.mean()) / (len(log_n) * log_n.var())
    value = rows[quantity].to_numpy()
    # The cells share their draws, so their errors may all tilt the line one way.
    reach = np.maximum(value - rows[f"{quantity}_low"], rows[f"{quantity}_high"] - value) / value
    slope, doubt = weights @ np.log(value), abs(weights) @ np.asarray(reach)
    return Span(slope, slope - doubt, slope + doubt)
