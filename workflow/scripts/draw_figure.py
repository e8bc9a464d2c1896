from knnexp.cli.job import job

from knnexp.plotting.render import render

with job(snakemake) as recipe:
    render(snakemake.wildcards.figure, recipe, snakemake.input.tables, snakemake.output)
