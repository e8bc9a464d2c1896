"""What goes into a run's manifest, as far as the config tells. Importing this is cheap."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from knnexp.lectures.syllabus import THEORY_TABLES
from knnexp.pipeline.plan import Plan
from knnexp.pipeline.sources import code_digest

RECORDED = ("cells", "tables", "figures", "manifest.json")

# From names of studies or figures to those of them that the run makes.
Wanted = Callable[[Iterable[str]], list[str]]


def is_recorded(file: str, results: str) -> bool:
    return any(Path(file).is_relative_to(Path(results, part)) for part in RECORDED)


def _tables(stems: Iterable[str]) -> list[str]:
    return [f"tables/{stem}.csv" for stem in stems]


def recorded_files(plan: Plan, wanted: Wanted) -> dict[str, list[str]]:
    """Each cell file, table and figure, with the tables whose random draws it shares.

    A file comes after those tables.
    """
    files: dict[str, list[str]] = {}
    for name in wanted(plan.studies):
        table, *parts = _tables(plan.tables_of(name))
        files |= {table: [], f"cells/{name}.csv": [table]}
        files |= {part: [table] if part.endswith("/profile.csv") else [] for part in parts}
        if name in plan.datasets:
            files[f"tables/{name}/findings.txt"] = _tables([f"{name}/profile"])
    if plan.config.lectures:
        files |= {table: [] for table in _tables(THEORY_TABLES)}
        files["tables/claims.csv"] = _tables(wanted(plan.lecture_studies))
    for stem in plan.reading_tables:
        files |= {f"tables/{stem}.{kind}": _tables([stem]) for kind in ("md", "tex")}
    for figure in wanted(plan.figures):
        shown = _tables(plan.figures[figure])
        files |= {f"figures/{figure}.{kind}": shown for kind in plan.config.formats}
    return files


def _resolved_config(plan: Plan, made: list[str]) -> dict[str, Any]:
    """With every default and range written out, so that it needs no other config."""
    config = plan.config.model_dump(mode="json", exclude={"studies", "pathvars"})
    config["studies"] = {
        name: study.settings()
        | {"fan_out": list(study.fan_out), "title": study.title, "on_request": name not in made}
        for name, study in plan.studies.items()
    }
    return config


def manifest_recipe(plan: Plan, wanted: Wanted) -> dict[str, Any]:
    made = wanted(plan.studies)
    return {
        "code": {"version": version("knnexp"), "hash": code_digest("**/*.py", "**/*.mplstyle")},
        "config": _resolved_config(plan, made),
        "inputs": plan.inputs(),
        "files": recorded_files(plan, wanted),
    }
