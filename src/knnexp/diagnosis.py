"""`knnexp.diagnose`: what `knnexp data` finds, from Python and with no files."""

from base64 import b64encode
from dataclasses import dataclass, field
from html import escape
from os import PathLike
from typing import Any

import pandas as pd

from knnexp.basics.text import split_at_tables
from knnexp.basics.threads import usable_threads
from knnexp.datasets.dataset import READING_KEYS, USUAL_STUDY, Dataset
from knnexp.datasets.description import describe
from knnexp.datasets.findings import findings
from knnexp.datasets.leaks import separated
from knnexp.datasets.profile import tabulate_scores
from knnexp.datasets.reading.loader import load_data
from knnexp.datasets.split_scores import score
from knnexp.study.csv_files import as_read
from knnexp.study.grid import Study
from knnexp.study.jobs import Job
from knnexp.study.validation import read_study
lazy from knnexp.lectures.catalog import study_figure
lazy from knnexp.plotting.canvas import Page
lazy from knnexp.plotting.render import compose
lazy from knnexp.plotting.style import styled


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """What `diagnose` has found."""

    table: pd.DataFrame
    # The columns of profile.csv. None stands for an empty cell.
    profile: dict[str, Any]
    findings: str
    _study: Study = field(repr=False)
    _parts: dict[str, pd.DataFrame] = field(repr=False)

    def figure(self, style: str = "paper") -> Page:
        """The figure of `knnexp data`, as a matplotlib figure."""
        parts = self._parts | {"profile": pd.DataFrame([self.profile])}
        tables = {"data": self.table} | {f"data/{name}": part for name, part in parts.items()}
        kind = "study_plot" if self._study.about.figure == "study_plot" else "diagnosis"
        with styled(style):
            return compose(
                study_figure(kind, "", ()).module,
                tables,
                {"data": self._study.settings()},
                self._study.title,
            )[0]

    def __repr__(self) -> str:
        return self.findings.rstrip()

    def _repr_html_(self) -> str:
        answer, *details = split_at_tables(self.findings)
        body = "".join(
            f"<p>{escape(part)}</p>"
            if isinstance(part, str)
            else pd.DataFrame(part[1:], columns=part[0]).to_html(index=False)
            for part in details
        )
        picture = b64encode(self.figure().encode("svg")).decode()
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(str(answer))}</b></p>{body}'
            f'<img alt="The diagnosis" width="720" src="data:image/svg+xml;base64,{picture}"></div>'
        )


def diagnose(
    data: Any, label: Any = None, *, threads: int | None = None, **options: Any
) -> Diagnosis:
    """Find out whether K-NN helps on a data set, and whether the curse hits it.

    Parameters
    ----------
    data : path, DataFrame or array of shape (n, d)
    label : str, int or array, optional
        A column's name, its number from 1, or the labels. Without it, only the geometry is given.
    threads : int, optional
        By default, every CPU is used.
    group, time : str, int or array, optional
        Splits keep the rows of a `group` together, or score rows that are later in `time`.
    independent : bool, optional
        If true, no groups or order are looked for.
    **options
        The other options of `knnexp data`, such as `test`, `ignore`, `task` and `metric`.

    Returns
    -------
    Diagnosis
        It has the `findings` as text, their numbers in the dict `profile`, the `table` of errors
        for each d, n and K, and a `figure()`. In a notebook it shows itself.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> diagnose(load_wine(as_frame=True).frame, "target").profile["knn_helps"]
    'yes'
    """
    options |= {"data": data, "label": label}
    reading = {key: options.pop(key) for key in READING_KEYS if options.get(key) is not None}
    # A study's keys are strings, so an object in memory gets the name of its key as a stand-in.
    named = {
        key: str(value) if isinstance(value, str | int | PathLike) else key
        for key, value in reading.items()
        if key not in ("ignore", "features", "gaps")
    }
    keys = {key: value for key, value in options.items() if value is not None and key != "name"}
    keys |= named | {"gaps": reading.get("gaps")}
    study, threads = read_study(Dataset, USUAL_STUDY | keys, "diagnose"), usable_threads(threads)
    reading |= {key: study.keys[key] for key in ("gaps", "independent")}
    rows = separated(load_data(reading.pop("data", None), **reading), threads)
    facts, parts = describe(study.first_with_neighbors.simulation, rows, threads)
    scores = tabulate_scores(study, score(Job(study), rows, threads), facts)
    (row,) = as_read(pd.DataFrame([scores.profile])).to_dict("records")
    profile = {str(key): None if pd.isna(value) else value for key, value in row.items()}
    text = findings(study, facts, scores)
    return Diagnosis(as_read(scores.table), profile, findings=text, _study=study, _parts=parts)
