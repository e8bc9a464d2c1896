from knnexp.pipeline.job import job

from knnexp.simulations.runner import simulate
from knnexp.simulations.storage import write_columns
from knnexp.studies.parsing import parse_study

recipe = snakemake.params.recipe
title = f"study {snakemake.wildcards.study!r}, job {snakemake.wildcards.job}"
with job(title, snakemake.log[0], snakemake.output, recipe):
    columns = simulate(parse_study(recipe["study"]), snakemake.threads)
    write_columns(snakemake.output.statistics, columns)
