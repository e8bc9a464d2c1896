# A data set is read once, then scored and described. Its cells and table land where any study's do.


wildcard_constraints:
    dataset=any_of(plan.datasets),


rule read_dataset:
    output:
        data="<results>/jobs/{dataset}/data/arrays.npz",
        seal="<results>/.seals/read_dataset/{dataset}",
    log:
        "<results>/logs/read_dataset/{dataset}.log",
    benchmark:
        "<results>/benchmarks/read_dataset/{dataset}.tsv"
    # First, and here unless a file is large: a bad one shows at once, and nodes are often offline.
    priority: 10
    localrule: all_light(reading_work, plan.datasets)
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=memory_of(of_study(reading_work)),
        runtime=minutes_of(of_study(reading_work)),
    params:
        recipe=lambda wildcards: plan.data_recipe(wildcards.dataset, "knnexp.analysis.reading"),
    script:
        "../scripts/read_dataset.py"


rule score_dataset:
    input:
        data=rules.read_dataset.output.data,
    output:
        statistics="<results>/jobs/{dataset}/{job}.json",
        seal="<results>/.seals/score_dataset/{dataset}/{job}",
    log:
        "<results>/logs/score_dataset/{dataset}/{job}.log",
    benchmark:
        "<results>/benchmarks/score_dataset/{dataset}/{job}.tsv"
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
        recipe=lambda wildcards: plan.recipe(wildcards.dataset, wildcards.job),
    script:
        "../scripts/score_dataset.py"


rule describe_dataset:
    input:
        data=rules.read_dataset.output.data,
    output:
        facts="<results>/jobs/{dataset}/data/facts.json",
        spectrum="<results>/tables/{dataset}/spectrum.csv",
        distances="<results>/tables/{dataset}/distances.csv",
        seal="<results>/.seals/describe_dataset/{dataset}",
    log:
        "<results>/logs/describe_dataset/{dataset}.log",
    benchmark:
        "<results>/benchmarks/describe_dataset/{dataset}.tsv"
    localrule: all_light(description_work, plan.datasets)
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=memory_of(of_study(description_work)),
        runtime=minutes_of(of_study(description_work)),
    params:
        recipe=lambda wildcards: plan.data_recipe(
            wildcards.dataset, "knnexp.analysis.description", "scale", "metric", "folds"
        ),
    script:
        "../scripts/describe_dataset.py"


rule tabulate_dataset:
    input:
        statistics=job_files,
        facts=rules.describe_dataset.output.facts,
    output:
        cells="<results>/cells/{dataset}.csv",
        table="<results>/tables/{dataset}.csv",
        profile="<results>/tables/{dataset}/profile.csv",
        findings="<results>/tables/{dataset}/findings.txt",
        seal="<results>/.seals/tabulate_dataset/{dataset}",
    log:
        "<results>/logs/tabulate_dataset/{dataset}.log",
    benchmark:
        "<results>/benchmarks/tabulate_dataset/{dataset}.tsv"
    localrule: all_light(table_work, plan.datasets)
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=memory_of(of_study(table_work)),
        runtime=minutes_of(of_study(table_work)),
    params:
        recipe=table_recipe("knnexp.analysis.pooling", "knnexp.analysis.findings"),
    script:
        "../scripts/tabulate_dataset.py"


rule rebuild_images:
    input:
        data=rules.read_dataset.output.data,
    output:
        table="<results>/tables/{dataset}/rebuilt.csv",
        seal="<results>/.seals/rebuild_images/{dataset}",
    log:
        "<results>/logs/rebuild_images/{dataset}.log",
    benchmark:
        "<results>/benchmarks/rebuild_images/{dataset}.tsv"
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        recipe=lambda wildcards: plan.data_recipe(wildcards.dataset, "knnexp.analysis.description"),
    script:
        "../scripts/rebuild_images.py"
