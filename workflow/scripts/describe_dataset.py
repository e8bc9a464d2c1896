from knnexp.pipeline.job import job

from knnexp.analysis.description import describe
from knnexp.data.records import open_data
from knnexp.files import write_json
from knnexp.studies.parsing import parse_study
from knnexp.tables.storage import write_table

recipe = snakemake.params.recipe
title = f"description of study {snakemake.wildcards.dataset!r}"
with job(title, snakemake.log[0], snakemake.output, recipe):
    facts, tables = describe(
        parse_study(recipe["study"]), open_data(snakemake.input.data), snakemake.threads
    )
    write_json(snakemake.output.facts, facts)
    for name, table in tables.items():
        write_table(snakemake.output[name], table)
