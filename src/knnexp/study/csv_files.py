"""Tables as CSV."""

from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from knnexp.basics.files import write_file
from knnexp.study.axes import USUAL_AXES, axes_among
from knnexp.study.quantities import BELOW_BAYES

# Significant digits by the end of a column's name. The digits that are dropped mean nothing, and
# differ between processors.
DIGITS = {"_se": 6, "_exact": 8, "_chance": 2, BELOW_BAYES: 2, "share": 8}
USUAL_DIGITS = 12
# An interval's ends are rounded outwards, so that it still holds what is rounded to nearest.
_OUTWARDS = {"_low": Context(8, ROUND_FLOOR), "_high": Context(8, ROUND_CEILING)}


def is_interval_end(name: str, table: pd.DataFrame) -> bool:
    return name.endswith(tuple(_OUTWARDS)) and f"{name.rpartition('_')[0]}_se" in table


def _has_huge_n(table: pd.DataFrame) -> bool:
    """Whether it is a study's, with an axis n that only floats can hold."""
    return "trials" in table and "n" in table and table["n"].dtype.kind == "f"


def digits_kept(name: str, table: pd.DataFrame) -> int:
    if name == "n" and _has_huge_n(table):
        return 17
    if name == "n_exact":  # Releases agree on no more of this root.
        return 6
    if is_interval_end(name, table):
        return 8
    return next((digits for end, digits in DIGITS.items() if name.endswith(end)), USUAL_DIGITS)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the digits that its file keeps."""

    def column(name: str, values: list[float]) -> np.ndarray:
        if is_interval_end(name, table):
            outwards = _OUTWARDS[f"_{name.rpartition('_')[2]}"].create_decimal
            return np.array([float(outwards(f"{value:.{USUAL_DIGITS}g}")) for value in values])
        digits = f".{digits_kept(name, table)}g"
        return np.array([float(format(value, digits)) for value in values])

    columns = {
        name: column(str(name), values.tolist()) if values.dtype.kind == "f" else values.array
        for name, values in table.items()
    }
    return pd.DataFrame(columns, table.index)


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    table = rounded(table)
    if _has_huge_n(table):
        table["n"] = [repr(n).removesuffix(".0") for n in table["n"].tolist()]
    write_file(path, table.to_csv(index=False, lineterminator="\n"))


def _could_be_values(labels: set[str]) -> bool:
    """Whether `write_table` would spell numbers, or True and False, in just this way."""
    for kind in (int, float):
        with suppress(ValueError):
            if all(str(kind(label)) == label for label in labels):
                return True
    return labels <= {"True", "False"}


def read_table(path: str | Path | BinaryIO) -> pd.DataFrame:
    """The user's names on an axis, such as 01 or 1.10, stay text."""
    data = Path(path).read_bytes() if isinstance(path, str | Path) else path.read()

    def read(**keys: Any) -> pd.DataFrame:
        return pd.read_csv(BytesIO(data), keep_default_na=False, na_values=[""], **keys)

    table = read(dtype={"estimator": str, "n": str})
    if len(axes := axes_among(table)) < table.shape[1]:
        for axis, labels in read(dtype=str, usecols=axes).items():
            if axis not in USUAL_AXES and not _could_be_values(set(labels.dropna())):
                table[axis] = labels
    if "n" in table:  # The parser of older releases of pandas may miss a huge n by its last bit.
        numbers = pd.to_numeric(table["n"])
        table["n"] = numbers if numbers.dtype.kind == "i" else table["n"].map(float)
    return table


def as_read(table: pd.DataFrame) -> pd.DataFrame:
    """The table as pandas reads its file, with NaN for an empty K."""
    gappy = [name for name in table.select_dtypes("Int64") if table[name].isna().any()]
    return rounded(table).astype(dict.fromkeys(gappy, float))
