from knnexp.cli.job import job

from knnexp.basics.files import write_file
from knnexp.lectures.reading_tables import reading_table
from knnexp.study.csv_files import read_table

with job(snakemake):
    sheet = reading_table(snakemake.wildcards.table, read_table(snakemake.input.table))
    write_file(snakemake.output.markdown, sheet.markdown())
    write_file(snakemake.output.latex, sheet.tabular())
