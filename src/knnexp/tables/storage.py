"""Tables as CSV."""

from pathlib import Path
from typing import BinaryIO

import pandas as pd

from knnexp.files import write_file

# Significant digits by the end of a column's name. The digits that are dropped mean nothing, and
# differ between processors.
DIGITS = {"_se": 6, "_exact": 8, "_chance": 2, "share": 8}
USUAL_DIGITS = 12


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the digits that its file keeps."""
    table = table.copy()
    for name in table.select_dtypes("float"):
        digits = next((v for end, v in DIGITS.items() if str(name).endswith(end)), USUAL_DIGITS)
        table[name] = [float(f"{value:.{digits}g}") for value in table[name].tolist()]
    return table


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    write_file(path, rounded(table).to_csv(index=False, lineterminator="\n"))


def read_table(path: str | Path | BinaryIO) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, na_values=[""])
