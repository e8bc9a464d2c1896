from knnexp.cli.job import job

from knnexp.grid.csv_files import write_table
from knnexp.grid.job_files import read_results
from knnexp.grid.pooling import tabulate
from knnexp.grid.study import study_in

with job(snakemake) as recipe:
    cells, table = tabulate(study_in(recipe), read_results(snakemake.input.statistics))
    write_table(snakemake.output.cells, cells)
    write_table(snakemake.output.table, table)
