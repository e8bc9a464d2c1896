# config -> results/jobs -> results/cells -> results/tables -> figures, claims and report.
# Logs, benchmarks and seals mirror the rules: results/logs/RULE/NAME.log, and so on.

from snakemake.utils import min_version

min_version("9.27")

# A user's config adds to the lectures, unless it says `lectures: false`.
if str(config.get("lectures")).lower() not in ("false", "no", "off", "0"):

    configfile: f"{workflow.basedir}/config/config.yaml"
    configfile: f"{workflow.basedir}/config/datasets.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/cluster.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/lectures.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/manifest.smk"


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
        for_each("<results>/checks/{name}.json", plan.studies),
        lecture_tables,


include: "workflow/rules/safety.smk"
