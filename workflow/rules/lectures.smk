# The lectures' own tables: from theory alone, the claims, and the versions for reading.


step = Step(supervisor, "tabulate_theory")


rule tabulate_theory:
    input:
        due=step.due,
    output:
        **{table: results.table(table) for table in THEORY_TABLES},
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=step.recipe,
    script:
        "../scripts/tabulate_theory.py"


step = Step(supervisor, "judge_claims")


rule judge_claims:
    input:
        tables=lambda wildcards: [*map(results.table, supervisor.recipes.judge_claims()["tables"])],
        checks=for_each(results.check, plan.lecture_studies),
        due=step.due,
    output:
        table=results.table("claims"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=step.recipe,
    script:
        "../scripts/judge_claims.py"


step = Step(supervisor, "typeset_table", "table")


rule typeset_table:
    input:
        table=results.table("{table}"),
        due=step.due,
    output:
        markdown=results.table("{table}", "md"),
        latex=results.table("{table}", "tex"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        table=any_of(plan.reading_tables),
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=step.recipe,
    script:
        "../scripts/typeset_table.py"
