from knnexp.pipeline.job import job

from knnexp.analysis.reading import read_data
from knnexp.data.records import save_data
from knnexp.studies.parsing import parse_study

recipe = snakemake.params.recipe
with job(
    f"data of study {snakemake.wildcards.dataset!r}", snakemake.log[0], snakemake.output, recipe
):
    save_data(read_data(parse_study(recipe["study"])), snakemake.output.data)
