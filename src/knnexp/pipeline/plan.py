"""From a config to the studies, jobs and figures of a run."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from knnexp.errors import KnnexpError
from knnexp.figures.catalog import LECTURE_FIGURES
from knnexp.lectures.syllabus import READING_TABLES, THEORY_TABLES, is_lecture_study
from knnexp.pipeline.overwriting import require_analyses_spared
from knnexp.pipeline.resources import require_fit
from knnexp.pipeline.sources import NUMERICAL, code_digest, file_digest
from knnexp.simulations.dataset import READING_KEYS
from knnexp.studies.config import parse_config
from knnexp.studies.study import Study
from knnexp.studies.user_code import file_of, running

MOST_JOBS = 50_000


class Plan:
    """Building one validates everything that can be validated before a job starts."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config = parse_config(config)
        self.results = self.config.pathvars.get("results", "results")
        self.studies: dict[str, Study] = self.config.studies
        self._waiting = {
            name
            for name, study in self.studies.items()
            if study.on_request and not any(Path(self.results, "jobs", name).rglob("[!.]*.*"))
        }
        self.jobs = {name: _jobs_of(name, study) for name, study in self.studies.items()}
        self._file_digests = {name: _inputs_of(name, study) for name, study in self.studies.items()}
        if self.config.lectures:
            self._check_reserved_names()
        tables = (*THEORY_TABLES, "claims") if self.config.lectures else ()
        made = (*tables, *self.figures)
        sources = {name: getattr(self.studies.get(name), "data", None) for name in made}
        require_analyses_spared(Path(self.results), sources)

    def inputs(self) -> dict[str, str]:
        """The hash of each of the user's files."""
        digests = {k: v for files in self._file_digests.values() for k, v in files.items()}
        style = self.config.style_file
        return digests | ({style: file_digest(style)} if style else {})

    def wanted(self, names: Iterable[str], targets: Iterable[str]) -> list[str]:
        """These studies or figures, less the studies `on_request` that were never asked for."""
        unwanted = self._waiting - {Path(target).stem for target in targets}
        return [name for name in names if name not in unwanted]

    def _check_reserved_names(self) -> None:
        for name in self.studies:
            word = name.casefold()
            # A lecture figure may stand in for the plot of a study that it shows.
            is_figure = word in LECTURE_FIGURES and name not in LECTURE_FIGURES[word]
            is_table = word in THEORY_TABLES or word == "claims"
            if is_figure or is_table:
                raise KnnexpError(f"Study {name!r}: the lectures use this name. Choose another.")

    @cached_property
    def lecture_studies(self) -> list[str]:
        """The studies that are set up as the lectures need them."""
        lectures = self.config.lectures
        return [name for name, s in self.studies.items() if lectures and is_lecture_study(name, s)]

    @cached_property
    def reading_tables(self) -> list[str]:
        at_hand = {*self.lecture_studies, *THEORY_TABLES, "claims"}
        return [table for table in READING_TABLES if self.config.lectures and table in at_hand]

    @cached_property
    def lecture_figures(self) -> dict[str, tuple[str, ...]]:
        """The lecture figures that can be drawn, each with the tables that it reads."""
        at_hand = {*self.lecture_studies, *THEORY_TABLES}
        return {
            figure: tables
            for figure, tables in LECTURE_FIGURES.items()
            if self.config.lectures and at_hand.issuperset(tables)
        }

    @cached_property
    def figures(self) -> dict[str, tuple[str, ...]]:
        """Every figure with its tables: the lectures', then one for each other study."""
        others = {name: self.tables_of(name) for name in self.studies}
        return self.lecture_figures | {
            n: t for n, t in others.items() if n not in self.lecture_figures
        }

    @cached_property
    def datasets(self) -> list[str]:
        return [name for name, study in self.studies.items() if study.simulation == "dataset"]

    def tables_of(self, name: str) -> tuple[str, ...]:
        """A study's tables, as paths under `tables/` without the ending."""
        parts = ["spectrum", "distances", "profile"] if name in self.datasets else []
        if getattr(self.studies[name], "data", None) == "faces":
            parts.append("rebuilt")
        return (name, *(f"{name}/{part}" for part in parts))

    def recipe(self, name: str, job: str | None = None) -> dict[str, Any]:
        """All that the numbers of a study, or of one of its jobs, depend on."""
        study = self.studies[name] if job is None else self.jobs[name][job]
        runner = "knnexp.analysis.scoring" if name in self.datasets else "knnexp.simulations.runner"
        # The user's own code may draw on any of these.
        libraries = NUMERICAL if file_of(study.own_code()) else ()
        code = code_digest(type(study).__module__, runner, libraries=libraries)
        return {
            "study": study.settings(),
            "files": self._file_digests[name],
            "simulation_code": code,
        }

    def data_recipe(self, name: str, module: str, *keys: str) -> dict[str, Any]:
        """For a step that needs just a data set, and these keys of its study."""
        settings = self.studies[name].settings()
        return {
            "study": {
                k: settings[k] for k in ("simulation", *READING_KEYS, *keys) if k in settings
            },
            "files": self._file_digests[name],
            "code": code_digest(module),
        }

    def notes(self) -> list[str]:
        """What the run leaves out."""
        lines = [
            f"Study {name!r}: left out {count} (d, n, K) with {study.reason_for_exclusion()}."
            for name, study in self.studies.items()
            if name not in self._waiting and (count := study.left_out())
        ]
        undrawn = [figure for figure in LECTURE_FIGURES if figure not in self.lecture_figures]
        if self.config.lectures and undrawn:
            lines.append(
                f"Lecture figures left out, as their studies differ: {', '.join(undrawn)}."
            )
        return lines


def _jobs_of(name: str, study: Study) -> dict[str, Study]:
    place = f"Study {name!r}"
    count = math.prod(len(values) for axis, values in study.grid().items() if axis in study.fan_out)
    if count > MOST_JOBS:
        raise KnnexpError(f"{place}, key 'fan_out': {count:,} jobs; the limit is {MOST_JOBS:,}.")
    jobs = study.jobs()
    for job in jobs.values():
        require_fit(job, place)
    return dict(jobs)


def _inputs_of(name: str, study: Study) -> dict[str, str]:
    """Try the study out, and hash the files that it names and those that its code then used."""
    try:
        with running(study.own_code()) as used:
            study.try_out()
    except KnnexpError as error:
        raise KnnexpError(f"Study {name!r}: {error}") from None
    return {str(file): file_digest(file) for file in dict.fromkeys([*study.files(), *used])}
