from knnexp.pipeline.job import job

from knnexp.figures.render import render

name, recipe = snakemake.wildcards.figure, snakemake.params.recipe
with job(f"figure {name!r}", snakemake.log[0], snakemake.output, recipe):
    tables = dict(zip(snakemake.params.stems, snakemake.input.tables, strict=True))
    render(name, recipe, tables, snakemake.output)
