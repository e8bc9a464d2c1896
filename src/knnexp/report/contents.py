"""What goes into the report, as plain values. Importing this is cheap."""

from collections.abc import Callable, Iterable
from typing import Any

from knnexp.figures.recipe import heading
from knnexp.pipeline.plan import Plan
from knnexp.pipeline.sources import code_digest


def report_contents(plan: Plan, wanted: Callable[[Iterable[str]], list[str]]) -> dict[str, Any]:
    return {
        "lectures": plan.config.lectures,
        "figures": {
            name: {"heading": list(heading(plan, name)), "tables": list(plan.figures[name])}
            for name in wanted(plan.figures)
        },
        "studies": {
            name: {
                "title": plan.studies[name].title or name,
                "is_lecture": name in plan.lecture_studies,
                "settings": plan.studies[name].settings(),
            }
            for name in wanted(plan.studies)
        },
        "reading_tables": plan.reading_tables,
        "code": code_digest("knnexp.report.article", "report/page/*", libraries=("plotly",)),
    }


def report_inputs(contents: dict[str, Any]) -> list[str]:
    """The files that the report reads, under the results folder."""
    figures, studies = contents["figures"], contents["studies"]
    tables = [*studies, *contents["reading_tables"]]
    tables += [table for figure in figures.values() for table in figure["tables"]]
    datasets = [name for name in studies if studies[name]["settings"]["simulation"] == "dataset"]
    return [
        *(f"previews/{name}.svg" for name in figures),
        *(f"captions/{name}.txt" for name in figures),
        *(f"tables/{table}.csv" for table in dict.fromkeys(tables)),
        *(f"tables/{name}/findings.txt" for name in datasets),
        *(f"checks/{name}.json" for name in studies),
    ]
