from knnexp.cli.job import job

from knnexp.lectures.theory_tables import theory_tables
from knnexp.study.csv_files import write_table

with job(snakemake) as recipe:
    for name, table in theory_tables(recipe["epe_threshold"]).items():
        write_table(snakemake.output[name], table)
