"""Which module draws a figure, and all else that its files depend on. Importing this is cheap."""

from typing import Any

from knnexp.figures.catalog import CATALOG, REAL_DATA, STUDIES
from knnexp.pipeline.plan import Plan
from knnexp.pipeline.sources import code_digest, file_digest


def studies_shown(plan: Plan, figure: str) -> list[str]:
    return [stem for stem in plan.figures[figure] if stem in plan.studies]


def _module(plan: Plan, figure: str) -> str:
    if figure in plan.lecture_figures:
        return f"knnexp.figures.lectures.{figure}"
    study = plan.studies[figure]
    if study.simulation != "dataset":
        return "knnexp.figures.plain"
    return f"knnexp.figures.{'faces' if getattr(study, 'data', None) == 'faces' else 'dataset'}"


def heading(plan: Plan, figure: str) -> tuple[str, str]:
    """A figure's category, and its short title."""
    if figure in plan.lecture_figures:
        return CATALOG[figure].category, CATALOG[figure].title
    study = plan.studies[figure]
    return REAL_DATA if study.simulation == "dataset" else STUDIES, study.title or figure


def short_label(plan: Plan, figure: str) -> str:
    """For Snakemake's report, which would read braces in a user's title as wildcards."""
    return CATALOG[figure].title if figure in plan.lecture_figures else figure


def figure_recipe(plan: Plan, figure: str) -> dict[str, Any]:
    config, module = plan.config, _module(plan, figure)
    sources = (module, "knnexp.figures.render", "figures/styles/*")
    return {
        "module": module,
        "style": config.style,
        "style_file": config.style_file,
        "style_file_digest": config.style_file and file_digest(config.style_file),
        "width": config.width,
        "formats": list(config.formats),
        "title": plan.studies[figure].title if figure in plan.studies else None,
        "studies": {name: plan.studies[name].settings() for name in studies_shown(plan, figure)},
        "code": code_digest(*sources),
    }
