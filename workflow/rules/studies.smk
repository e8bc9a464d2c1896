# A study's jobs are simulated, pooled into its cells and its table, and held against theory.


rule simulate_cells:
    input:
        due=supervisor.due("simulate_cells"),
    output:
        statistics=results.statistics("{study}", "{job}"),
        seal=results.seal("simulate_cells", "{study}", "{job}"),
    log:
        results.log("simulate_cells", "{study}", "{job}"),
    benchmark:
        results.benchmark("simulate_cells", "{study}", "{job}")
    wildcard_constraints:
        study=any_of(plan.studies_with("simulate_cells")),
    group:
        needs("simulate_cells").group
    conda:
        "../envs/knnexp.yaml"
    threads: needs("simulate_cells").threads
    resources:
        **needs("simulate_cells").resources(),
        lanes=needs("simulate_cells").lanes,
    params:
        recipe=supervisor.recipe("simulate_cells"),
    script:
        "../scripts/simulate_cells.py"


rule tabulate_study:
    input:
        statistics=job_files,
        due=supervisor.due("tabulate_study"),
    output:
        cells=results.cells("{study}"),
        table=results.table("{study}"),
        seal=results.seal("tabulate_study", "{study}"),
    log:
        results.log("tabulate_study", "{study}"),
    benchmark:
        results.benchmark("tabulate_study", "{study}")
    wildcard_constraints:
        study=any_of(plan.studies_with("tabulate_study")),
    localrule: needs("tabulate_study").is_local()
    conda:
        "../envs/knnexp.yaml"
    resources:
        **needs("tabulate_study").resources(),
    params:
        recipe=supervisor.recipe("tabulate_study"),
    script:
        "../scripts/tabulate_study.py"


# A rule of its own, because a job that fails loses its outputs and the table must stay.
rule check_theory:
    input:
        table=results.table("{study}"),
        due=supervisor.due("check_theory"),
    output:
        check=results.check("{study}"),
        seal=results.seal("check_theory", "{study}"),
    log:
        results.log("check_theory", "{study}"),
    benchmark:
        results.benchmark("check_theory", "{study}")
    wildcard_constraints:
        study=any_of(plan.studies_with("check_theory")),
    localrule: needs("check_theory").is_local()
    conda:
        "../envs/knnexp.yaml"
    resources:
        **needs("check_theory").resources(),
    params:
        recipe=supervisor.recipe("check_theory"),
    script:
        "../scripts/check_theory.py"
