from knnexp.cli.job import job

from knnexp.figures.render import render

with job(snakemake) as recipe:
    render(snakemake.wildcards.figure, recipe, snakemake.input.tables, snakemake.output)
