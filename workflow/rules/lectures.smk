# The lectures' own tables: from theory alone, the claims, and the versions for reading.


rule tabulate_theory:
    input:
        due=supervisor.due("tabulate_theory"),
    output:
        **{table: results.table(table) for table in THEORY_TABLES},
        seal=results.seal("tabulate_theory"),
    log:
        results.log("tabulate_theory"),
    benchmark:
        results.benchmark("tabulate_theory")
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=supervisor.recipe("tabulate_theory"),
    script:
        "../scripts/tabulate_theory.py"


rule judge_claims:
    input:
        tables=lambda wildcards: [*map(results.table, supervisor.recipes.judge_claims()["tables"])],
        checks=for_each(results.check, plan.lecture_studies),
        due=supervisor.due("judge_claims"),
    output:
        table=results.table("claims"),
        seal=results.seal("judge_claims"),
    log:
        results.log("judge_claims"),
    benchmark:
        results.benchmark("judge_claims")
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=supervisor.recipe("judge_claims"),
    script:
        "../scripts/judge_claims.py"


rule typeset_table:
    input:
        table=results.table("{table}"),
        due=supervisor.due("typeset_table"),
    output:
        markdown=results.table("{table}", "md"),
        latex=results.table("{table}", "tex"),
        seal=results.seal("typeset_table", "{table}"),
    log:
        results.log("typeset_table", "{table}"),
    benchmark:
        results.benchmark("typeset_table", "{table}")
    wildcard_constraints:
        table=any_of(plan.reading_tables),
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=supervisor.recipe("typeset_table"),
    script:
        "../scripts/typeset_table.py"
