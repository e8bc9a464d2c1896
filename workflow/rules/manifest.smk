# The record of a whole run. `knnexp verify` reruns it.


rule write_manifest:
    input:
        files=files_in(supervisor.recipes.write_manifest),
        checks=for_each(results.check, plan.studies),
        due=supervisor.due("write_manifest"),
    output:
        manifest=results.manifest(),
        seal=results.seal("write_manifest"),
    log:
        results.log("write_manifest"),
    benchmark:
        results.benchmark("write_manifest")
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=supervisor.recipe("write_manifest"),
    script:
        "../scripts/write_manifest.py"
