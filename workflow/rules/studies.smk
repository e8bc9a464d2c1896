# A study's jobs are simulated, pooled into its cells and its table, and held against theory.


step = Step(supervisor, "simulate_cells", "study", "job")


rule simulate_cells:
    input:
        due=step.due,
    output:
        statistics=results.statistics("{study}", "{job}"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        study=step.studies,
    priority: step.priority
    group:
        step.group
    conda:
        "../envs/knnexp.yaml"
    threads: step.threads
    resources:
        mem_mb=step.mem_mb,
        runtime=step.minutes,
        lanes=step.lanes,
    params:
        recipe=step.recipe,
    script:
        "../scripts/simulate_cells.py"


step = Step(supervisor, "tabulate_study", "study")


rule tabulate_study:
    input:
        statistics=job_files,
        due=step.due,
    output:
        cells=results.cells("{study}"),
        table=results.table("{study}"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        study=step.studies,
    localrule: step.is_light()
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=step.mem_mb,
        runtime=step.minutes,
    params:
        recipe=step.recipe,
    script:
        "../scripts/tabulate_study.py"


# A rule of its own, because a job that fails loses its outputs and the table must stay.
step = Step(supervisor, "check_theory", "study")


rule check_theory:
    input:
        table=results.table("{study}"),
        due=step.due,
    output:
        check=results.check("{study}"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        study=step.studies,
    localrule: step.is_light()
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=step.mem_mb,
        runtime=step.minutes,
    params:
        recipe=step.recipe,
    script:
        "../scripts/check_theory.py"
