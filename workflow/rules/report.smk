# One page that holds the whole run.


rule write_report:
    input:
        files=files_in(supervisor.recipes.write_report),
        due=supervisor.due("write_report"),
    output:
        page=results.report(),
        seal=results.seal("write_report"),
    log:
        results.log("write_report"),
    benchmark:
        results.benchmark("write_report")
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=supervisor.recipe("write_report"),
    script:
        "../scripts/write_report.py"
