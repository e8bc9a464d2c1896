"""Pick what to show from a table, whatever its grid."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd


def closest(table: pd.DataFrame, **wanted: float) -> pd.DataFrame:
    """The rows at these values, axis by axis, or at the nearest values on a log scale."""
    for axis, value in wanted.items():
        gap = np.abs(np.log(table[axis].to_numpy(float) / value))
        table = table[table[axis] == table[axis].iloc[gap.argmin()]]
    return table


def at_largest_d(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["d"] == table["d"].max()]


def spread(values: Iterable[float], most: int) -> list[float]:
    """At most so many of the distinct values, evenly from the first to the last."""
    distinct = sorted(set(values))
    places = np.linspace(0, len(distinct) - 1, min(most, len(distinct))).round().astype(int)
    return [distinct[place] for place in places]


def groups(table: pd.DataFrame, axis: str, most: int) -> list[tuple[float, pd.DataFrame]]:
    """Each value of `spread` on an axis, with its rows."""
    return [(value, table[table[axis] == value]) for value in spread(table[axis], most)]


def groups_near(
    table: pd.DataFrame, axis: str, wanted: Sequence[float]
) -> list[tuple[float, pd.DataFrame]]:
    """The groups nearest to these values. Where the grid lies elsewhere, as many spread over it."""
    near = {closest(table, **{axis: value})[axis].iloc[0] for value in wanted}
    chosen = table[table[axis].isin(near)] if len(near) == len(wanted) else table
    return groups(chosen, axis, len(wanted))
