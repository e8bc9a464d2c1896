"""Run a study from Python, with no workflow and no files."""

import warnings
from typing import Any

import pandas as pd

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.profile import tabulate_scores
from knnexp.datasets.split_scores import score
from knnexp.runs.costs import work_of
from knnexp.simulations.registry import parse_study
from knnexp.study.checks import check_rows
from knnexp.study.csv_files import as_read
from knnexp.study.estimates import tabulate
from knnexp.study.grid import Study
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate
from knnexp.study.tryout import Inputs


def _score(study: Study, threads: int | None) -> pd.DataFrame:
    dataset = study.first_with_neighbors.simulation
    if not (data := dataset.read(threads)).task:
        raise KnnexpError("there is no label to predict. `knnexp.diagnose` describes such data.")
    facts = {"numbers": dataset.counts(data), "evidence": {}}
    return tabulate_scores(study, score(Job(study), data, threads), facts).table


def run_study(
    settings: dict[str, Any] | None = None, /, *, threads: int | None = None, **keys: Any
) -> pd.DataFrame:
    """Run one study and return the table that the pipeline would write for it.

    The study has the keys of an entry under `studies:`, as a dict or as keyword arguments.
    A function may stand in place of any FILE.py:FUNCTION, and an unfitted estimator as `estimator`.
    `threads` defaults to every CPU at hand.
    Raises KnnexpError for a bad study, and when simulation and theory disagree.
    """
    study = parse_study((settings or {}) | keys)
    Inputs(study)
    work_of(study).require_fit()
    if study.simulation == "dataset":
        table = _score(study, threads)
    else:
        table = tabulate(study, simulate(Job(study), threads))[1]
    check = check_rows(table.to_dict("records"))
    check.require("this study")
    for text in check.troubles:
        warnings.warn(text, stacklevel=2)
    return as_read(table)
