# The record of a whole run. `knnexp verify` reruns it.

from knnexp.proof.contents import manifest_recipe, recorded_files


rule write_manifest:
    input:
        files=lambda wildcards: expand("<results>/{file}", file=recorded_files(plan, wanted)),
        checks=for_each("<results>/checks/{name}.json", plan.studies),
    output:
        manifest="<results>/manifest.json",
        seal="<results>/.seals/write_manifest",
    log:
        "<results>/logs/write_manifest.log",
    benchmark:
        "<results>/benchmarks/write_manifest.tsv"
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        recipe=lambda wildcards: manifest_recipe(plan, wanted),
    script:
        "../scripts/write_manifest.py"
