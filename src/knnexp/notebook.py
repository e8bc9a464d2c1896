"""Run a study from Python, with no workflow and no files."""

from typing import Any

import pandas as pd

from knnexp.grid.checking import check_rows
from knnexp.grid.csv_files import as_read
from knnexp.grid.inputs import Inputs
from knnexp.simulations.registry import parse_study


def run_study(
    settings: dict[str, Any] | None = None, /, *, threads: int | None = None, **keys: Any
) -> pd.DataFrame:
    """Run one study and return the table that the pipeline would write for it.

    The study has the keys of an entry under `studies:`, as a dict or as keyword arguments.
    `problem` and `target` may also be functions, and `estimator` unfitted estimators.
    `threads` defaults to every CPU at hand.
    Raises KnnexpError for a bad study, and when simulation and theory disagree.
    """
    study = parse_study((settings or {}) | keys)
    Inputs(study)
    study.work().require_fit()
    table = study.table(threads)
    check_rows(table.to_dict("records")).require("this study")
    return as_read(table)
