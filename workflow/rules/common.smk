# The plan of the run, and the lookups that the rules make in it.

import re
import sys

# Snakemake looks for modules beside the Snakefile first, where a stray statistics.py would be run.
sys.path[:] = [folder for folder in sys.path if folder != str(workflow.basedir)]

from knnexp.errors import KnnexpError
from knnexp.lectures.syllabus import THEORY_TABLES
from knnexp.pipeline.plan import Plan
from knnexp.pipeline.resources import work
from knnexp.pipeline.sources import code_digest
from knnexp.studies.yaml_file import check_yaml

try:
    for file in workflow.configfiles:
        check_yaml(file)
    plan = Plan(config)
except KnnexpError as error:
    sys.exit(f"Error: {error}")

if workflow.is_main_process:
    for note in plan.notes():
        logger.warning(f"Note: {note}")


def any_of(names):
    """A wildcard constraint. With no names, nothing matches it."""
    return "|".join(map(re.escape, names)) or "(?!)"


def wanted(names):
    """For input and params functions: the targets are not known until the Snakefile is read."""
    return plan.wanted(names, workflow.dag_settings.targets)


def for_each(pattern, names):
    """An input function: the pattern's {name} filled with each wanted study or figure."""
    return lambda wildcards: expand(pattern, name=wanted(names))


def study_of(wildcards):
    return wildcards.get("study") or wildcards.dataset


def job_files(wildcards):
    study = study_of(wildcards)
    return [f"<results>/jobs/{study}/{job}.json" for job in plan.jobs[study]]


def job_work(wildcards):
    return work(plan.jobs[study_of(wildcards)][wildcards.job])


def job_threads(wildcards):
    return job_work(wildcards).threads


def table_recipe(*modules):
    """A params function: the study's recipe, and the code that makes a table of it."""
    code = code_digest(*modules, "knnexp.tables.storage")
    return lambda wildcards: plan.recipe(study_of(wildcards)) | {"code": code}


def evidence():
    """The tables that the claims may look at."""
    studies = wanted(plan.lecture_studies)
    return [*THEORY_TABLES, *(table for study in studies for table in plan.tables_of(study))]


def lecture_tables(wildcards):
    return expand("<results>/tables/{table}.md", table=plan.reading_tables) + expand(
        "<results>/tables/{table}.csv", table=THEORY_TABLES if plan.config.lectures else []
    )
