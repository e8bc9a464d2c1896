from knnexp.cli.job import job

from knnexp.datasets.records import save_data
from knnexp.grid.study import study_in

with job(snakemake) as recipe:
    save_data(study_in(recipe).read(snakemake.threads), snakemake.output.data)
