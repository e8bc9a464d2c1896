# The lectures' own tables: from theory alone, the claims, and the versions for reading.


# Without the lectures, a study may take the name of one of these tables.
ruleorder: tabulate_study > tabulate_dataset > tabulate_theory > judge_claims


rule tabulate_theory:
    output:
        **{table: f"<results>/tables/{table}.csv" for table in THEORY_TABLES},
        seal="<results>/.seals/tabulate_theory",
    log:
        "<results>/logs/tabulate_theory.log",
    benchmark:
        "<results>/benchmarks/tabulate_theory.tsv"
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        recipe=lambda wildcards: {
            "epe_threshold": plan.config.epe_threshold,
            "code": code_digest("knnexp.lectures.theory_tables", "knnexp.tables.storage"),
        },
    script:
        "../scripts/tabulate_theory.py"


rule judge_claims:
    input:
        tables=lambda wildcards: expand("<results>/tables/{table}.csv", table=evidence()),
        checks=for_each("<results>/checks/{name}.json", plan.lecture_studies),
    output:
        table="<results>/tables/claims.csv",
        seal="<results>/.seals/judge_claims",
    log:
        "<results>/logs/judge_claims.log",
    benchmark:
        "<results>/benchmarks/judge_claims.tsv"
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        recipe=lambda wildcards: {
            "tables": evidence(),
            "studies": [plan.recipe(name) for name in wanted(plan.lecture_studies)],
            "code": code_digest("knnexp.lectures.claims", "knnexp.tables.storage"),
        },
    script:
        "../scripts/judge_claims.py"


rule typeset_table:
    input:
        table="<results>/tables/{table}.csv",
    output:
        markdown="<results>/tables/{table}.md",
        latex="<results>/tables/{table}.tex",
        seal="<results>/.seals/typeset_table/{table}",
    log:
        "<results>/logs/typeset_table/{table}.log",
    benchmark:
        "<results>/benchmarks/typeset_table/{table}.tsv"
    wildcard_constraints:
        table=any_of(plan.reading_tables),
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        recipe=lambda wildcards: {"code": code_digest("knnexp.lectures.reading_tables")},
    script:
        "../scripts/typeset_table.py"
