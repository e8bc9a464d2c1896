# config -> results/jobs -> results/cells -> results/tables -> figures, claims and report.
# Logs, benchmarks and seals mirror the rules: results/logs/RULE/NAME.log, and so on.

from snakemake.utils import min_version

min_version("9.27")


configfile: workflow.basedir + "/config/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/lectures.smk"


rule all:
    default_target: True
    input:
        for_each("<results>/checks/{name}.json", plan.studies),
        rules.tabulate_theory.output,


include: "workflow/rules/safety.smk"
