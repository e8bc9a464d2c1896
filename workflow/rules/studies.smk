# A study's jobs are simulated, pooled into its cells and its table, and held against theory.


wildcard_constraints:
    study=any_of(name for name in plan.studies if name not in plan.datasets),
    job=r"\w+",


rule simulate_cells:
    output:
        statistics="<results>/jobs/{study}/{job}.json",
        seal="<results>/.seals/simulate_cells/{study}/{job}",
    log:
        "<results>/logs/simulate_cells/{study}/{job}.log",
    benchmark:
        "<results>/benchmarks/simulate_cells/{study}/{job}.tsv"
    group:
        job_group
    conda:
        "../envs/knnexp.yaml"
    threads: job_threads
    resources:
        mem_mb=memory_of(job_work),
        runtime=minutes_of(job_work),
        lanes=job_lanes,
    params:
        recipe=lambda wildcards: plan.recipe(wildcards.study, wildcards.job),
    script:
        "../scripts/simulate_cells.py"


rule tabulate_study:
    input:
        statistics=job_files,
    output:
        cells="<results>/cells/{study}.csv",
        table="<results>/tables/{study}.csv",
        seal="<results>/.seals/tabulate_study/{study}",
    log:
        "<results>/logs/tabulate_study/{study}.log",
    benchmark:
        "<results>/benchmarks/tabulate_study/{study}.tsv"
    localrule: all_light(table_work, plan.studies)
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=memory_of(of_study(table_work)),
        runtime=minutes_of(of_study(table_work)),
    params:
        recipe=table_recipe("knnexp.tables.pooling"),
    script:
        "../scripts/tabulate_study.py"


# A rule of its own, because a job that fails loses its outputs and the table must stay.
rule check_theory:
    input:
        table="<results>/tables/{study}.csv",
    output:
        check="<results>/checks/{study}.json",
        seal="<results>/.seals/check_theory/{study}",
    log:
        "<results>/logs/check_theory/{study}.log",
    benchmark:
        "<results>/benchmarks/check_theory/{study}.tsv"
    wildcard_constraints:
        study=any_of(plan.studies),
    localrule: all_light(table_work, plan.studies)
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=memory_of(of_study(table_work)),
        runtime=minutes_of(of_study(table_work)),
    params:
        recipe=lambda wildcards: {"code": code_digest("knnexp.tables.checking")},
    script:
        "../scripts/check_theory.py"
