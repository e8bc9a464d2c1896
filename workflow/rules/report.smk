# One page that holds the whole run.

from knnexp.report.contents import report_contents, report_inputs


rule write_report:
    input:
        lambda wildcards: expand(
            "<results>/{file}", file=report_inputs(report_contents(plan, wanted))
        ),
    output:
        page="<results>/report.html",
        seal="<results>/.seals/write_report",
    log:
        "<results>/logs/write_report.log",
    benchmark:
        "<results>/benchmarks/write_report.tsv"
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        recipe=lambda wildcards: report_contents(plan, wanted),
    script:
        "../scripts/write_report.py"
