# The record of a whole run. `knnexp verify` reruns it.


step = Step(supervisor, "write_manifest")


rule write_manifest:
    input:
        files=files_in(supervisor.recipes.write_manifest),
        checks=for_each(results.check, plan.studies),
        due=step.due,
    output:
        manifest=results.manifest(),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=step.recipe,
    script:
        "../scripts/write_manifest.py"
