# Each table of the config is cut from checked tables, and written for a spreadsheet and a paper.


step = Step(supervisor, "compose_table", "table")


rule compose_table:
    input:
        tables=lambda wildcards: [*map(results.table, plan.config.tables[wildcards.table].studies)],
        checks=lambda wildcards: [*map(results.check, plan.config.tables[wildcards.table].studies)],
        due=step.due,
    output:
        **{kind: results.table("{table}", kind) for kind in ("csv", "md", "tex")},
        wording=results.wording("table", "{table}"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        table=any_of(plan.config.tables),
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=step.recipe,
    script:
        "../scripts/compose_table.py"
