from knnexp.cli.job import job

from knnexp.study.csv_files import write_table
from knnexp.study.estimates import tabulate
from knnexp.study.jobs import read_results
from knnexp.study.validation import study_in

with job(snakemake) as recipe:
    cells, table = tabulate(study_in(recipe), read_results(snakemake.input.statistics))
    write_table(snakemake.output.cells, cells)
    write_table(snakemake.output.table, table)
