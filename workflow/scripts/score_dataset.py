from knnexp.cli.job import job

from knnexp.datasets.records import open_data
from knnexp.datasets.scoring import score
from knnexp.grid.job_files import write_columns
from knnexp.grid.study import study_in

with job(snakemake) as recipe:
    columns = score(study_in(recipe), open_data(snakemake.input.data), snakemake.threads)
    write_columns(snakemake.output.statistics, columns)
