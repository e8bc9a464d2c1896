"""How a claim looks things up in the tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knnexp.tables.rounding import with_se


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


def measured(row: pd.Series, quantity: str) -> str:
    return with_se(row[quantity], row[f"{quantity}_se"])


def above(high: pd.Series, low: pd.Series, quantity: str) -> bool:
    """Whether the first is the larger. Within two SEs, or without them, nobody can tell."""
    lead = high[quantity] - low[quantity]
    if not abs(lead) > 2 * math.hypot(high[f"{quantity}_se"], low[f"{quantity}_se"]):
        raise NotRun
    return bool(lead > 0)


def rate(rows: pd.DataFrame, quantity: str) -> float:
    """The exponent of n, fitted on log axes over at least two powers of ten."""
    if rows["n"].max() < 100 * rows["n"].min():
        raise NotRun
    return float(np.polyfit(np.log(rows["n"]), np.log(rows[quantity]), 1)[0])
