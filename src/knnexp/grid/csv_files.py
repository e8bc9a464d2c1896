"""Tables as CSV."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from knnexp.basics.files import write_file
from knnexp.grid.quantities import BELOW_BAYES

# Significant digits by the end of a column's name. The digits that are dropped mean nothing, and
# differ between processors.
DIGITS = {"_se": 6, "_exact": 8, "_chance": 2, BELOW_BAYES: 2, "share": 8}
USUAL_DIGITS = 12
# An interval's ends are rounded outwards, so that it still holds what is rounded to nearest.
_OUTWARDS = {"_low": Context(8, ROUND_FLOOR), "_high": Context(8, ROUND_CEILING)}


def is_interval_end(name: str, table: pd.DataFrame) -> bool:
    return name.endswith(tuple(_OUTWARDS)) and f"{name.rpartition('_')[0]}_se" in table


def digits_kept(name: str, table: pd.DataFrame) -> int:
    if is_interval_end(name, table):
        return 8
    return next((digits for end, digits in DIGITS.items() if name.endswith(end)), USUAL_DIGITS)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the digits that its file keeps."""
    table = table.copy()
    for name in map(str, table.select_dtypes("float")):
        values = table[name].tolist()
        if is_interval_end(name, table):
            outwards = _OUTWARDS[f"_{name.rpartition('_')[2]}"].create_decimal
            table[name] = [float(outwards(f"{value:.{USUAL_DIGITS}g}")) for value in values]
        else:
            digits = digits_kept(name, table)
            table[name] = [float(f"{value:.{digits}g}") for value in values]
    return table


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    write_file(path, rounded(table).to_csv(index=False, lineterminator="\n"))


def read_table(path: str | Path | BinaryIO) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"estimator": str})


def as_read(table: pd.DataFrame) -> pd.DataFrame:
    """The table as pandas reads its file, with NaN for an empty K."""
    gappy = [name for name in table.select_dtypes("Int64") if table[name].isna().any()]
    return rounded(table).astype(dict.fromkeys(gappy, float))
