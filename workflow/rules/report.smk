# One page that holds the whole run, and the list of its labels for a translator.


step = Step(supervisor, "write_report")


rule write_report:
    input:
        files=files_in(supervisor.recipes.write_report),
        wording=labels_and_sentences,
        due=step.due,
    output:
        page=results.report(),
        wording=results.wording_form(),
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
