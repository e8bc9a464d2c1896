from knnexp.cli.job import job

from knnexp.plotting.pivot import write_tables

with job(snakemake) as recipe:
    write_tables(snakemake.wildcards.table, recipe, snakemake.input.tables, snakemake.output)
