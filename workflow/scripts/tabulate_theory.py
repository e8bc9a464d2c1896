from knnexp.pipeline.job import job

from knnexp.lectures.theory_tables import theory_tables
from knnexp.tables.storage import write_table

recipe = snakemake.params.recipe
with job("theory tables", snakemake.log[0], snakemake.output, recipe):
    for name, table in theory_tables(recipe["epe_threshold"]).items():
        write_table(snakemake.output[name], table)
