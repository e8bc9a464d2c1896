from knnexp.pipeline.job import job

import pandas as pd

from knnexp.analysis.findings import findings
from knnexp.analysis.pooling import tabulate_scores
from knnexp.files import read_json, write_file
from knnexp.simulations.storage import read_columns
from knnexp.studies.parsing import parse_study
from knnexp.tables.storage import write_table

recipe = snakemake.params.recipe
with job(
    f"table of study {snakemake.wildcards.dataset!r}", snakemake.log[0], snakemake.output, recipe
):
    facts = read_json(snakemake.input.facts)
    cells, table, profile = tabulate_scores(
        read_columns(snakemake.input.statistics), facts["numbers"]
    )
    write_table(snakemake.output.cells, cells)
    write_table(snakemake.output.table, table)
    write_table(snakemake.output.profile, pd.DataFrame([profile]))
    write_file(snakemake.output.findings, findings(parse_study(recipe["study"]), facts, profile))
