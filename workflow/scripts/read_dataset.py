from knnexp.cli.job import job

from knnexp.datasets.records import save_data
from knnexp.study.validation import study_in

with job(snakemake) as recipe:
    dataset = study_in(recipe).first_with_neighbors.simulation
    save_data(dataset.read(snakemake.threads), snakemake.output.data)
