# config -> results/jobs -> results/cells -> results/tables -> figures, claims and report.
# A job is `due` when its seal does not match its recipe or its files: see docs/architecture.md.

import sys

from snakemake.utils import min_version

min_version("9.27")

# Snakemake looks for modules beside this file first, where a stray statistics.py would be run.
HOME = str(workflow.current_basedir)
sys.path[:] = [folder for folder in sys.path if folder != HOME]

from knnexp.cli.module import is_module, supervise_module
from knnexp.cli.supervisor import Supervisor, as_message, wants_lectures

if is_module(workflow):
    supervisor = supervise_module(workflow, HOME, config, rules, logger)
else:
    # A user's config adds to the lectures, unless it says `lectures: false`.
    if wants_lectures(config, default=True):

        configfile: f"{HOME}/config/config.yaml"
        configfile: f"{HOME}/config/datasets.yaml"

    with as_message():
        supervisor = Supervisor(workflow, HOME, config, rules, logger)


include: "workflow/rules/common.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/manifest.smk"


if plan.config.lectures:

    include: "workflow/rules/lectures.smk"


rule all:
    default_target: not supervisor.module
    input:
        rules.write_report.output.page,
        rules.write_manifest.output.manifest,
        lecture_tables,


# The same as `all`, but naming this target also asks for the study `faces`, which is `on_request`.
rule faces:
    input:
        rules.all.input,


rule tables:
    input:
        for_each(results.check, plan.studies),
        lecture_tables,
        config_tables,


# Snakemake skips a module's handlers, so `supervise_module` arranges for the same three calls.
onstart:
    supervisor.start()


onsuccess:
    supervisor.finish()


onerror:
    supervisor.fail(log)
