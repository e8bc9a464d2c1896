from knnexp.cli.job import job

from knnexp.basics.files import write_file
from knnexp.grid.csv_files import read_table
from knnexp.lectures.reading_tables import as_latex, as_markdown

with job(snakemake):
    name, table = snakemake.wildcards.table, read_table(snakemake.input.table)
    write_file(snakemake.output.markdown, as_markdown(name, table))
    write_file(snakemake.output.latex, as_latex(name, table))
