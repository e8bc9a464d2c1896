# config -> results/jobs -> results/cells -> results/tables -> figures, claims and report.
# A job is `due` when its seal does not match its recipe or its files: see docs/architecture.md.

from snakemake.utils import min_version

min_version("9.27")

# A user's config adds to the lectures, unless it says `lectures: false`.
if str(config.get("lectures")).lower() not in ("false", "no", "off", "0"):

    configfile: f"{workflow.basedir}/config/config.yaml"
    configfile: f"{workflow.basedir}/config/datasets.yaml"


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
    default_target: True
    input:
        rules.write_report.output.page,
        rules.write_manifest.output.manifest,
        lecture_tables,


# The name of this target is what asks for the study `faces`, which is `on_request`.
rule faces:
    input:
        rules.all.input,


rule tables:
    input:
        for_each(results.check, plan.studies),
        lecture_tables,
        config_tables,


onstart:
    supervisor.start()


onsuccess:
    supervisor.finish()


onerror:
    supervisor.fail(log)
