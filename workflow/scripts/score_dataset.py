from knnexp.cli.job import job

from knnexp.datasets.records import open_data
from knnexp.datasets.split_scores import score
from knnexp.study.jobs import Job, write_results
from knnexp.study.own_code import require_foreseen, running
from knnexp.study.validation import study_in

with job(snakemake) as recipe:
    study = study_in(recipe)
    with running(study.own_code()) as used:
        results = score(Job(study), open_data(snakemake.input.data), snakemake.threads)
    require_foreseen(used, recipe["inputs"])
    write_results(snakemake.output.statistics, results)
