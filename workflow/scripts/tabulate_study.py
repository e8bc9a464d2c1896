from knnexp.pipeline.job import job

from knnexp.simulations.storage import read_columns
from knnexp.studies.parsing import parse_study
from knnexp.tables.pooling import tabulate
from knnexp.tables.storage import write_table

recipe = snakemake.params.recipe
with job(f"table of {snakemake.wildcards.study!r}", snakemake.log[0], snakemake.output, recipe):
    cells, table = tabulate(parse_study(recipe["study"]), read_columns(snakemake.input.statistics))
    write_table(snakemake.output.cells, cells)
    write_table(snakemake.output.table, table)
