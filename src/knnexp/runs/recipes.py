"""For each rule, all that a job's output depends on besides other jobs' outputs.

A recipe is plain values. The job gets it as its settings, and runs again when it changes.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from knnexp.basics.fingerprints import (
    NUMERICAL,
    PACKAGE,
    Root,
    code_digest,
    source_digest,
)
from knnexp.datasets.dataset import READING_KEYS, Dataset
from knnexp.lectures.syllabus import THEORY_TABLES
from knnexp.runs.paths import NAMES
from knnexp.runs.plan import Plan
from knnexp.study.own_code import file_of

Recipe = dict[str, Any]

# These only word messages or tidy up. An edit of one changes no output, and so reruns nothing.
_MESSAGES = ("knnexp.basics.spelling", "knnexp.basics.leftovers")
# An edit of these reruns tables and figures, but cannot change what a simulation measures.
_PRESENTATION = ("knnexp.basics.text", "knnexp.study.quantities")
_DISPLAYS = ("figures", "tables")
_STYLES = tuple(PACKAGE.glob("plotting/styles/*.mplstyle"))


@dataclass(frozen=True)
class Recipes:
    """A method with a rule's name gives the recipe of that rule's job with these wildcards."""

    plan: Plan
    scripts: Path
    # The run's targets, which can ask for a study that is `on_request`.
    targets: Callable[[], Iterable[str]]

    def wanted(self, names: Iterable[str]) -> list[str]:
        """These studies, less those that are `on_request` and were not asked for."""
        return self.plan.wanted({name: [name] for name in names}, self.targets())

    def wanted_figures(self) -> list[str]:
        needs = {name: self.plan.studies_shown(name) for name in self.plan.figures}
        return self.plan.wanted(needs, self.targets())

    def wanted_tables(self) -> list[str]:
        needs = {name: request.studies for name, request in self.plan.config.tables.items()}
        return self.plan.wanted(needs, self.targets())

    def _code(
        self, rule: str, *roots: Root, libraries: tuple[str, ...] = (), is_measuring: bool = False
    ) -> str:
        """A hash of the code that a rule runs. `roots` are what it loads without an import."""
        without = _MESSAGES + (_PRESENTATION if is_measuring else ())
        return code_digest(
            self.scripts / f"{rule}.py", *roots, libraries=libraries, without=without
        )

    def _of_study(self, rule: str, name: str, job: str = "", with_theory: bool = False) -> Recipe:
        study = self.plan.jobs[name][job].part if job else self.plan.studies[name]
        roots = [study.model.__module__]
        if with_theory and study.model.exact_values:
            roots.append(study.model.exact_values.partition(":")[0])
        # The user's own code may draw on any of these.
        libraries = NUMERICAL if any(map(file_of, study.own_code())) else ()
        return {
            "class": f"{roots[0]}:{study.model.__name__}",
            "study": study.settings(),
            "inputs": self.plan.brought[name].files(study),
            "packages": self.plan.brought[name].packages(study),
            "code": self._code(rule, *roots, libraries=libraries, is_measuring=bool(job)),
        }

    def _of_data(self, rule: str, name: str, *keys: str) -> Recipe:
        """For a step that needs just a data set, and these keys of its study's first variant."""
        dataset = self.plan.studies[name].first_with_neighbors.simulation
        settings = {k: v for k, v in dataset.settings().items() if k in (*READING_KEYS, *keys)}
        settings["simulation"] = "dataset"
        named = (str(Path(file).expanduser()) for file in dataset.data_files())
        files = {file: self.plan.files[name][file] for file in named}
        return self._of_study(rule, name) | {"study": settings, "inputs": files, "packages": {}}

    def simulate_cells(self, study: str, job: str) -> Recipe:
        return self._of_study("simulate_cells", study, job)

    def tabulate_study(self, study: str) -> Recipe:
        return self._of_study("tabulate_study", study, with_theory=True)

    def check_theory(self, study: str) -> Recipe:
        return {"code": self._code("check_theory")}

    def read_dataset(self, study: str) -> Recipe:
        return self._of_data("read_dataset", study)

    def score_dataset(self, study: str, job: str) -> Recipe:
        return self._of_study("score_dataset", study, job)

    def describe_dataset(self, study: str) -> Recipe:
        return self._of_data("describe_dataset", study, *Dataset.options(), *Dataset.axes(), "seed")

    def tabulate_dataset(self, study: str) -> Recipe:
        return self._of_study("tabulate_dataset", study, with_theory=True)

    def rebuild_images(self, study: str) -> Recipe:
        return self._of_data("rebuild_images", study)

    def tabulate_theory(self) -> Recipe:
        threshold = self.plan.config.epe_threshold
        return {"epe_threshold": threshold, "code": self._code("tabulate_theory")}

    def judge_claims(self) -> Recipe:
        studies = self.wanted(self.plan.lecture_studies)
        tables = [*THEORY_TABLES, *(*self.plan.tables_of(study) for study in studies)]
        behind = [self._of_study("judge_claims", study, with_theory=True) for study in studies]
        return {"tables": tables, "studies": behind, "code": self._code("judge_claims")}

    def typeset_table(self, table: str) -> Recipe:
        return {"code": self._code("typeset_table")}

    def compose_table(self, table: str) -> Recipe:
        request = self.plan.config.tables[table]
        studies = {name: self.plan.studies[name] for name in request.studies}
        modules = (study.model.__module__ for study in studies.values())
        return {
            "request": request.settings(),
            "wording": self.plan.config.wording,
            "has_columns": self.plan.config.style == "column",
            "studies": {name: study.settings() for name, study in studies.items()},
            "code": self._code("compose_table", *modules),
        }

    def draw_figure(self, figure: str) -> Recipe:
        plan, entry = self.plan, self.plan.figures[figure]
        studies = {name: plan.studies[name] for name in plan.studies_shown(figure)}
        roots: tuple[Root, ...] = (
            entry.module,
            *_STYLES,
            *(s.model.__module__ for s in studies.values()),
        )
        style = plan.config.model_dump(
            mode="json", include={"style", "style_file", "width", "formats", "headlines", "wording"}
        )
        keys = plan.config.figures[figure].settings() if figure in plan.config.figures else {}
        return style | {
            "width": keys.get("width", plan.config.width),
            "request": keys if "from" in keys else None,
            "caption": keys.get("caption"),
            "module": entry.module,
            "graphics": {kind: NAMES.figure(figure, kind) for kind in ("pdf", "png")},
            "tables": list(entry.tables),
            "inputs": plan.style_digest,
            "title": keys.get("title", getattr(plan.studies.get(figure), "title", None)),
            "studies": {name: study.settings() for name, study in studies.items()},
            "files": [plan.files[name] for name in studies],
            "code": self._code("draw_figure", *roots),
        }

    def _own_words(self) -> list[str]:
        """All that the user may have put into a caption."""
        config = self.plan.config
        words = [new for old, new in config.wording.items() if new != old]
        for keys in filter(None, (*config.figures.values(), *config.tables.values())):
            words += [keys.title or "", keys.caption or ""]
        for name, study in self.plan.studies.items():
            labels = (*values for values in study.varied().values())
            given = (name, study.title, *labels, *study.settings().values())
            words += [text for text in given if isinstance(text, str)]
        return sorted({" ".join(text.split()) for text in words})

    def write_report(self) -> Recipe:
        plan = self.plan
        figures = {name: plan.figures[name] for name in self.wanted_figures()}
        studies = {name: plan.studies[name] for name in self.wanted(plan.studies)}
        own = {name: self.compose_table(name) for name in self.wanted_tables()}
        tables = [*studies, *plan.reading_tables, *own]
        tables += [*entry.tables for entry in figures.values()]
        roots: tuple[Root, ...] = (
            *PACKAGE.glob("report/page/*"),
            *_STYLES,
            *(s.model.__module__ for s in studies.values()),
        )
        return {
            "lectures": plan.config.lectures,
            "figures": {
                name: {
                    "category": entry.category,
                    "title": entry.title,
                    "tables": [*entry.tables],
                    "is_lecture": name in plan.lecture_figures,
                }
                for name, entry in figures.items()
            },
            "studies": {
                name: {
                    "title": plan.title(name),
                    "is_own": plan.is_own(name),
                    "is_lecture": name in plan.lecture_studies,
                    "settings": study.settings(),
                }
                for name, study in studies.items()
            },
            "waiting": [name for name in plan.lecture_studies if name not in studies],
            "own_words": self._own_words(),
            "reading_tables": plan.reading_tables,
            "tables": own,
            "files": [
                *map(NAMES.screens, figures),
                *map(NAMES.caption, figures),
                *map(NAMES.table, dict.fromkeys(tables)),
                *(
                    NAMES.findings(name)
                    for name, study in studies.items()
                    if study.about.has_findings
                ),
                *map(NAMES.check, studies),
            ],
            "code": self._code("write_report", *roots, libraries=("plotly",)),
        }

    def write_manifest(self) -> Recipe:
        plan, made = self.plan, self.wanted(self.plan.studies)
        # Every default and range is written out, so that the manifest needs no other config.
        config = plan.config.model_dump(mode="json", exclude={"studies", "pathvars", *_DISPLAYS})
        for key in _DISPLAYS:
            entries = getattr(plan.config, key).items()
            config[key] = {name: keys.settings() if keys else "off" for name, keys in entries}
        config["studies"] = {
            name: study.settings()
            | {"fan_out": [*study.fan_out], "title": study.title, "on_request": name not in made}
            for name, study in plan.studies.items()
        }
        everything = (*PACKAGE.rglob("*.py"), *_STYLES, *self.scripts.glob("*.py"))
        return {
            "code": {"version": version("knnexp"), "hash": source_digest(*everything)},
            "libraries": [*map(version, (*NUMERICAL, "matplotlib"))],
            "packages": {
                package: release
                for name, study in plan.studies.items()
                for package, release in plan.brought[name].packages(study).items()
            },
            "config": config,
            "inputs": plan.inputs(),
            "files": self._recorded_files(),
        }

    def _recorded_files(self) -> dict[str, list[str]]:
        """Each cell file, table and figure, with the tables whose random draws it shares."""
        plan, files = self.plan, dict[str, list[str]]()
        for name in self.wanted(plan.studies):
            study, table = plan.studies[name], NAMES.table(name)
            parts = {
                NAMES.table(f"{name}/{part}"): drawn for part, drawn in study.about.parts.items()
            }
            files |= {table: [], NAMES.cells(name): [table]}
            files |= {part: [table] if drawn else [] for part, drawn in parts.items()}
            if study.about.has_findings:
                files[NAMES.findings(name)] = [part for part, drawn in parts.items() if drawn]
        if plan.config.lectures:
            files |= {NAMES.table(table): [] for table in THEORY_TABLES}
            files[NAMES.table("claims")] = [*map(NAMES.table, self.wanted(plan.lecture_studies))]
        for table in plan.reading_tables:
            files |= {NAMES.table(table, kind): [NAMES.table(table)] for kind in ("md", "tex")}
        for table in self.wanted_tables():
            cut_from = [*map(NAMES.table, plan.config.tables[table].studies)]
            files |= {NAMES.table(table, kind): cut_from for kind in ("csv", "md", "tex")}
        for figure in self.wanted_figures():
            shown = [*map(NAMES.table, plan.figures[figure].tables)]
            files |= {NAMES.figure(figure, kind): shown for kind in plan.config.formats}
        return files
