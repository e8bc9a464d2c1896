"""From a config to the studies, jobs and figures of a run."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from knnexp.basics.errors import KnnexpError
from knnexp.basics.fingerprints import file_digest
from knnexp.lectures.catalog import CATALOG, Entry, lecture_figure, requested_figure, study_figure
from knnexp.lectures.syllabus import (
    READING_TABLES,
    SIDE_STUDIES,
    THEORY_TABLES,
    is_lecture_study,
    title_of,
)
from knnexp.runs.config import parse_config
from knnexp.runs.costs import work_of
from knnexp.runs.paths import Paths
from knnexp.runs.resources import Work
from knnexp.runs.safeguards import require_analyses_spared
from knnexp.study.grid import Study
from knnexp.study.jobs import Job, jobs_of
from knnexp.study.tryout import Inputs
lazy from knnexp.plotting.style import read_style
lazy from knnexp.runs.requirements import require_displays_possible

MOST_JOBS = 50_000


class Plan:
    """Building one validates everything that can be validated before a job starts."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = parse_config(config)
        self.paths = Paths(self.config.pathvars.get("results", "results"))
        self.studies: dict[str, Study] = self.config.studies
        self._waiting = {
            name
            for name, study in self.studies.items()
            if study.on_request and not any(Path(self.paths.jobs(name)).rglob("[!.]*.*"))
        }
        self._works: dict[tuple[str, str, str], Work] = {}
        self.jobs = {name: _jobs_of(name, study) for name, study in self.studies.items()}
        for name, jobs in self.jobs.items():
            for job in jobs:
                self.work(name, self.studies[name].model.steps[0], job).require_fit(
                    f"Study {name!r}"
                )
        self.brought = {k: _inputs_of(k, v, self.paths.root) for k, v in self.studies.items()}
        # For each study, the hash of each of the user's files that it depends on.
        self.files = {name: self.brought[name].files(s) for name, s in self.studies.items()}
        if self.config.lectures:
            self._check_reserved_names()
        if self.config.figures or self.config.tables:
            require_displays_possible(self.config)
        tables = (*THEORY_TABLES, "claims") if self.config.lectures else ()
        sources = dict.fromkeys([*tables, *self.config.tables, *self.figures])
        sources |= {name: study.keys.get("data") for name, study in self.studies.items()}
        require_analyses_spared(self.paths, sources)

    def work(self, name: str, step: str, job: str | None = None) -> Work:
        """The estimate for a study or one of its jobs. It does not depend on the seeds' values."""
        study = self.jobs[name][job].part if job else self.studies[name]
        key = name, step, repr(study.keys | {"seed": len(study.keys["seed"])})
        if key not in self._works:
            self._works[key] = work_of(study, step)
        return self._works[key]

    def check_style(self) -> None:
        if self.config.style_file:
            read_style(self.config.style_file)

    def inputs(self) -> dict[str, str]:
        """The hash of each of the user's files."""
        digests = {k: v for files in self.files.values() for k, v in files.items()}
        return digests | self.style_digest

    @cached_property
    def style_digest(self) -> dict[str, str]:
        style = self.config.style_file
        return {style: file_digest(style)} if style else {}

    def wanted(self, needs: Mapping[str, Iterable[str]], targets: Iterable[str]) -> list[str]:
        """These names, less those that need a study `on_request` that was never asked for."""
        named = {Path(target).stem for target in targets}
        return [
            name for name, studies in needs.items() if (self._waiting - named).isdisjoint(studies)
        ]

    def _check_reserved_names(self) -> None:
        for name in self.studies:
            word = name.casefold()
            # A lecture figure may stand in for the plot of a study that it shows.
            is_figure = word in CATALOG and name not in CATALOG[word].tables
            is_table = word in THEORY_TABLES or word == "claims"
            if is_figure or is_table:
                raise KnnexpError(f"Study {name!r}: the lectures use this name. Choose another.")

    @cached_property
    def lecture_studies(self) -> list[str]:
        """The studies that are set up as the lectures need them."""
        lectures = self.config.lectures
        return [name for name, s in self.studies.items() if lectures and is_lecture_study(name, s)]

    def is_own(self, study: str) -> bool:
        """Whether it is the user's, and so goes by the user's name for it."""
        is_beside = self.config.lectures and study in SIDE_STUDIES
        return not (is_beside or study in self.lecture_studies)

    def title(self, study: str) -> str:
        return self.studies[study].title or (study if self.is_own(study) else title_of(study))

    def _figure_of(self, study: str) -> Entry:
        kind = self.studies[study].about.figure
        if kind == "study_plot" and not self.is_own(study):
            kind = "supporting"
        return study_figure(kind, self.title(study), self.tables_of(study))

    @cached_property
    def reading_tables(self) -> list[str]:
        at_hand = {*self.lecture_studies, *THEORY_TABLES, "claims"}
        return [table for table in READING_TABLES if self.config.lectures and table in at_hand]

    @cached_property
    def lecture_figures(self) -> dict[str, Entry]:
        """The lectures' figures for which this run makes all the tables."""
        at_hand = {*self.lecture_studies, *THEORY_TABLES}
        return {
            name: lecture_figure(name)
            for name, entry in CATALOG.items()
            if self.config.lectures and at_hand.issuperset(entry.tables)
        }

    @cached_property
    def figures(self) -> dict[str, Entry]:
        """The lectures', one for each other study, and the config's; less those that are `off`."""
        figures = self.lecture_figures | {
            name: self._figure_of(name) for name in self.studies if name not in self.lecture_figures
        }
        for name, request in self.config.new_figures().items():
            figures[name] = requested_figure(request.title or name, request.studies)
        return {
            name: entry for name, entry in figures.items() if self.config.figures.get(name, True)
        }

    def studies_shown(self, figure: str) -> list[str]:
        return [table for table in self.figures[figure].tables if table in self.studies]

    def studies_with(self, step: str) -> list[str]:
        return [name for name, study in self.studies.items() if step in study.model.steps]

    def tables_of(self, name: str) -> tuple[str, ...]:
        return (name, *(f"{name}/{part}" for part in self.studies[name].about.parts))

    def notes(self) -> list[str]:
        """What the run leaves out."""
        lines = [
            f"Study {name!r}: left out {reasons.total()} ({', '.join(study.axes())}) "
            f"with {', or '.join(reasons)}."
            for name, study in self.studies.items()
            if name not in self._waiting and (reasons := Counter(study.reasons_left_out()))
        ]
        undrawn = [figure for figure in CATALOG if figure not in self.lecture_figures]
        if self.config.lectures and undrawn:
            lines.append(
                f"Lecture figures left out, as their studies differ: {', '.join(undrawn)}."
            )
        return lines


def _jobs_of(name: str, study: Study) -> dict[str, Job]:
    place = f"Study {name!r}"
    count = math.prod(len(values) for axis, values in study.grid().items() if axis in study.fan_out)
    if count > MOST_JOBS:
        raise KnnexpError(f"{place}, key 'fan_out': {count:,} jobs; the limit is {MOST_JOBS:,}.")
    return jobs_of(study)


def _inputs_of(name: str, study: Study, results: str) -> Inputs:
    try:
        return Inputs(study, results)
    except KnnexpError as error:
        raise KnnexpError(f"Study {name!r}: {error}") from None
