from knnexp.cli.job import job

from knnexp.datasets.description import rebuild_images
from knnexp.datasets.records import open_data
from knnexp.study.csv_files import write_table

with job(snakemake):
    write_table(snakemake.output.table, rebuild_images(open_data(snakemake.input.data)))
