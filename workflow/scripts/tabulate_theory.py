from knnexp.cli.job import job

from knnexp.grid.csv_files import write_table
from knnexp.lectures.theory_tables import theory_tables

with job(snakemake) as recipe:
    for name, table in theory_tables(recipe["epe_threshold"]).items():
        write_table(snakemake.output[name], table)
