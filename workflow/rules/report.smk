# One page that holds the whole run.


step = Step(supervisor, "write_report")


rule write_report:
    input:
        files=files_in(supervisor.recipes.write_report),
        due=step.due,
    output:
        page=results.report(),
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
        "../scripts/write_report.py"
