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

    Parameters
    ----------
    settings : dict, optional
        The study's keys, as under `studies:` in a config. Keywords add to them.
    threads : int, optional
        By default, every CPU is used. The result does not depend on this.
    simulation : str
        knn_error, epe, nn_distance, cube_edge, pair_distance, contrast, hubness or dataset.
    d, n, K : int or list
        The dimension, the number of training points, and the number of neighbours. Each
        combination is a cell. K may also be a formula, such as "sqrt(n)".
    trials : int, optional
        The training sets of a cell, for each `seed`.
    problem : str or function
        For knn_error: constant, ramp, waves, gaussians or manifold. Or give `eta`, a function of
        the points (n, d) that returns P(y = +1), with a `distribution` such as "cube".
    target : str or function, optional
        For epe: bump, cubic, linear, friedman1, or a function of the points.
    estimator : optional
        "knn", an unfitted scikit-learn estimator, or a dict of those by name.
    **keys
        Any other key in config/README.md, such as `metric`. A list makes it an axis.

    Returns
    -------
    pandas.DataFrame
        A row for each cell. A quantity such as `error` has its standard error in `error_se`, and
        its 95% confidence interval from `error_low` to `error_high`.

    Raises
    ------
    KnnexpError
        If a key is wrong, or if the simulation disagrees with exact theory.

    Examples
    --------
    >>> table = run_study(simulation="knn_error", problem="ramp", d=[1, 300], n=500, K=25)
    >>> table["error"].round(1).tolist()
    [0.3, 0.4]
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
