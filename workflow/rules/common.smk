# The lookups that the rules make in the plan of the run.

from knnexp.cli.step import Step, any_of
from knnexp.lectures.syllabus import THEORY_TABLES

plan, results = supervisor.plan, supervisor.plan.paths

# The jobs of a group each take this one lane, and so run in turn: see `Step.lanes`.
supervisor.internals.limit_resource("lanes", 1)


resource_scopes:
    lanes="local",


wildcard_constraints:
    job=r"\w+",


def for_each(path, names):
    """An input function for a file of each study, since the targets decide which are wanted."""
    return lambda wildcards: [*map(path, supervisor.recipes.wanted(names))]


def files_in(recipe):
    return lambda wildcards: [*map(results.at, recipe()["files"])]


def job_files(wildcards):
    return [results.statistics(wildcards.study, job) for job in plan.jobs[wildcards.study]]


def lecture_tables(wildcards):
    theory = map(results.table, THEORY_TABLES if plan.config.lectures else [])
    return [*theory, *(results.table(table, "md") for table in plan.reading_tables)]


def config_tables(wildcards):
    return [results.table(name, "tex") for name in supervisor.recipes.wanted_tables()]


def labels_and_sentences(wildcards):
    figures = (results.wording("figure", name) for name in supervisor.recipes.wanted_figures())
    tables = (results.wording("table", name) for name in supervisor.recipes.wanted_tables())
    return [*figures, *tables]


def short_label(figure):
    """For Snakemake's report, which would read braces in a user's title as wildcards."""
    return plan.figures[figure].title if figure in plan.lecture_figures else figure
