"""Run a study from Python, with no workflow and no files."""

from typing import Any

import pandas as pd

from knnexp.analysis.pooling import tabulate_scores
from knnexp.analysis.reading import read_data
from knnexp.analysis.scoring import score
from knnexp.analysis.sizes import sizes_of
from knnexp.pipeline.resources import require_fit
from knnexp.simulations.dataset import Dataset
from knnexp.simulations.runner import simulate
from knnexp.simulations.synthetic import SyntheticStudy
from knnexp.studies.parsing import parse_study
from knnexp.studies.user_code import running
from knnexp.tables.checking import check_rows
from knnexp.tables.pooling import tabulate
from knnexp.tables.storage import rounded


def run_study(
    settings: dict[str, Any] | None = None, /, *, threads: int | None = None, **keys: Any
) -> pd.DataFrame:
    """Run one study and return the table that the pipeline would write for it.

    The study has the keys of an entry under `studies:`, as a dict or as keyword arguments.
    `problem` and `target` may also be functions. `threads` defaults to every CPU at hand.
    Raises KnnexpError for a bad study, and when simulation and theory disagree.
    """
    study = parse_study((settings or {}) | keys)
    with running(study.own_code()):
        study.try_out()
        require_fit(study)
        if isinstance(study, Dataset):
            data = read_data(study)
            return rounded(tabulate_scores(score(study, data, threads), sizes_of(study, data))[1])
        assert isinstance(study, SyntheticStudy)
        _, table = tabulate(study, simulate(study, threads))
    check_rows(table.to_dict("records")).require("this study")
    return rounded(table)
