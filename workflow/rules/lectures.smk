# The lectures' own tables.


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
