from knnexp.cli.job import job

from knnexp.grid.job_files import write_results
from knnexp.grid.own_code import require_foreseen, running
from knnexp.grid.runner import simulate
from knnexp.grid.study import study_in

with job(snakemake) as recipe:
    study = study_in(recipe)
    with running(study.own_code()) as used:
        results = simulate(study, snakemake.threads)
    require_foreseen(used, recipe["inputs"])
    write_results(snakemake.output.statistics, results)
