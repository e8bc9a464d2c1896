# The plan of the run, and the lookups that the rules make in it.

import re
import sys

from knnexp.errors import KnnexpError
from knnexp.lectures.syllabus import THEORY_TABLES
from knnexp.pipeline.plan import Plan
from knnexp.pipeline.resources import work
from knnexp.pipeline.sources import code_digest

try:
    plan = Plan(config)
except KnnexpError as error:
    sys.exit(f"Error: {error}")

if workflow.is_main_process:
    for note in plan.notes():
        logger.warning(note)


def any_of(names):
    """A wildcard constraint. With no names, nothing matches it."""
    return "|".join(map(re.escape, names)) or "(?!)"


def wanted(names):
    """For input and params functions: the targets are not known until the Snakefile is read."""
    return plan.wanted(names, workflow.dag_settings.targets)


def for_each(pattern, names):
    """An input function: the pattern's {name} filled with each wanted study or figure."""
    return lambda wildcards: expand(pattern, name=wanted(names))


def job_files(wildcards):
    return [f"<results>/jobs/{wildcards.study}/{job}.json" for job in plan.jobs[wildcards.study]]


def job_work(wildcards):
    return work(plan.jobs[wildcards.study][wildcards.job])


def table_recipe(wildcards):
    code = code_digest("knnexp.tables.pooling", "knnexp.tables.storage", libraries=("scipy", "pandas"))
    return plan.recipe(wildcards.study) | {"code": code}
