"""Write a table of the config in its three forms."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from knnexp.basics.files import write_file, write_json
from knnexp.basics.latex import table_environment
from knnexp.basics.rewording import Rewording
from knnexp.basics.sheets import Sheet
from knnexp.displays.pivot import Pivot
from knnexp.displays.requests import TableRequest
from knnexp.displays.sources import of_study
from knnexp.simulations.registry import parse_study
from knnexp.study.csv_files import read_table

ROWS_ON_A_PAGE = 32


def pivot_of(recipe: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> Pivot:
    """`recipe` has the `request`, and the settings of its `studies`."""
    request, studies = TableRequest.model_validate(recipe["request"]), recipe["studies"]
    return Pivot(
        request, [of_study(s, parse_study(studies[s]), tables[s]) for s in request.studies]
    )


def as_float(name: str, sheet: Sheet) -> str:
    """LaTeX, with the sheet's note as the caption."""
    rows = range(len(sheet.rows))
    pages = [rows[start : start + ROWS_ON_A_PAGE] for start in rows[::ROWS_ON_A_PAGE]]
    tabulars = [sheet.tabular(page, with_note=False) for page in pages]
    return table_environment(name, tabulars, sheet.note)


def write_tables(
    name: str, recipe: Mapping[str, Any], tables: Sequence[str | Path], files: Mapping[str, Any]
) -> None:
    """`tables` has a file for each study of the request."""
    frames = dict(zip(recipe["request"]["from"], map(read_table, tables), strict=True))
    pivot, reword = pivot_of(recipe, frames), Rewording(recipe["wording"])
    sheet = pivot.sheet(reword)
    write_file(files["csv"], pivot.csv())
    write_file(files["md"], sheet.markdown())
    write_file(files["tex"], as_float(name, sheet))
    if recipe["wording"]:
        write_json(files["wording"], sorted(reword.used))
