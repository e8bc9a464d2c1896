from knnexp.pipeline.job import job

from knnexp.analysis.scoring import score
from knnexp.data.records import open_data
from knnexp.simulations.storage import write_columns
from knnexp.studies.parsing import parse_study

recipe = snakemake.params.recipe
title = f"study {snakemake.wildcards.dataset!r}, job {snakemake.wildcards.job}"
with job(title, snakemake.log[0], snakemake.output, recipe):
    columns = score(
        parse_study(recipe["study"]), open_data(snakemake.input.data), snakemake.threads
    )
    write_columns(snakemake.output.statistics, columns)
