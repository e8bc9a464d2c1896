# A data set is read once, then scored and described. Its cells and table land where any study's do.


# First, and here unless a file is large: a bad one shows at once, and nodes are often offline.
rule read_dataset:
    input:
        due=supervisor.due("read_dataset"),
    output:
        data=results.arrays("{study}"),
        seal=results.seal("read_dataset", "{study}"),
    log:
        results.log("read_dataset", "{study}"),
    benchmark:
        results.benchmark("read_dataset", "{study}")
    wildcard_constraints:
        study=any_of(plan.studies_with("read_dataset")),
    priority: 10
    localrule: needs("read_dataset").is_local()
    conda:
        "../envs/knnexp.yaml"
    resources:
        **needs("read_dataset").resources(),
    params:
        recipe=supervisor.recipe("read_dataset"),
    script:
        "../scripts/read_dataset.py"


rule score_dataset:
    input:
        data=results.arrays("{study}"),
        due=supervisor.due("score_dataset"),
    output:
        statistics=results.statistics("{study}", "{job}"),
        seal=results.seal("score_dataset", "{study}", "{job}"),
    log:
        results.log("score_dataset", "{study}", "{job}"),
    benchmark:
        results.benchmark("score_dataset", "{study}", "{job}")
    wildcard_constraints:
        study=any_of(plan.studies_with("score_dataset")),
    group:
        needs("score_dataset").group
    conda:
        "../envs/knnexp.yaml"
    threads: needs("score_dataset").threads
    resources:
        **needs("score_dataset").resources(),
        lanes=needs("score_dataset").lanes,
    params:
        recipe=supervisor.recipe("score_dataset"),
    script:
        "../scripts/score_dataset.py"


rule describe_dataset:
    input:
        data=results.arrays("{study}"),
        due=supervisor.due("describe_dataset"),
    output:
        facts=results.facts("{study}"),
        spectrum=results.table("{study}/spectrum"),
        distances=results.table("{study}/distances"),
        seal=results.seal("describe_dataset", "{study}"),
    log:
        results.log("describe_dataset", "{study}"),
    benchmark:
        results.benchmark("describe_dataset", "{study}")
    wildcard_constraints:
        study=any_of(plan.studies_with("describe_dataset")),
    localrule: needs("describe_dataset").is_local()
    conda:
        "../envs/knnexp.yaml"
    resources:
        **needs("describe_dataset").resources(),
    params:
        recipe=supervisor.recipe("describe_dataset"),
    script:
        "../scripts/describe_dataset.py"


rule tabulate_dataset:
    input:
        statistics=job_files,
        facts=results.facts("{study}"),
        due=supervisor.due("tabulate_dataset"),
    output:
        cells=results.cells("{study}"),
        table=results.table("{study}"),
        profile=results.table("{study}/profile"),
        findings=results.findings("{study}"),
        seal=results.seal("tabulate_dataset", "{study}"),
    log:
        results.log("tabulate_dataset", "{study}"),
    benchmark:
        results.benchmark("tabulate_dataset", "{study}")
    wildcard_constraints:
        study=any_of(plan.studies_with("tabulate_dataset")),
    localrule: needs("tabulate_dataset").is_local()
    conda:
        "../envs/knnexp.yaml"
    resources:
        **needs("tabulate_dataset").resources(),
    params:
        recipe=supervisor.recipe("tabulate_dataset"),
    script:
        "../scripts/tabulate_dataset.py"


rule rebuild_images:
    input:
        data=results.arrays("{study}"),
        due=supervisor.due("rebuild_images"),
    output:
        table=results.table("{study}/rebuilt"),
        seal=results.seal("rebuild_images", "{study}"),
    log:
        results.log("rebuild_images", "{study}"),
    benchmark:
        results.benchmark("rebuild_images", "{study}")
    wildcard_constraints:
        study=any_of(plan.studies_with("read_dataset")),
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=supervisor.recipe("rebuild_images"),
    script:
        "../scripts/rebuild_images.py"
