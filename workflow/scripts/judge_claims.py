from knnexp.cli.job import job

from knnexp.lectures.claims import judge_claims
from knnexp.study.csv_files import read_table, write_table

with job(snakemake) as recipe:
    tables = dict(zip(recipe["tables"], map(read_table, snakemake.input.tables), strict=True))
    write_table(snakemake.output.table, judge_claims(tables))
