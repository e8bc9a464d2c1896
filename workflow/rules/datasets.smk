# A data set is read once, then scored and described. Its cells and table land where any study's do.


# This rule runs first, so that a bad file shows at once. Unless a file is large it runs on the
# login node, because a download would fail on a cluster's nodes, which are often offline.
step = Step(supervisor, "read_dataset", "study")


rule read_dataset:
    input:
        due=step.due,
    output:
        data=results.arrays("{study}"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        study=step.studies,
    priority: step.FIRST
    localrule: step.is_light()
    conda:
        "../envs/knnexp.yaml"
    threads: step.threads
    resources:
        mem_mb=step.mem_mb,
        runtime=step.minutes,
    params:
        recipe=step.recipe,
    script:
        "../scripts/read_dataset.py"


step = Step(supervisor, "score_dataset", "study", "job")


rule score_dataset:
    input:
        data=results.arrays("{study}"),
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
        "../scripts/score_dataset.py"


step = Step(supervisor, "describe_dataset", "study")


rule describe_dataset:
    input:
        data=results.arrays("{study}"),
        due=step.due,
    output:
        facts=results.facts("{study}"),
        spectrum=results.table("{study}/spectrum"),
        distances=results.table("{study}/distances"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        study=step.studies,
    priority: step.priority
    localrule: step.is_light()
    conda:
        "../envs/knnexp.yaml"
    threads: step.threads
    resources:
        mem_mb=step.mem_mb,
        runtime=step.minutes,
    params:
        recipe=step.recipe,
    script:
        "../scripts/describe_dataset.py"


step = Step(supervisor, "tabulate_dataset", "study")


rule tabulate_dataset:
    input:
        statistics=job_files,
        facts=results.facts("{study}"),
        due=step.due,
    output:
        cells=results.cells("{study}"),
        table=results.table("{study}"),
        profile=results.table("{study}/profile"),
        findings=results.findings("{study}"),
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
        "../scripts/tabulate_dataset.py"


step = Step(supervisor, "rebuild_images", "study")


rule rebuild_images:
    input:
        data=results.arrays("{study}"),
        due=step.due,
    output:
        table=results.table("{study}/rebuilt"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        study=any_of(plan.studies_with("read_dataset")),
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=step.recipe,
    script:
        "../scripts/rebuild_images.py"
