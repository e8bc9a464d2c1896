from knnexp.pipeline.job import job

from knnexp.lectures.claims import judge_claims
from knnexp.tables.storage import read_table, write_table

recipe = snakemake.params.recipe
with job("claims", snakemake.log[0], snakemake.output, recipe):
    tables = dict(zip(recipe["tables"], map(read_table, snakemake.input.tables), strict=True))
    write_table(snakemake.output.table, judge_claims(tables))
